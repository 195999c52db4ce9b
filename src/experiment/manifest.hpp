#pragma once

#include <map>
#include <span>
#include <string>

#include "core/files.hpp"

namespace policyfit {

/// The contents of files, by their paths within a run's directory.
using FileContents = std::map<std::string, std::string>;

/// CRC-32C, as eight hex digits.
std::string compute_checksum(std::string_view bytes);

/// Throws InputError if one of `paths` exists in `directory`.
void check_paths_unused(const Path& directory, std::span<const std::string> paths);

/// Writes the checksums of `files` to `manifest`, and then the files. Throws InputError, before any
/// change, if an existing file matches neither its new content nor the old manifest.
void write_tracked_files(const Path& directory, const Path& manifest, const FileContents& files);

/// Whether `manifest` exists and all its files have the listed checksums.
bool verify_manifest(const Path& directory, const Path& manifest);

}  // namespace policyfit
