#include "data/readers/line_reader.hpp"

#include <cerrno>
#include <cstring>

#include "core/errors.hpp"

namespace policyfit {

std::ifstream open_file(const Path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError("cannot read {}: {}", path.string(), std::strerror(errno));
  return stream;
}

LineReader::LineReader(const Path& path) : path_(path.string()), stream_(open_file(path)) {
  read_block();
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (buffer_.starts_with(byte_order_mark)) offset_ = byte_order_mark.size();
}

bool LineReader::read_block() {
  constexpr std::size_t block_bytes = std::size_t{1} << 16;
  buffer_.erase(0, offset_);
  discarded_bytes_ += offset_;
  offset_ = 0;
  const std::size_t old_size = buffer_.size();
  buffer_.resize(old_size + block_bytes);
  stream_.read(buffer_.data() + old_size, block_bytes);
  if (stream_.bad()) throw InputError("cannot read {}: {}", path_, std::strerror(errno));
  buffer_.resize(old_size + static_cast<std::size_t>(stream_.gcount()));

  // A CR that is not followed by LF also ends a line.
  for (std::size_t position = buffer_.find('\r', old_size); position != std::string::npos;
       position = buffer_.find('\r', position + 1)) {
    const int next_character =
        position + 1 < buffer_.size() ? buffer_[position + 1] : stream_.peek();
    if (next_character != '\n') buffer_[position] = '\n';
  }
  return buffer_.size() > old_size;
}

std::optional<std::string_view> LineReader::read_line() {
  std::size_t end = buffer_.find('\n', offset_);
  while (end == std::string::npos) {
    const std::size_t searched_bytes = buffer_.size() - offset_;
    if (searched_bytes > max_line_bytes) {
      throw InputError("{}, line {}: the line exceeds {} MiB; save one row per line", path_,
                       line_number_ + 1, max_line_bytes >> 20);
    }
    if (!read_block()) {
      if (buffer_.empty()) return {};
      buffer_ += '\n';
      is_unterminated_ = true;
    }
    end = buffer_.find('\n', searched_bytes);
  }
  std::string_view line = std::string_view(buffer_).substr(offset_, end - offset_);
  if (line.ends_with('\r')) line.remove_suffix(1);
  offset_ = end + 1;
  ++line_number_;
  return line;
}

}  // namespace policyfit
