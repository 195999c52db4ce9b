#include "scenario/options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "scenario/yaml.hpp"

namespace policyfit::yaml {
namespace {

constexpr std::string_view comma_hint = "write numbers with a decimal point and no commas";
constexpr std::string_view digits = "0123456789";

bool contains_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

[[noreturn]] void throw_type_error(const Node& node, std::string_view expected) {
  const bool has_comma = contains_any(node.text, ",") && contains_any(node.text, digits);
  node.throw_error("expected {}, found {}{}{}", expected, node.format_value(),
                   has_comma ? "; " : "", has_comma ? comma_hint : "");
}

double read_number(const Node& node) {
  const std::optional<double> value = node.parse_number();
  if (!value) throw_type_error(node, "a finite number");
  return *value;
}

double check_range(const Node& node, double value, double low, double high) {
  if (value < low) node.throw_error("must be at least {}, found {}", low, node.text);
  if (value > high) node.throw_error("must be at most {}, found {}", high, node.text);
  return value;
}

Json make_number_schema(const char* low_keyword, double low, double high) {
  Json schema = {{"type", "number"}};
  if (low > -max_magnitude) schema[low_keyword] = low;
  if (high < max_magnitude) schema["maximum"] = high;
  return schema;
}

[[noreturn]] void throw_unknown_key(const Node& entry, const Json& schema) {
  if (entry.kind == Node::Kind::null && entry.name.find_first_not_of(digits) == std::string::npos) {
    entry.throw_error("unknown key; {}", comma_hint);
  }
  if (entry.name.find(no_break_space) != std::string::npos) {
    entry.throw_error("unknown key; {}", no_break_space_hint);
  }
  if (contains_any(entry.name, ":="))
    entry.throw_error("unknown key; write `key: value`, with the space");
  if (contains_any(entry.name, ".")) {
    entry.throw_error(
        "unknown key; dotted keys are for --set and sweep, so nest them here: a: {{b: 1}}");
  }
  if (const auto path = find_key_path(schema, entry.name)) {
    entry.throw_error("unknown key; did you mean {}?", *path);
  }
  entry.throw_error("unknown key; {}", suggest_choice(entry.name, get_schema_keys(schema)));
}

}  // namespace

Type<double> make_number_type(double low, double high) {
  return {[=](const Node& node, double& value) {
            value = check_range(node, read_number(node), low, high);
          },
          [](double value) { return Json(value); }, make_number_schema("minimum", low, high)};
}

Type<double> make_positive_type(double high) {
  return {[=](const Node& node, double& value) {
            value = read_number(node);
            if (value <= 0) node.throw_error("must be greater than 0, found {}", node.text);
            check_range(node, value, 1 / max_magnitude, high);
          },
          [](double value) { return Json(value); },
          make_number_schema("exclusiveMinimum", 0, high)};
}

Type<bool> make_boolean_type() {
  return {[](const Node& node, bool& value) {
            const std::string word = to_lower_case(node.text);
            value = word == "true" || word == "yes" || word == "on";
            if (!value && word != "false" && word != "no" && word != "off") {
              node.throw_error("expected true or false, found {}", node.format_value());
            }
          },
          [](bool value) { return Json(value); },
          {{"type", "boolean"}}};
}

Type<std::string> make_string_type() {
  return {[](const Node& node, std::string& value) {
            constexpr std::size_t max_bytes = 1000;
            if (node.kind == Node::Kind::null)
              node.throw_error("has no value; set one, or remove the key");
            if (!node.is_scalar()) {
              node.throw_error("expected a string, found {}; put the text in quotes",
                               node.format_value());
            }
            if (node.text.size() > max_bytes)
              node.throw_error("length {} exceeds {} bytes; shorten it", node.text.size(),
                               max_bytes);
            value = trim_whitespace(node.text);
            std::ranges::replace_if(
                value, [](unsigned char character) { return character < ' '; }, ' ');
          },
          [](const std::string& value) { return Json(value); },
          {{"type", Json::array({"string", "number"})}}};
}

Type<Interval> make_interval_type() {
  const Type<std::vector<double>> pair = make_list_type(make_number_type(), 2, 2);
  return {[read = pair.read](const Node& node, Interval& value) {
            if (!node.implicit && (!node.is_list() || node.children.size() != 2)) {
              node.throw_error("expected two numbers as [low, high], with decimal points");
            }
            std::vector<double> bounds = {value.low, value.high};
            read(node, bounds);
            value = {bounds[0], bounds[1]};
            if (value.low == value.high)
              node.throw_error("expected low < high, found both {}", value.low);
            if (value.low > value.high) {
              node.throw_error("expected low < high; write [{}, {}]", value.high, value.low);
            }
          },
          [](const Interval& value) { return Json::array({value.low, value.high}); }, pair.schema};
}

std::uint64_t read_integer(const Node& node, std::uint64_t low, std::uint64_t high) {
  const std::optional<double> real = node.parse_number();
  // Some parsers read a leading zero as octal; it also results from a typo such as [1,024].
  const bool leading_zero = node.text.size() > 1 && node.text[0] == '0' && node.text[1] != '.';
  if (leading_zero && real) node.throw_error("{} has a leading zero; {}", node.text, comma_hint);
  if (real && *real == std::floor(*real)) {
    std::uint64_t value = 0;
    const char* end = node.text.data() + node.text.size();
    const auto parsed = std::from_chars(node.text.data(), end, value);
    const bool exact = parsed.ec == std::errc() && parsed.ptr == end;
    const bool representable = *real >= 0 && *real <= 0x1p53;  // Exact in a double, such as 2e4.
    if (!exact && representable) value = static_cast<std::uint64_t>(*real);
    if ((exact || representable) && value >= low && value <= high) return value;
  }
  throw_type_error(node, fmt::format("an integer from {} to {}", low, high));
}

std::size_t read_choice(const Node& node, std::span<const std::string> choices) {
  if (!node.is_scalar())
    node.throw_error("expected {}, found {}", fmt::join(choices, " or "), node.format_value());
  const auto found = std::ranges::find(choices, node.text);
  if (found == choices.end()) {
    node.throw_error("unknown value {}; {}", node.format_value(),
                     suggest_choice(node.text, choices));
  }
  return found - choices.begin();
}

std::string read_path(const Node& node) {
  if (!node.is_scalar() || node.text.empty())
    node.throw_error("expected a path, found {}", node.format_value());
  if (contains_any(node.text, "\t\r\n")) {
    node.throw_error(
        "{} contains a tab or line break (\\t and \\n are escapes inside double quotes); write "
        "paths with /",
        node.format_value());
  }
  std::string path = node.text;
  std::ranges::replace(path, '\\', '/');
  if (path.size() > 2 && path.compare(1, 2, ":/") == 0) {
    node.throw_error(
        "{} is a Windows path; give the file's path on this system, such as {}, or under WSL "
        "/mnt/{}{}",
        node.text, Path(path).filename().string(), to_lower_case(path.substr(0, 1)),
        path.substr(2));
  }
  const char* home = std::getenv("HOME");
  if (path.starts_with("~/") && home != nullptr) path.replace(0, 1, home);
  return path;
}

std::string suggest_choice(std::string_view word, std::span<const std::string> choices) {
  if (const auto nearest = find_nearest_word(word, choices)) {
    return fmt::format("did you mean {}?", *nearest);
  }
  if (choices.empty()) return "there are no valid choices";
  return fmt::format("choose from {}", fmt::join(choices, ", "));
}

std::vector<std::string> get_schema_keys(const Json& schema) {
  std::vector<std::string> keys;
  for (const auto& entry : schema.at("properties").items()) keys.push_back(entry.key());
  return keys;
}

std::optional<std::string> find_key_path(const Json& schema, const std::string& name) {
  // Skip one-or-list schemas: the keys of a list entry have no index-free path.
  if (schema.contains("anyOf") && !schema["anyOf"].back().contains("items")) {
    for (const Json& alternative : schema["anyOf"]) {
      if (auto path = find_key_path(alternative, name)) return path;
    }
  }
  if (!schema.contains("properties")) return std::nullopt;
  if (schema["properties"].contains(name)) return name;
  for (const auto& entry : schema["properties"].items()) {
    if (const auto path = find_key_path(entry.value(), name)) return entry.key() + "." + *path;
  }
  return std::nullopt;
}

void check_keys(const Node& node, const Json& schema) {
  if (!node.is_map()) {
    node.throw_error("expected a map with keys from {{{}}}, found {}",
                     fmt::join(get_schema_keys(schema), ", "), node.format_value());
  }
  const Json& keys = schema.at("properties");
  for (const Node& entry : node.children) {
    if (!keys.contains(entry.name)) throw_unknown_key(entry, schema);
  }
  if (!schema.contains("required")) return;
  for (const Json& key : schema["required"]) {
    const auto& name = key.get_ref<const std::string&>();
    if (node.find(name) == nullptr) {
      node.throw_error("{} is missing; add it. {}", name, keys[name].value("description", ""));
    }
  }
}

void check_length(const Node& node, std::size_t min_size, std::size_t max_size) {
  if (!node.is_list())
    node.throw_error("expected a list in [brackets], found {}", node.format_value());
  if (node.children.size() < min_size || node.children.size() > max_size) {
    node.throw_error("expected {} entries, found {}",
                     min_size == max_size ? std::to_string(max_size)
                                          : fmt::format("{} to {}", min_size, max_size),
                     node.children.size());
  }
}

Json make_integer_schema(std::uint64_t low, std::uint64_t high) {
  return {{"type", "integer"}, {"minimum", low}, {"maximum", high}};
}

Json make_enum_schema(const std::vector<std::string>& choices) { return {{"enum", choices}}; }

Json make_list_schema(const Json& entry, std::size_t min_size, std::size_t max_size) {
  return {{"type", "array"}, {"items", entry}, {"minItems", min_size}, {"maxItems", max_size}};
}

Json make_union_schema(const Json& first, const Json& second) {
  return {{"anyOf", Json::array({first, second})}};
}

Json make_map_schema() {
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", Json::object()}};
}

void add_key(Json& schema, const std::string& key, const Json& value_schema,
             const std::string& description, const Json& default_value, Presence presence) {
  if (presence == required) schema["required"].push_back(key);
  Json& entry = schema["properties"][key] = {{"description", description}};
  entry.update(value_schema);
  if (!default_value.is_object() && !default_value.empty() && default_value != Json("")) {
    entry["default"] = default_value;
  }
}

}  // namespace policyfit::yaml
