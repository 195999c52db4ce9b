#pragma once

#include "data/readers/array.hpp"

namespace policyfit {

/// The arrays of one episode, or of a whole file that has no per-episode groups.
struct ArrayGroup {
  std::string name;  ///< Empty, or a path that ends in a slash.
  std::vector<Array> arrays;

  /// Set if the arrays contain several concatenated episodes.
  std::optional<std::size_t> concatenated_row_count{};
  RowIndexList splits{};          ///< The first row of each concatenated episode except the first.
  bool has_fixed_length = false;  ///< The episodes are stored with one length, so may be padded.
  std::vector<double> lengths{};  ///< The unpadded episode lengths, if the file has them.

  const Array* find_array(std::string_view array_name) const;
  /// Whether `array` has `row_count` rows, or additionally each episode's final observation.
  bool matches_row_count(const Array& array, std::size_t row_count) const;
  /// `splits` if they apply to arrays of `row_count` rows, otherwise empty.
  RowIndexList get_splits(std::size_t row_count) const {
    return concatenated_row_count == row_count ? splits : RowIndexList();
  }
};

/// The prefix of `path` through a component such as `demo_3/`; empty if there is none.
std::string_view get_episode_prefix(std::string_view path);

/// In natural order (demo_2 before demo_10). Ungrouped arrays are excluded from `table`.
std::vector<ArrayGroup> group_by_episode(std::vector<Array> arrays, Table& table);

/// Sets `group.splits` from imitation's `indices`, the rows at which `acts` is split.
void split_at_indices(ArrayGroup& group, const Table& table);

/// Reshapes [episode, step, ...] arrays to [episode × step, ...]. Excludes all others from `table`.
void concatenate_episodes(ArrayGroup& group, std::size_t step_count, Table& table);

/// For each row, whether a flag such as `terminals` marks it as the last of an episode.
std::vector<bool> find_episode_ends(const ArrayGroup& group, std::size_t row_count);

/// The rows that pad episodes to a common length.
RowIndexList find_padding_rows(const ArrayGroup& group, std::size_t row_count);

}  // namespace policyfit
