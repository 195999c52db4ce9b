#include "data/missing_values.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/column_statistics.hpp"

namespace policyfit {

void impute_missing_values(Table& table, std::span<const std::size_t> columns,
                           const Column* episodes, const ReadOptions& options) {
  const bool carry = options.missing == MissingValues::carry;
  if (!options.cap && !carry) return;
  const auto is_episode_start = [&](std::size_t row) {
    if (row == 0) return true;
    return episodes != nullptr ? episodes->labels[row] != episodes->labels[row - 1]
                               : std::ranges::binary_search(table.episode_starts, row);
  };
  std::size_t capped_count = 0;
  std::size_t carried_count = 0;
  for (const std::size_t index : columns) {
    std::vector<double>& values = table.columns[index].numbers;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (std::isfinite(values[row])) continue;
      if (options.cap && std::isinf(values[row])) {
        values[row] = values[row] > 0 ? *options.cap : -*options.cap;
        ++capped_count;
      } else if (carry && !is_episode_start(row) && std::isfinite(values[row - 1])) {
        values[row] = values[row - 1];
        ++carried_count;
      }
    }
  }
  const auto add_note = [&](std::string_view subject, std::size_t count) {
    if (count > 0) table.notes.push_back(fmt::format("{} in {}: {}.", subject, table.file, count));
  };
  add_note("Infinite values capped", capped_count);
  add_note("Values carried forward", carried_count);
}

void SkipBiasCheck::add_row(const Table& table, std::size_t row, std::size_t missing_column,
                            std::span<const std::size_t> actions) {
  const Column& column = table.columns[missing_column];
  if (skipped_count_++ == 0) {
    first_location_ = table.format_location(row);
    first_column_ = escape_text(column.name);
  }
  if (std::isinf(column.numbers[row])) ++infinite_count_;
  action_sums_.resize(actions.size());
  for (std::size_t a = 0; a < actions.size(); ++a) {
    action_sums_[a] += table.columns[actions[a]].numbers[row];
  }
}

void SkipBiasCheck::throw_if_biased(const Demonstrations& kept) const {
  if (skipped_count_ == 0) return;
  const std::string_view fix =
      2 * infinite_count_ > skipped_count_
          ? "set `cap` to the value that replaces infinity, such as the sensor's range"
          : "set `missing: carry` to carry each column's last value forward";
  if (kept.row_count() == 0) {
    throw InputError(
        "{}: the observations and the action share no row; '{}' is missing here, and all {} rows "
        "with an action have a missing observation; {}",
        first_location_, first_column_, skipped_count_, fix);
  }
  const auto n = static_cast<double>(skipped_count_);
  const std::size_t total = skipped_count_ + kept.row_count();
  const auto has_mean_shift = [&](std::size_t a) {
    const Gaussian moments = compute_column_moments(kept.actions, a, {});
    return std::abs(action_sums_[a] / n - moments.mean) >
           moments.sd * std::max(0.5, 4 / std::sqrt(n)) + 1e-9 * std::abs(moments.mean);
  };
  if (skipped_count_ < 5 || 100 * skipped_count_ <= total) return;
  if (10 * skipped_count_ <= total &&
      std::ranges::none_of(std::views::iota(std::size_t{0}, action_sums_.size()), has_mean_shift))
    return;
  throw InputError(
      "{}: '{}' is missing or not finite, and skipping the {} of {} rows that lack an observation "
      "would bias the result; {}, or `missing: skip` to skip those rows anyway",
      first_location_, first_column_, skipped_count_, total, fix);
}

}  // namespace policyfit
