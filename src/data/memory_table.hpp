#pragma once

#include <string>
#include <variant>
#include <vector>

namespace policyfit {

/// Equal-length columns supplied by the caller, such as a data frame's. They are read like a file.
struct MemoryTable {
  using Cells = std::variant<std::vector<double>, std::vector<std::string>>;

  std::string name;  ///< Identifies the table in `demonstrations.file` and in messages.
  std::vector<std::string> column_names;
  std::vector<Cells> columns;
};

}  // namespace policyfit
