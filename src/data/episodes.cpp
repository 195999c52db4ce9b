#include "data/episodes.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace policyfit {
namespace {

bool is_episode_column_name(std::string_view name) {
  constexpr auto stems =
      std::to_array<std::string_view>({"episode", "ep", "trajectory", "traj", "demonstration",
                                       "demo", "rollout", "trial", "run", "drive", "trip", "lap"});
  constexpr auto suffixes =
      std::to_array<std::string_view>({"", "id", "index", "idx", "number", "num", "no"});
  std::string word = to_lower_case(name);
  std::erase_if(word, [](char c) { return c == '_' || c == ' ' || c == '-'; });
  return std::ranges::any_of(stems, [&](std::string_view stem) {
    return word.starts_with(stem) && std::ranges::count(suffixes, word.substr(stem.size())) > 0;
  });
}

}  // namespace

void EpisodeColumnDetector::select_candidate(Table& table) {
  index_.reset();
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const Column& column = table.columns[index];
    if (!is_episode_column_name(column.name)) continue;
    if (!index_ || to_lower_case(column.name).starts_with("ep")) index_ = index;
  }
  if (index_) table.columns[*index_].stores_labels = true;
}

void EpisodeColumnDetector::add_table(const Table& table) {
  if (table.row_count > 0)
    file_episode_count_ += std::max<std::size_t>(table.episode_starts.size(), 1);
  is_valid_ = is_valid_ && index_;
  if (!is_valid_) return;
  const Column& column = table.columns[*index_];
  if (name_.empty()) name_ = column.name;
  // Equal labels are contiguous (sorted) in an episode column, but not in a flag or sensor column.
  is_valid_ =
      to_lower_case(column.name) == to_lower_case(name_) &&
      std::ranges::count(column.labels, missing_label) == 0 &&
      (to_lower_case(name_).starts_with("episode") || std::ranges::is_sorted(column.labels));
  label_count_ += column.label_by_text.size();
}

std::optional<std::string> EpisodeColumnDetector::get_column_name() const {
  return is_valid_ && label_count_ > file_episode_count_ ? std::optional(name_) : std::nullopt;
}

void EpisodeTracker::add_episodes(const Table& table, const Column* labels,
                                  const std::vector<bool>& keep_mask) {
  const std::vector<std::size_t>& starts = table.episode_starts;
  const std::size_t max_label = labels != nullptr ? labels->label_by_text.size() : starts.size();
  std::vector<std::uint32_t> episode_by_label(max_label + 1, missing_label);
  std::size_t start_count = 0;
  for (std::size_t row = 0; row < table.row_count; ++row) {
    while (start_count < starts.size() && starts[start_count] <= row) ++start_count;
    if (!keep_mask[row]) continue;
    std::uint32_t& episode =
        episode_by_label[labels != nullptr ? std::min<std::size_t>(labels->labels[row], max_label)
                                           : start_count];
    if (episode == missing_label) episode = episode_count_++;
    rows_.episodes.push_back(episode);
  }
}

void EpisodeTracker::add_gaps(const Table& table, const Column* labels,
                              const std::vector<bool>& keep_mask) {
  // Per episode: the value of `global_gaps` (gaps whose episode is unknown) at its latest row, or
  // −1 if that row was skipped.
  std::vector<std::ptrdiff_t> last_gaps(labels != nullptr ? labels->label_by_text.size() : 1);
  std::ptrdiff_t global_gaps = 0;
  for (std::size_t row = 0; row < table.row_count; ++row) {
    const std::uint32_t label = labels != nullptr ? labels->labels[row] : 0;
    if (label == missing_label || std::ranges::binary_search(table.gaps, row)) ++global_gaps;
    if (keep_mask[row])
      rows_.after_gap.push_back(label == missing_label || last_gaps[label] != global_gaps);
    if (label != missing_label) last_gaps[label] = keep_mask[row] ? global_gaps : -1;
  }
}

}  // namespace policyfit
