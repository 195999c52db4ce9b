#include "data/file_list.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <ranges>
#include <set>

#include <fnmatch.h>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace policyfit {
namespace {

namespace fs = std::filesystem;

bool is_glob(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

Path expand_home(const std::string& entry) {
  const char* home = std::getenv("HOME");
  return entry.starts_with("~/") && home != nullptr ? Path(home) / entry.substr(2) : Path(entry);
}

std::vector<Path> list_directory(const Path& directory) {
  std::vector<Path> paths;
  std::error_code ignored;
  for (const auto& child : fs::directory_iterator(directory.empty() ? "." : directory, ignored)) {
    paths.push_back(directory / child.path().filename());
  }
  return paths;
}

/// Appends the paths below `base` that match the components [part, end). A component that exists on
/// disk is taken literally.
void expand_components(const Path& base, Path::iterator part, Path::iterator end,
                       std::vector<Path>& found) {
  if (part == end) return found.push_back(base);
  const Path::iterator next = std::next(part);
  std::error_code ignored;
  if (fs::exists(base / *part, ignored)) return expand_components(base / *part, next, end, found);
  if (!is_glob(part->native())) return;
  const bool any_depth = *part == "**" && next != end;
  if (any_depth) expand_components(base, next, end, found);
  for (const Path& child : list_directory(base)) {
    if (fnmatch(part->c_str(), child.filename().c_str(), FNM_PERIOD) != 0) continue;
    if (!any_depth) {
      expand_components(child, next, end, found);
    } else if (!fs::is_symlink(child)) {
      expand_components(child, part, end, found);
    }
  }
}

/// Pads runs of digits with zeros, so that they sort by value.
std::string make_natural_sort_key(const Path& path) {
  constexpr std::size_t width = 20;
  std::string key;
  std::size_t digit_count = 0;
  for (const char c : path.native() + '/') {
    if (c >= '0' && c <= '9') {
      ++digit_count;
    } else if (digit_count > 0) {
      if (digit_count < width) key.insert(key.size() - digit_count, width - digit_count, '0');
      digit_count = 0;
    }
    key += c;
  }
  return key;
}

InputError make_not_found_error(const Path& directory, const std::string& entry) {
  if (entry.size() > 2 && std::isalpha(static_cast<unsigned char>(entry[0])) && entry[1] == ':') {
    return InputError(
        "{} is a Windows path, which this system cannot open; copy the file here and give its path "
        "(under WSL, C:\\ is /mnt/c/)",
        escape_text(entry, 200));
  }
  const Path path = directory / expand_home(entry);
  std::vector<std::string> siblings;
  for (const Path& child : list_directory(path.parent_path())) siblings.push_back(child.filename());
  std::ranges::sort(siblings);
  const auto nearest = find_nearest_word(path.filename().native(), siblings);
  return InputError("{} {}{}", is_glob(entry) ? "no file matches" : "there is no file",
                    escape_text(path.native(), 400),
                    nearest ? fmt::format("; did you mean {}?", escape_text(*nearest)) : "");
}

}  // namespace

std::vector<Path> expand_glob(const Path& directory, const std::string& entry) {
  std::vector<Path> found;
  const Path pattern = expand_home(entry);
  if (!entry.empty()) expand_components(directory, pattern.begin(), pattern.end(), found);
  std::vector<std::pair<std::string, Path>> keyed;
  keyed.reserve(found.size());
  for (Path& path : found) keyed.emplace_back(make_natural_sort_key(path), std::move(path));
  std::ranges::sort(keyed);
  std::ranges::move(std::views::values(keyed), found.begin());
  return found;
}

std::vector<Path> list_files(const Path& directory, const std::vector<std::string>& entries) {
  if (entries.empty()) throw InputError("the list of data files is empty");
  std::vector<Path> files;
  std::set<Path> visited;
  for (const std::string& entry : entries) {
    std::vector<Path> found = expand_glob(directory, entry);
    if (found.empty()) {
      std::string with_slashes = entry;
      std::ranges::replace(with_slashes, '\\', '/');
      found = expand_glob(directory, with_slashes);
    }
    if (found.empty()) throw make_not_found_error(directory, entry);
    for (const Path& path : found) {
      std::error_code error;
      // Readers open a file more than once, and a pipe would return different rows each time.
      if (fs::is_other(path, error)) {
        throw InputError("{} is a pipe or a device; save the data to a file",
                         escape_text(entry, 400));
      }
      const Path resolved = fs::canonical(path, error);
      if (visited.insert(error ? path : resolved).second) files.push_back(path);
    }
  }
  return files;
}

std::string make_absolute_pattern(const std::string& entry) {
  // Only "." is removed: ".." after a symbolic link does not resolve to the link's parent.
  Path path;
  for (const Path& part : fs::absolute(expand_home(entry))) {
    if (part != ".") path /= part;
  }
  return path;
}

}  // namespace policyfit
