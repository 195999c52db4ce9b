#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "exact/mixture.hpp"

namespace policyfit {

/// A column's weighted mean and population sd, after clamping its values to `limits`. Empty
/// `weights` means uniform weights. A constant column has an sd of exactly 0.
Gaussian compute_column_moments(const Matrix& values, std::size_t column,
                                std::span<const double> weights,
                                std::optional<Interval> limits = {});

/// A column's values in ascending order; a deterministic sample of 8,192 if it has more.
std::vector<double> sample_sorted_column(const Matrix& values, std::size_t column);

/// The nearest-rank quantile of `sorted` at `probability`.
double get_quantile(std::span<const double> sorted, double probability);

}  // namespace policyfit
