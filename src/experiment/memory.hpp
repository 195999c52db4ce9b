#pragma once

#include <functional>

#include "scenario/study.hpp"

namespace policyfit {

/// Calls `work`, and rethrows an allocation failure as an error that names the keys to lower.
void translate_memory_errors(const Study& study, const std::function<void()>& work);

}  // namespace policyfit
