#pragma once

#include "data/table.hpp"

namespace policyfit {

/// Reads the selected columns with the reader for the file's format. Throws InputError.
Table read_table(const Path& path, const ReadOptions& options, const ChooseColumns& choose);

/// Whether the extension is that of a supported format, including .csv and .tsv.
bool is_data_file(const Path& path);

}  // namespace policyfit
