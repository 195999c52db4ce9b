#include "data/observations.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "data/columns.hpp"
#include "data/data_sets.hpp"
#include "data/episodes.hpp"
#include "data/missing_values.hpp"
#include "data/windows.hpp"

namespace policyfit {
namespace {

void append_column_names(const Table& table, const ColumnSet& columns,
                         std::span<const std::string> selectors, std::vector<std::string>& names) {
  for (std::size_t i = names.size(); i < columns.indices().size(); ++i) {
    const Column& column = table.columns[columns.indices()[i]];
    const bool is_alias = i < selectors.size() && find_name(selectors[i], column.aliases);
    names.push_back(is_alias ? selectors[i] : column.name);
  }
}

}  // namespace

Demonstrations load_observations(const FileSource& source, int history) {
  Demonstrations result;
  EpisodeTracker episode_tracker(result);
  const std::vector<std::string> action = history > 0 ? source.action : std::vector<std::string>();
  ColumnSet observations("observations", source.observations);
  ColumnSet actions("action", action);
  std::optional<std::size_t> episode;
  const auto resolve_columns = [&](Table& table) {
    observations.resolve_selectors(table);
    actions.resolve_selectors(table);
    if (!source.episode) return;
    episode = select_columns(table, *source.episode, "episode").at(0);
    table.columns[*episode].stores_labels = true;
  };
  const auto add_table = [&](Table& table) {
    const Column* labels = episode ? &table.columns[*episode] : nullptr;
    const std::vector<bool> keep_mask(table.row_count, true);
    observations.validate_table(table);
    actions.validate_table(table);
    append_column_names(table, observations, source.observations, result.observation_names);
    append_column_names(table, actions, action, result.action_names);
    impute_missing_values(table, observations.indices(), labels, source.read_options);
    observations.append_values(table, keep_mask, result.observations);
    actions.append_values(table, keep_mask, result.actions);
    if (history > 0) {
      episode_tracker.add_episodes(table, labels, keep_mask);
      episode_tracker.add_gaps(table, labels, keep_mask);
    }
    merge_diagnostics(table, result.skipped, result.notes);
  };
  for_each_table(find_table_sources(source.base_directory, source.files), source.read_options,
                 resolve_columns, add_table);
  std::size_t restart_count = 0;
  for (std::size_t row = 0; history > 0 && row + 1 < result.row_count(); ++row)
    restart_count += are_all_finite(result.actions.row(row)) ? 0 : 1;
  if (restart_count > 0) {
    result.notes.push_back(
        fmt::format("An action is missing in {} of {} rows, and the history restarts after each.",
                    restart_count, result.row_count()));
  }
  add_context(result, {.history = history});
  return apply_window(std::move(result), {.history = history});
}

}  // namespace policyfit
