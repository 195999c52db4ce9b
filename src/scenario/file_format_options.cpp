#include "scenario/file_format_options.hpp"

#include <algorithm>
#include <cctype>
#include <map>

namespace policyfit {
namespace {

using namespace yaml;

Type<std::string> make_separator_type() {
  static const std::map<std::string, std::string> aliases = {
      {"comma", ","}, {"semicolon", ";"}, {"space", " "}, {"tab", "\t"}, {"\\t", "\t"}};
  const auto read_separator = [](const Node& node, std::string& separator) {
    const auto alias = aliases.find(to_lower_case(node.text));
    separator = alias != aliases.end() ? alias->second : node.text;
    const auto is_reserved = [](unsigned char character) {
      return std::isalnum(character) != 0 || character == '"' || character == '\n' ||
             character == '\r';
    };
    if (!node.is_scalar() || separator.empty() || separator.size() > 8 ||
        std::ranges::any_of(separator, is_reserved)) {
      node.throw_error(
          R"(expected comma, semicolon, tab, space, or a quoted symbol such as "|", found {})",
          node.format_value());
    }
  };
  return {read_separator,
          [](const std::string& separator) { return Json(separator == "\t" ? "tab" : separator); },
          {{"type", "string"}}};
}

/// A 1-based line number, or `none` for 0.
Type<std::size_t> make_header_type() {
  const auto line = make_integer_type<std::size_t>(1, 1'000'000);
  const auto read_header = [=](const Node& node, std::size_t& header) {
    header = 0;
    if (node.is_scalar() && normalise_name(node.text) == "none") return;
    if (!(node.parse_number() >= 1))
      node.throw_error("expected none or a line number from 1, found {}", node.format_value());
    line.read(node, header);
  };
  return {read_header, [](std::size_t header) { return header == 0 ? Json("none") : Json(header); },
          make_union_schema(line.schema, make_enum_schema({"none"}))};
}

/// Accepts `auto`, but omits the key from the resolved scenario when it is unset.
template <typename T>
Type<std::optional<T>> make_auto_detected_type(const Type<T>& type) {
  Type<std::optional<T>> result = allow_auto(type);
  result.write = allow_null(type).write;
  return result;
}

}  // namespace

Type<ReadOptions> make_read_options_type() {
  return make_record_type<ReadOptions>({
      {"separator", &ReadOptions::separator, make_auto_detected_type(make_separator_type()),
       "The field delimiter: comma, semicolon, tab, space or a symbol."},
      {"decimal", &ReadOptions::decimal,
       make_auto_detected_type(
           make_enum_type<char>({{"point", '.'}, {"comma", ','}, {".", '.'}, {",", ','}})),
       "The decimal mark: point or comma."},
      {"header", &ReadOptions::header, make_auto_detected_type(make_header_type()),
       "The 1-based line number of the header, or none."},
      {"rows", &ReadOptions::rows,
       make_auto_detected_type(
           make_enum_type<RowKind>({{"steps", RowKind::steps}, {"episodes", RowKind::episodes}})),
       "What each row of an array, or each record, holds: steps or episodes."},
      {"cap", &ReadOptions::cap, allow_null(make_positive_type()),
       "The value that replaces infinite observations, such as a lidar's range."},
      {"missing", &ReadOptions::missing,
       make_auto_detected_type(make_enum_type<MissingValues>(
           {{"skip", MissingValues::skip}, {"carry", MissingValues::carry}})),
       "For a missing observation: skip the row, or carry the last value forward."},
  });
}

}  // namespace policyfit
