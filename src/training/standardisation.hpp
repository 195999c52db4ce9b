#pragma once

#include <optional>

#include "data/demonstrations.hpp"
#include "model/policy.hpp"

namespace policyfit {

/// Actions are scaled by their mean and sd. Observations are scaled by those of their central 99%,
/// excluding sentinels such as 9999, and are clipped well beyond their range. `sd_floor` is in the
/// user's unit and defaults to `estimate_sd_floor`. An sd's ceiling is its action's range.
Standardisation fit_standardisation(const Demonstrations& rows, std::optional<double> sd_floor);

/// Removes the values beyond a gap of 20 times the range of the rest, if they are at most 5% of the
/// rows, or at most 3 distinct values against at least 8.
std::span<const double> remove_sentinels(std::span<const double> sorted);

/// Sets the observations' `periods`. An angle that spans over half a turn becomes circular.
void set_angles(Scaling& observations, const Demonstrations& rows, std::vector<double> periods);

/// Tiny for a continuous action, 1% of the sd where values repeat, and half the step on a grid of
/// many levels without holes. It interpolates between these, so one row cannot make it jump.
double estimate_sd_floor(const Demonstrations& rows, std::size_t action);

}  // namespace policyfit
