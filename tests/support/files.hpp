#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include <catch2/catch_test_macros.hpp>

#include "core/files.hpp"

namespace policyfit::testing {

/// A new empty directory that the destructor removes.
class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    std::string name = std::filesystem::temp_directory_path() / "policyfit-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const Path& path() const { return path_; }

  /// Writes `content` to the file `name` in the directory and returns its path.
  Path create_file(const Path& name, std::string_view content) const {
    write_file(path_ / name, content);
    return path_ / name;
  }

 private:
  Path path_;
};

inline Path get_source_path(const Path& relative) { return Path(POLICYFIT_SOURCE_DIR) / relative; }

/// The path of data set `name` under POLICYFIT_TEST_DATA. Skips the test if that is unset.
inline Path get_real_data_path(const Path& name) {
  const char* directory = std::getenv("POLICYFIT_TEST_DATA");
  if (directory == nullptr || *directory == '\0') SKIP("POLICYFIT_TEST_DATA is not set");
  return Path(directory) / name;
}

}  // namespace policyfit::testing
