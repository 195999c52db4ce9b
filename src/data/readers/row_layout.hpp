#pragma once

#include <algorithm>
#include <span>

#include "data/table.hpp"

namespace policyfit {

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Whether `name` is a conventional name for an array of actions, or of observations.
bool is_action_name(std::string_view name);
bool is_observation_name(std::string_view name);

/// The shape of one row of an array.
struct RowShape {
  std::string name;
  std::vector<std::size_t> shape;
  bool ragged = false;  ///< shape[0] varies between rows.

  /// Updates `shape` and `ragged` with one more row.
  void merge_shape(const std::vector<std::size_t>& row_shape) {
    if (row_shape.empty() || row_shape[0] == 0) return;
    if (shape.empty()) shape = row_shape;
    ragged = ragged || row_shape[0] != shape[0];
  }
};

/// Whether each row of a file is a step or a whole episode.
struct RowLayout {
  RowKind kind = RowKind::steps;
  std::size_t step_count = 0;  ///< Steps per episode, if `kind` is `episodes`.
  /// An array whose rows could be either steps or episodes. An empty name means all arrays.
  std::optional<RowShape> ambiguous_array{};

  /// Wraps `choose` to throw InputError if it selects a column of `ambiguous_array`.
  ChooseColumns add_ambiguity_check(const ChooseColumns& choose) const;
};

/// `row_kind` is the `rows` option, which overrides the inference.
RowLayout infer_row_layout(std::span<const RowShape> arrays, std::optional<RowKind> row_kind);

}  // namespace policyfit
