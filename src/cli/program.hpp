#pragma once

#include "experiment/run.hpp"

namespace policyfit::cli {

/// Executes the command line and returns the exit status. `base` holds the defaults of each run.
int run_program(const std::vector<std::string>& arguments, const RunRequest& base = {});

}  // namespace policyfit::cli
