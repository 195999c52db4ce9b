#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace policyfit {

/// Row-major values. A matrix may have rows and no columns: demonstrations without observations.
struct Matrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values;

  Matrix() = default;
  Matrix(std::size_t row_count, std::size_t column_count)
      : rows(row_count), columns(column_count), values(row_count * column_count) {}

  double& operator()(std::size_t row, std::size_t column) { return values[row * columns + column]; }
  double operator()(std::size_t row, std::size_t column) const {
    return values[row * columns + column];
  }
  std::span<double> row(std::size_t index) { return {values.data() + index * columns, columns}; }
  std::span<const double> row(std::size_t index) const {
    return {values.data() + index * columns, columns};
  }

  bool operator==(const Matrix&) const = default;
};

}  // namespace policyfit
