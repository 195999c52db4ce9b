#pragma once

#include <cmath>
#include <optional>
#include <string_view>

namespace policyfit {

/// Whether `text` denotes a missing value: empty, NaN, n/a, null or a spreadsheet error.
bool is_missing_token(std::string_view text);

/// Parses all of `text` with the given `decimal_mark`. True and false are 1 and 0.
std::optional<double> parse_numeric_cell(std::string_view text, char decimal_mark);

/// Whether `mark` could be a thousands separator, as in 1,234 but not in 0,234 or 1,23.
bool may_be_thousands_separator(std::string_view text, char mark);

enum class DecimalMark { point, comma };

/// Parses the numbers of one file, which has one decimal mark.
class NumberReader {
 public:
  /// Without `decimal_mark`, the first cell that contains a mark determines it. Until then an
  /// ambiguous cell is non-numeric: 1,234 if the `likely_mark` is a point, 1.234 if it is a comma.
  explicit NumberReader(std::optional<char> decimal_mark = '.',
                        DecimalMark likely_mark = DecimalMark::point)
      : mark_(decimal_mark), expects_commas_(likely_mark == DecimalMark::comma) {}

  /// Returns NaN for a missing value, and nullopt for non-numeric text.
  std::optional<double> read_number(std::string_view text) {
    const double number = read_fast_path(text);
    return std::isnan(number) ? read_slow_path(text) : number;
  }

  std::optional<char> decimal_mark() const { return mark_; }

 private:
  /// The fast path for plain numbers; returns NaN if `text` needs the slow path.
  double read_fast_path(std::string_view text) const;
  std::optional<double> read_slow_path(std::string_view text);

  std::optional<char> mark_;
  bool expects_commas_;
};

}  // namespace policyfit
