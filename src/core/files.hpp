#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace policyfit {

using Path = std::filesystem::path;

/// Returns the file's bytes. Throws InputError if it cannot be read.
std::string read_file(const Path& path);

/// Writes atomically, creating the parent directories. Throws std::system_error on failure.
void write_file(const Path& path, std::string_view content);

/// The path of the binary that contains this library.
Path get_library_path();

/// The directory of built-in scenarios, configs and page templates: share/policyfit.
Path get_resource_directory();

}  // namespace policyfit
