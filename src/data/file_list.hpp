#pragma once

#include <string>
#include <vector>

#include "core/files.hpp"

namespace policyfit {

/// The matches of one path or glob relative to `directory`, in natural order (run2 before run10).
std::vector<Path> expand_glob(const Path& directory, const std::string& entry);

/// Expands paths and globs (`*`, `?`, `[abc]`, `**`) in the order of `entries`, without duplicates.
/// Throws InputError if an entry matches nothing.
std::vector<Path> list_files(const Path& directory, const std::vector<std::string>& entries);

/// Converts a path or glob to an absolute one that matches the same files.
std::string make_absolute_pattern(const std::string& entry);

}  // namespace policyfit
