#pragma once

#include <numbers>

namespace policyfit::testing {

/// One degree in radians.
inline constexpr double degree = std::numbers::pi / 180;

}  // namespace policyfit::testing
