#pragma once

#include <string>
#include <vector>

#include "evaluation/diagnostics.hpp"

// Notes that are stored in a result, because they cannot be derived from its metrics.

namespace policyfit {

constexpr const char* divergence_message = "training diverged; try a lower training.learning_rate";

std::vector<std::string> format_diagnostic_notes(const DataDiagnostics& data);
std::vector<std::string> format_diagnostic_notes(const PolicyDiagnostics& policy);

}  // namespace policyfit
