#pragma once

#include <functional>
#include <vector>

#include "data/readers/json_record.hpp"
#include "data/table.hpp"

namespace policyfit {

/// Called for each line in order, including invalid ones. Returns whether the line becomes the
/// table's next row. Each pass over the files uses a fresh copy.
using RecordFilter = std::function<bool(const JsonRecord& record, std::size_t line, Table& table)>;

/// Reads JSON Lines `files` as one table called `name`. Line numbers continue across files. Without
/// a `filter`, only a file's last line may be invalid.
Table read_json_records(const Path& name, const std::vector<Path>& files,
                        const RecordFilter& filter, const ChooseColumns& choose);

}  // namespace policyfit
