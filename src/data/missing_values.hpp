#pragma once

#include <span>

#include "data/table.hpp"

namespace policyfit {

/// Applies `options.cap` and `options.missing` (forward fill) to `columns`. Forward fill stops at
/// episode boundaries: those of the `episodes` column, or the table's if it is null.
void impute_missing_values(Table& table, std::span<const std::size_t> columns,
                           const Column* episodes, const ReadOptions& options);

/// Detects selection bias from skipping the rows that have an action but a missing observation.
class SkipBiasCheck {
 public:
  void add_row(const Table& table, std::size_t row, std::size_t missing_column,
               std::span<const std::size_t> actions);

  /// Throws InputError if at least 5 rows were skipped and they are over 10% of all rows, or over
  /// 1% with a mean action that differs significantly from that of the `kept` rows.
  void throw_if_biased(const Demonstrations& kept) const;

 private:
  std::size_t skipped_count_ = 0;
  std::size_t infinite_count_ = 0;
  std::vector<double> action_sums_;
  std::string first_location_;
  std::string first_column_;
};

}  // namespace policyfit
