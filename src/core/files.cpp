#include "core/files.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <random>
#include <sstream>
#include <system_error>

#include <dlfcn.h>
#include <unistd.h>

#include "core/errors.hpp"

namespace policyfit {

std::string read_file(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("cannot read {}: {}", path.string(), std::strerror(errno));
  if (is_directory(path)) throw InputError("{} is a directory; expected a file", path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void write_file(const Path& path, std::string_view content) {
  const auto make_error = [&](int code) {
    return std::system_error(code, std::generic_category(), "cannot write " + path.string());
  };
  std::error_code directory_error;
  if (path.has_parent_path()) create_directories(path.parent_path(), directory_error);
  if (directory_error) throw make_error(directory_error.value());

  // The name is random because shards on several hosts may write the same file.
  const Path temporary = path.parent_path() / fmt::format(".{:08x}.tmp", std::random_device()());
  std::FILE* file = std::fopen(temporary.c_str(), "wbx");
  if (file == nullptr) throw make_error(errno);
  const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size() &&
                       std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  int code = written ? 0 : errno;
  if (std::fclose(file) != 0 && code == 0) code = errno;
  if (code == 0 && std::rename(temporary.c_str(), path.c_str()) != 0) code = errno;
  if (code != 0) {
    std::remove(temporary.c_str());
    throw make_error(code);
  }
}

Path get_library_path() {
  static const Path file = [] {
    static const char marker = 0;
    Dl_info library{};
    dladdr(&marker, &library);
    return std::filesystem::canonical(library.dli_fname);
  }();
  return file;
}

Path get_resource_directory() {
  return get_library_path().parent_path().parent_path() / "share/policyfit";
}

}  // namespace policyfit
