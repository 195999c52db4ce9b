#pragma once

#include "data/table.hpp"

namespace policyfit {

/// The input of one table: a file, a DonkeyCar tub, or NumPy files that are joined column-wise.
struct TableSource {
  Path path;
  std::function<Table(const ReadOptions&, const ChooseColumns&)> read;
};

/// Resolves paths and globs relative to `directory`. A data set's directory expands to its files.
/// Throws InputError if an entry matches nothing readable.
std::vector<TableSource> find_table_sources(const Path& directory,
                                            const std::vector<std::string>& entries);

/// Reads the selected columns of each source and passes the table to `consume`. Throws InputError,
/// also when out of memory.
void for_each_table(const std::vector<TableSource>& sources, const ReadOptions& options,
                    const ChooseColumns& choose, const std::function<void(Table&)>& consume);

}  // namespace policyfit
