#pragma once

#include "data/readers/array.hpp"

namespace policyfit {

/// The contents of a file of named arrays.
struct ArrayCollection {
  std::vector<Array> numeric;
  /// Reason → names of the arrays that cannot be read, such as text and pickles.
  std::map<std::string, std::vector<std::string>> excluded_names;

  void exclude_array(const std::string& name, const std::string& reason = "non-numeric type");
};

/// Converts arrays of equal length to the columns of a table. Episodes come from
/// - names such as `data/demo_3/actions` (robomimic, Minari);
/// - a leading episode axis;
/// - `indices`, the rows at which `acts` is split (imitation);
/// - flags such as `terminals` and `timeouts` (D4RL).
/// Each episode's final observation, if stored, is dropped because it has no action.
Table tabulate(const Path& path, ArrayCollection arrays, std::optional<RowKind> row_kind,
               const ChooseColumns& choose);

}  // namespace policyfit
