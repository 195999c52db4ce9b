#include "data/numbers.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <string>

#include <fast_float/fast_float.h>

#include "core/text.hpp"

namespace policyfit {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

bool try_parse_double(std::string_view text, char decimal_mark, double& number) {
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  const char* begin = text.data();
  const char* end = begin + text.size();
  const auto [parsed_end, error] = fast_float::from_chars_advanced(begin, end, number, options);
  // Out of range gives 0 or infinity, as strtod does.
  return parsed_end == end && error != std::errc::invalid_argument && text.back() != ',';
}

std::optional<double> parse_plain_number(std::string_view text, char decimal_mark) {
  double number = 0;
  return try_parse_double(text, decimal_mark, number) ? std::optional(number) : std::nullopt;
}

}  // namespace

bool is_missing_token(std::string_view text) {
  constexpr auto tokens = std::to_array<std::string_view>(
      {"", "-", "?", "na", "n/a", "nan", "-nan", "null", "none", "<na>", "#n/a", "#div/0!",
       "#value!", "#ref!", "#name?", "#num!", "#null!"});
  return text.size() <= 7 && std::ranges::find(tokens, to_lower_case(text)) != tokens.end();
}

std::optional<double> parse_numeric_cell(std::string_view text, char decimal_mark) {
  if (const auto number = parse_plain_number(text, decimal_mark)) return number;
  constexpr std::string_view typographic_minus = "\u2212";
  if (text.starts_with(typographic_minus)) {
    return parse_plain_number("-" + std::string(text.substr(typographic_minus.size())),
                              decimal_mark);
  }
  if (text.starts_with('+') && !text.starts_with("+-")) {
    return parse_plain_number(text.substr(1), decimal_mark);
  }
  if (text.size() > 5) return {};
  const std::string word = to_lower_case(text);
  if (word == "true") return 1;
  if (word == "false") return 0;
  return {};
}

bool may_be_thousands_separator(std::string_view text, char mark) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t first = text.find_first_of(digits);
  const std::size_t offset = text.find(mark);
  return offset != std::string_view::npos && first < offset && offset - first <= 3 &&
         text[first] != '0' && text.size() == offset + 4 &&
         text.find_first_not_of(digits, offset + 1) == std::string_view::npos;
}

double NumberReader::read_fast_path(std::string_view text) const {
  if (!mark_ && text.find('.') != text.npos) return not_a_number;  // The slow path sets `mark_`.
  double number = 0;
  return try_parse_double(text, mark_.value_or('.'), number) ? number : not_a_number;
}

std::optional<double> NumberReader::read_slow_path(std::string_view text) {
  if (!mark_ && may_be_thousands_separator(text, expects_commas_ ? '.' : ',')) return {};
  if (const auto number = parse_numeric_cell(text, mark_.value_or('.'))) {
    if (!mark_ && text.find('.') != std::string_view::npos) mark_ = '.';
    return number;
  }
  if (is_missing_token(text)) return not_a_number;
  if (mark_) return {};
  const auto number = parse_numeric_cell(text, ',');
  if (number) mark_ = ',';
  return number;
}

}  // namespace policyfit
