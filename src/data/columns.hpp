#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/table.hpp"

namespace policyfit {

/// The indices of the columns that `selector` matches. The first interpretation with a match wins:
/// 1. a name, exactly or ignoring letter case and surrounding spaces;
/// 2. the name of an array: `obs` for `obs[0]`;
/// 3. the name of a group: `obs` for `obs/speed` or `obs.speed`;
/// 4. an alias;
/// 5. a 1-based column number;
/// 6. an inclusive range: `4-7`, `4..7`, `beam_0..beam_359`;
/// 7. a pattern with `*` and `?`.
/// Throws InputError, naming the scenario's `key`, if `selector` matches nothing or is ambiguous.
std::vector<std::size_t> select_columns(const Table& table, std::string_view selector,
                                        std::string_view key);

/// Throws InputError if a column that stores numbers had a non-numeric cell.
void require_numeric_column(const Table& table, const Column& column);

}  // namespace policyfit
