#pragma once

#include <fstream>
#include <optional>
#include <string>
#include <string_view>

#include "core/files.hpp"

namespace policyfit {

inline constexpr std::size_t max_line_bytes = std::size_t{16} << 20;

/// Opens `path` in binary mode, or throws InputError.
std::ifstream open_file(const Path& path);

/// Streams the lines of a UTF-8 file, with LF, CRLF or CR line endings.
class LineReader {
 public:
  explicit LineReader(const Path& path);

  /// The next line without its terminator, valid until the next call.
  std::optional<std::string_view> read_line();

  /// The 1-based number of the last line read.
  std::size_t line_number() const { return line_number_; }
  /// Whether the last line read has no terminator, as when the writer was interrupted.
  bool is_unterminated() const { return is_unterminated_; }
  /// The size of the lines read so far.
  std::size_t bytes_read() const { return discarded_bytes_ + offset_; }
  const std::string& path() const { return path_; }

 private:
  bool read_block();

  std::string path_;
  std::ifstream stream_;
  std::string buffer_;
  std::size_t discarded_bytes_ = 0;  ///< The file offset of `buffer_`.
  std::size_t offset_ = 0;
  std::size_t line_number_ = 0;
  bool is_unterminated_ = false;
};

}  // namespace policyfit
