#include "experiment/manifest.hpp"

#include <algorithm>
#include <sstream>
#include <vector>

#include <boost/crc.hpp>

#include "core/errors.hpp"

namespace policyfit {
namespace {

/// A dangling symbolic link counts as used.
bool is_path_used(const Path& path) {
  std::error_code ignored_error;
  return exists(symlink_status(path, ignored_error));
}

/// Checksums by path. Each line has a checksum, a space and a path.
FileContents read_manifest(const Path& manifest) {
  FileContents checksums;
  std::istringstream lines(exists(manifest) ? read_file(manifest) : "");
  for (std::string checksum, path; lines >> checksum >> path;) checksums[path] = checksum;
  return checksums;
}

}  // namespace

std::string compute_checksum(std::string_view bytes) {
  // A policy file contains its own CRC-32, which the same polynomial would cancel.
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> castagnoli;
  castagnoli.process_bytes(bytes.data(), bytes.size());
  return fmt::format("{:08x}", castagnoli.checksum());
}

void check_paths_unused(const Path& directory, std::span<const std::string> paths) {
  for (const std::string& path : paths) {
    if (!is_path_used(directory / path)) continue;
    throw InputError(
        "{} already holds a {} that this run did not write; pass a new directory to --out",
        directory.string(), path);
  }
}

void write_tracked_files(const Path& directory, const Path& manifest, const FileContents& files) {
  FileContents listed = read_manifest(manifest);
  std::vector<Path> stale_files;
  std::string lines;
  for (const auto& [path, content] : files) {
    lines += fmt::format("{} {}\n", compute_checksum(content), path);
    if (!is_path_used(directory / path)) continue;
    const std::string existing = read_file(directory / path);
    if (existing == content) continue;
    if (compute_checksum(existing) != listed[path]) {
      throw InputError(
          "{} was not written by this run, or was modified since; move it away and repeat "
          "the command",
          (directory / path).string());
    }
    stale_files.push_back(directory / path);
  }
  // Delete stale files before overwriting the manifest.
  for (const Path& file : stale_files) remove(file);
  write_file(manifest, lines);
  for (const auto& [path, content] : files) write_file(directory / path, content);
}

bool verify_manifest(const Path& directory, const Path& manifest) {
  return exists(manifest) && std::ranges::all_of(read_manifest(manifest), [&](const auto& entry) {
           const Path file = directory / entry.first;
           return is_regular_file(file) && compute_checksum(read_file(file)) == entry.second;
         });
}

}  // namespace policyfit
