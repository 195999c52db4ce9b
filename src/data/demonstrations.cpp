#include "data/demonstrations.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/columns.hpp"
#include "data/data_sets.hpp"
#include "data/episodes.hpp"
#include "data/missing_values.hpp"
#include "data/readers/readers.hpp"
#include "exact/squash.hpp"

namespace policyfit {
namespace {

/// Accumulates demonstrations from a sequence of tables.
class DemonstrationLoader {
 public:
  explicit DemonstrationLoader(const FileSource& source)
      : source_(source),
        actions_("action", source.action),
        observations_("observations", source.observations) {}

  Demonstrations load_tables(const std::vector<TableSource>& sources) && {
    has_multiple_files_ = sources.size() > 1;
    for_each_table(
        sources, source_.read_options, [&](Table& table) { resolve_columns(table); },
        [&](Table& table) { add_table(table); });
    result_.action_names = actions_.names();
    result_.observation_names = observations_.names();
    if (!source_.read_options.missing) bias_check_.throw_if_biased(result_);
    if (result_.row_count() == 0) throw make_no_rows_error();
    scale_actions();
    if (source_.reward) apply_reward_weights(source_.reward->temperature);
    return std::move(result_);
  }

 private:
  using OptionalIndex = std::optional<std::size_t>;

  void add_table(Table& table) {
    actions_.validate_table(table);
    observations_.validate_table(table);
    check_weights_and_flags(table);
    const Column* labels = episode_ ? &table.columns[*episode_] : nullptr;
    impute_missing_values(table, observations_.indices(), labels, source_.read_options);
    const std::vector<bool> keep_mask = filter_rows(table);
    check_bounds(table, keep_mask);
    episode_tracker_.add_gaps(table, labels, keep_mask);
    actions_.append_values(table, keep_mask, result_.actions);
    observations_.append_values(table, keep_mask, result_.observations);
    for (std::size_t row = 0; row < table.row_count; ++row) {
      if (!keep_mask[row]) continue;
      if (weight_) result_.weights.push_back(table.columns[*weight_].numbers[row]);
      if (reward_) rewards_.push_back(table.columns[*reward_].numbers[row]);
      if (when_) result_.at_risk.push_back(table.columns[*when_].numbers[row] == 1);
    }
    if (episode_ || has_multiple_files_ || !table.episode_starts.empty())
      episode_tracker_.add_episodes(table, labels, keep_mask);
    merge_diagnostics(table, result_.skipped, result_.notes);
  }

  static OptionalIndex resolve_column(Table& table, const std::optional<std::string>& selector,
                                      std::string_view key,
                                      bool Column::* storage_flag = &Column::stores_numbers) {
    if (!selector) return {};
    const std::vector<std::size_t> found = select_columns(table, *selector, key);
    if (found.size() > 1) {
      throw InputError("{}: '{}' matches {} columns of {}; expected exactly one", key,
                       escape_text(*selector), found.size(), table.file);
    }
    table.columns[found[0]].*storage_flag = true;
    return found[0];
  }

  void resolve_columns(Table& table) {
    actions_.resolve_selectors(table);
    episode_ = resolve_column(table, source_.episode, "episode", &Column::stores_labels);
    weight_ = resolve_column(table, source_.weight, "weight");
    when_ = resolve_column(table, source_.when, "collision.when");
    if (source_.reward) reward_ = resolve_column(table, source_.reward->column, "reward.column");
    // These are unavailable at inference time, and a weight or reward leaks the action.
    std::vector<std::size_t> metadata;
    for (const OptionalIndex index : {episode_, weight_, reward_}) {
      if (index) metadata.push_back(*index);
    }
    observations_.resolve_selectors(table, actions_.indices(), metadata);
    const std::size_t count = actions_.indices().size();
    if (source_.scale.size() > 1 && source_.scale.size() != count) {
      throw InputError("scale has {} values for {} action{}; give one value, or one per action",
                       source_.scale.size(), count, count == 1 ? "" : "s");
    }
  }

  void check_weights_and_flags(const Table& table) const {
    const auto check_column = [&](OptionalIndex index, auto is_valid, std::string_view rule) {
      if (!index) return;
      const Column& column = table.columns[*index];
      require_numeric_column(table, column);
      for (std::size_t row = 0; row < table.row_count; ++row) {
        const double number = column.numbers[row];
        if (std::isnan(number) || is_valid(number)) continue;
        throw InputError("{}: column '{}' holds {}, but {}", table.format_location(row),
                         escape_text(column.name), number, rule);
      }
    };
    if (reward_) require_numeric_column(table, table.columns[*reward_]);
    check_column(weight_, [](double weight) { return weight >= 0; }, "a weight cannot be negative");
    check_column(
        when_, [](double flag) { return flag == 0 || flag == 1; },
        "collision.when must be 0 or 1, or true or false");
  }

