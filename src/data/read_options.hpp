#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace policyfit {

/// What the first axis of an array, or one record of a file, represents.
enum class RowKind { steps, episodes };

/// How a row with a missing observation is handled.
enum class MissingValues { skip, carry };

/// The user's parsing options. Unset ones are inferred from the file.
struct ReadOptions {
  std::optional<std::string> separator;  ///< A space matches any run of spaces and tabs.
  std::optional<char> decimal;
  std::optional<std::size_t> header;  ///< The 1-based header line; 0 means no header.
  std::optional<RowKind> rows;
  std::optional<double> cap;  ///< An infinite observation is replaced by ±cap.
  /// By default such rows are skipped, unless that would bias the result.
  std::optional<MissingValues> missing;

  bool operator==(const ReadOptions&) const = default;
};

}  // namespace policyfit
