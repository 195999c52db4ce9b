#pragma once

#include <optional>
#include <string>

#include "data/table.hpp"

namespace policyfit {

/// Detects an episode column: one that has a name such as `episode` or `traj_id` in every file, has
/// no missing values, and yields more episodes than the files define themselves.
class EpisodeColumnDetector {
 public:
  /// Selects the table's candidate column for reading.
  void select_candidate(Table& table);
  /// Call after reading.
  void add_table(const Table& table);

  std::optional<std::string> get_column_name() const;
  /// By the detected column; otherwise as the files define them, with at least one per file.
  std::size_t episode_count() const {
    return get_column_name() ? label_count_ : file_episode_count_;
  }

 private:
  std::optional<std::size_t> index_;  ///< In the most recent table.
  std::string name_;
  bool is_valid_ = true;
  std::size_t label_count_ = 0;
  std::size_t file_episode_count_ = 0;
};

/// Fills `episodes` and `after_gap` for the rows in `keep_mask`, over a sequence of tables.
/// `labels` is the table's episode column, or null.
class EpisodeTracker {
 public:
  explicit EpisodeTracker(Demonstrations& rows) : rows_(rows) {}

  /// Numbers the episodes in order of first appearance. No episode spans two tables, and a table's
  /// unlabelled rows form one episode.
  void add_episodes(const Table& table, const Column* labels, const std::vector<bool>& keep_mask);
  /// A skipped row makes a gap in its episode or, if that is unknown, in every episode.
  void add_gaps(const Table& table, const Column* labels, const std::vector<bool>& keep_mask);

 private:
  Demonstrations& rows_;
  std::uint32_t episode_count_ = 0;
};

}  // namespace policyfit