  /// Returns which rows to keep, and records in `table` why the others are skipped.
  std::vector<bool> filter_rows(Table& table) {
    std::vector<bool> keep_mask(table.row_count, true);
    const auto skip_rows_if = [&](auto is_unusable, const std::string& reason) {
      for (std::size_t row = 0; row < table.row_count; ++row) {
        if (!is_unusable(row) || !keep_mask[row]) continue;
        keep_mask[row] = false;
        table.skip_rows(table.get_line_number(row), reason);
      }
    };
    const auto skip_non_finite = [&](std::span<const std::size_t> indices, const std::string& role,
                                     SkipBiasCheck* bias_check = nullptr) {
      // With more columns than this, such as 360 beams, all share one skip reason.
      constexpr std::size_t max_named = 8;
      for (const std::size_t index : indices) {
        const Column& column = table.columns[index];
        const auto is_non_finite = [&](std::size_t row) {
          if (std::isfinite(column.numbers[row])) return false;
          if (keep_mask[row] && bias_check != nullptr)
            bias_check->add_row(table, row, index, actions_.indices());
          return true;
        };
        const auto subject =
            indices.size() > max_named ? role : "'" + escape_text(column.name) + "'";
        skip_rows_if(is_non_finite, subject + " is missing or not finite");
      }
    };
    if (weight_) {
      const std::vector<double>& weights = table.columns[*weight_].numbers;
      skip_rows_if([&](std::size_t row) { return weights[row] == 0; }, "the weight is 0");
    }
    skip_non_finite(actions_.indices(), "an action");
    skip_non_finite(observations_.indices(), "an observation", &bias_check_);
    if (weight_) skip_non_finite({&*weight_, 1}, "the weight");
    if (reward_) skip_non_finite({&*reward_, 1}, "the reward");
    if (when_) skip_non_finite({&*when_, 1}, "collision.when");
    if (episode_) {
      const std::vector<std::uint32_t>& labels = table.columns[*episode_].labels;
      skip_rows_if([&](std::size_t row) { return labels[row] == missing_label; },
                   "the episode is missing");
    }
    return keep_mask;
  }

  void check_bounds(const Table& table, const std::vector<bool>& keep_mask) const {
    const auto& [scale, bounds] = std::tie(source_.scale, source_.bounds);
    for (std::size_t row = 0; !bounds.empty() && row < table.row_count; ++row) {
      for (std::size_t a = 0; keep_mask[row] && a < actions_.indices().size(); ++a) {
        const Column& column = table.columns[actions_.indices()[a]];
        const double action = column.numbers[row] * (scale.empty() ? 1 : scale[a % scale.size()]);
        const Interval range = bounds[a % bounds.size()];
        if (Squash(range).is_within_bounds(action)) continue;
        throw InputError(
            "{}: '{}' is {:g}{}, outside policy.bounds [{:g}, {:g}]; widen them, or fix the row",
            table.format_location(row), escape_text(column.name), action,
            scale.empty() ? "" : " after scaling", range.low, range.high);
      }
    }
  }

  void apply_reward_weights(double temperature) {
    const double max_reward = std::ranges::max(rewards_);
    std::vector<double>& weights = result_.weights;
    weights.resize(result_.row_count(), 1);
    double sum = 0;
    double squares = 0;
    for (std::size_t row = 0; row < weights.size(); ++row) {
      // The floor of −60 keeps the weights positive, even in a block of only low-reward rows.
      weights[row] *= std::exp(std::max((rewards_[row] - max_reward) / temperature, -60.0));
      sum += weights[row];
      squares += weights[row] * weights[row];
    }
    result_.notes.push_back(fmt::format(
        "Rows are weighted by exp({} / {:g}) in training and in every metric. The effective sample "
        "size is {:.0f} of {} rows.",
        escape_text(source_.reward->column), temperature, sum * sum / squares, weights.size()));
  }

  void scale_actions() {
    const std::vector<double>& scale = source_.scale;
    if (scale.empty()) return;
    for (std::size_t i = 0; i < result_.actions.values.size(); ++i) {
      const double factor = scale[i % scale.size()];
      double& action = result_.actions.values[i];
      if (factor == 0 || !std::isfinite(action * factor)) {
        throw InputError(
            "scale {} maps the action {} to {}; expected a non-zero scale with a finite result",
            factor, action, action * factor);
      }
      action *= factor;
    }
  }

  InputError make_no_rows_error() const {
    const std::string files = escape_text(fmt::format("{}", fmt::join(source_.files, ", ")), 400);
    if (result_.skipped.empty()) return InputError("{} has no data rows", files);
    const SkippedRows largest = std::ranges::max(result_.skipped, {}, &SkippedRows::count);
    return InputError("{} has no usable row: {} skipped ({})", files, largest.count,
                      largest.reason);
  }

  const FileSource& source_;
  bool has_multiple_files_ = false;
  SkipBiasCheck bias_check_;
  ColumnSet actions_;
  ColumnSet observations_;
  OptionalIndex episode_, weight_, when_, reward_;
  std::vector<double> rewards_;
  Demonstrations result_;
  EpisodeTracker episode_tracker_{result_};
};

}  // namespace

Demonstrations load_demonstrations(const FileSource& source, std::span<const MemoryTable> memory) {
  if (source.action.empty()) throw InputError("action: name the column that holds the action");
  std::vector<TableSource> sources;
  for (const std::string& file : source.files) {
    const auto table = std::ranges::find(memory, file, &MemoryTable::name);
    if (table != memory.end())
      sources.push_back({file, std::bind_front(read_memory, std::cref(*table))});
  }
  if (!sources.empty() && sources.size() < source.files.size())
    throw InputError("file: the list mixes paths and in-memory tables; give only one kind");
  if (sources.empty()) sources = find_table_sources(source.base_directory, source.files);
  return DemonstrationLoader(source).load_tables(sources);
}

}  // namespace policyfit
