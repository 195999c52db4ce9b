#pragma once

#include <deque>

#include "data/readers/line_reader.hpp"
#include "data/table.hpp"

namespace policyfit {

/// The text between cells, or one of the two special values below.
using Separator = std::string_view;
inline constexpr Separator whitespace_separator = " ";
inline constexpr Separator no_separator = "\n";

struct Cell {
  std::string_view text;  ///< Without quotes and outer spaces.
  bool quoted = false;
};

/// A row of delimited text.
struct Record {
  std::size_t line = 0;
  std::vector<Cell> cells;
  bool is_comment = false;  ///< If so, `cells` contains the text after the comment marker.
};

/// Splits a file into records, with quoting as in RFC 4180. Skips empty rows.
class RecordReader {
 public:
  /// Lines before `first_line` are not parsed.
  RecordReader(const Path& path, Separator separator, std::size_t first_line)
      : line_reader_(path), separator_(separator) {
    while (line_reader_.line_number() + 1 < first_line && line_reader_.read_line()) {
    }
  }

  /// The next record, valid until the next call; null at the end of the file.
  const Record* read_record();

  const LineReader& line_reader() const { return line_reader_; }

 private:
  enum class SplitResult { complete, unclosed_quote, stray_quote };
  enum class Quoting { rfc4180, none };

  /// Splits `text` into `record_.cells`.
  SplitResult split_cells(std::string_view text, Quoting quoting);
  std::size_t find_cell_end(std::string_view text, std::size_t start) const;
  std::size_t skip_padding(std::string_view text, std::size_t start) const;
  std::string_view unescape_quotes(std::string_view quoted);
  void split_across_lines(std::string_view first_line);

  LineReader line_reader_;
  Separator separator_;
  Record record_;
  std::string joined_lines_;
  std::deque<std::string> unescaped_cells_;
};

/// A candidate line of column names.
struct Header {
  std::size_t line = 0;            ///< 0 if the file has no header.
  std::vector<std::string> names;  ///< One per column; empty for an unnamed column.
  bool contains_numbers = false;
};

/// The dialect of a delimited file, detected from its first rows.
struct TextLayout {
  Separator separator;
  NumberReader number_reader;
  std::vector<Header> headers;  ///< At least one; the most likely first.
  std::size_t first_data_line = 0;
};

/// Detects what `options` leaves unset. `options` must outlive the result. Throws InputError if the
/// file is empty or not text.
TextLayout detect_text_layout(const Path& path, const ReadOptions& options);

}  // namespace policyfit
