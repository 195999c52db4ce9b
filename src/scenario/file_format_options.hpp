#pragma once

#include "data/read_options.hpp"
#include "scenario/options.hpp"

namespace policyfit {

/// File format options: keys under `demonstrations`, and options of the commands that read data.
yaml::Type<ReadOptions> make_read_options_type();

}  // namespace policyfit
