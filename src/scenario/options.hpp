#pragma once

/// One definition per option generates its parser, its resolved YAML and its JSON Schema:
///
///   make_record_type<Lane>({
///       {"width", &Lane::width, make_positive_type(), "In metres.", required},
///       {"cars", &Lane::cars, make_integer_type(1, 100), "The number of cars."},
///   })
///
/// An option's default is its member's initial value.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/json.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "scenario/node.hpp"

namespace policyfit::yaml {

/// The parser, serialiser and JSON Schema for values of T.
template <typename T>
struct Type {
  std::function<void(const Node&, T&)> read;  ///< The output holds the default on entry.
  std::function<Json(const T&)> write;        ///< A null result omits the key.
  Json schema;
};

/// Bounds the magnitude of every number, so that it fits in a float.
constexpr double max_magnitude = 1e30;

/// A finite number in [low, high].
Type<double> make_number_type(double low = -max_magnitude, double high = max_magnitude);
Type<double> make_positive_type(double high = max_magnitude);
Type<bool> make_boolean_type();
/// A single-line string.
Type<std::string> make_string_type();
/// [low, high] with low < high.
Type<Interval> make_interval_type();

std::uint64_t read_integer(const Node& node, std::uint64_t low, std::uint64_t high);
/// The index of the node's text in `choices`.
std::size_t read_choice(const Node& node, std::span<const std::string> choices);
/// Replaces \ by / and expands ~. A relative result is relative to `node.origin->directory`.
std::string read_path(const Node& node);

/// "did you mean x?" if a choice is close to `word`, else the list of choices.
std::string suggest_choice(std::string_view word, std::span<const std::string> choices);
/// The keys that a map's schema allows.
std::vector<std::string> get_schema_keys(const Json& schema);
/// The dotted path to a key called `name` anywhere in the maps of a schema.
std::optional<std::string> find_key_path(const Json& schema, const std::string& name);
/// Throws unless the node is a map with the keys that the schema allows and requires.
void check_keys(const Node& node, const Json& schema);
/// Throws unless the node is a list of `min_size` to `max_size` entries.
void check_length(const Node& node, std::size_t min_size, std::size_t max_size);

enum class Presence { optional, required };
constexpr Presence required = Presence::required;

Json make_integer_schema(std::uint64_t low, std::uint64_t high);
Json make_enum_schema(const std::vector<std::string>& choices);
Json make_list_schema(const Json& entry, std::size_t min_size, std::size_t max_size);
Json make_union_schema(const Json& first, const Json& second);
/// A map that allows only the keys given to `add_key`.
Json make_map_schema();
void add_key(Json& schema, const std::string& key, const Json& value_schema,
             const std::string& description, const Json& default_value,
             Presence presence = Presence::optional);

/// A non-negative integer in [low, high].
template <typename T = int>
Type<T> make_integer_type(std::type_identity_t<T> low, std::type_identity_t<T> high) {
  return {
      [=](const Node& node, T& value) { value = static_cast<T>(read_integer(node, low, high)); },
      [](T value) { return Json(value); }, make_integer_schema(low, high)};
}

/// An enumeration, given as (name, value) pairs.
template <typename T>
Type<T> make_enum_type(const std::vector<std::pair<std::string, T>>& entries) {
  std::vector<std::string> choices;
  choices.reserve(entries.size());
  for (const auto& entry : entries) choices.push_back(entry.first);
  return {[=](const Node& node, T& value) { value = entries[read_choice(node, choices)].second; },
          [=](const T& value) {
            for (const auto& [name, enum_value] : entries) {
              if (enum_value == value) return Json(name);
            }
            return Json();
          },
          make_enum_schema(choices)};
}

template <typename T>
Type<std::vector<T>> make_list_type(const Type<T>& entry, std::size_t min_size,
                                    std::size_t max_size) {
  return {[=, read = entry.read](const Node& node, std::vector<T>& values) {
            if (node.implicit) {  // A dotted key sets entries of the default list.
              for (const Node& child : node.children)
                read(child, values[child.parse_list_index(values.size())]);
              return;
            }
            check_length(node, min_size, max_size);
            values.clear();
            for (const Node& child : node.children) read(child, values.emplace_back());
          },
          [write = entry.write](const std::vector<T>& values) {
            Json list = Json::array();
            for (const T& value : values) list.push_back(write(value));
            return list;
          },
          make_list_schema(entry.schema, min_size, max_size)};
}

/// A list, or a single entry without brackets.
template <typename T>
Type<std::vector<T>> make_one_or_list_type(const Type<T>& entry, std::size_t min_size,
                                           std::size_t max_size) {
  const Type<std::vector<T>> list = make_list_type(entry, min_size, max_size);
  return {[read_list = list.read, read = entry.read](const Node& node, std::vector<T>& values) {
            if (node.is_list() || node.implicit) return read_list(node, values);
            values.clear();
            read(node, values.emplace_back());
          },
          list.write, make_union_schema(entry.schema, list.schema)};
}

/// Null maps to std::nullopt.
template <typename T>
Type<std::optional<T>> allow_null(const Type<T>& type) {
  return {[read = type.read](const Node& node, std::optional<T>& value) {
            if (node.kind == Node::Kind::null) return value.reset();
            read(node, value ? *value : value.emplace());
          },
          [write = type.write](const std::optional<T>& value) {
            return value ? write(*value) : Json();
          },
          make_union_schema(type.schema, {{"type", "null"}})};
}

/// `auto` maps to std::nullopt. A dotted key modifies a copy of `initial`.
template <typename T>
Type<std::optional<T>> allow_auto(const Type<T>& type,
                                  const std::type_identity_t<T>& initial = {}) {
  return {[read = type.read, initial](const Node& node, std::optional<T>& value) {
            if (node.is_scalar() && normalise_name(node.text) == "auto") return value.reset();
            read(node, value ? *value : value.emplace(initial));
          },
          [write = type.write](const std::optional<T>& value) {
            return value ? write(*value) : Json("auto");
          },
          make_union_schema(type.schema, make_enum_schema({"auto"}))};
}

/// Calls `validate(node, value)` after each read. It may also fill in dependent defaults.
template <typename T, typename Validator>
Type<T> add_validator(Type<T> type, Validator validate) {
  type.read = [read = std::move(type.read), validate = std::move(validate)](const Node& node,
                                                                            T& value) {
    read(node, value);
    validate(node, value);
  };
  return type;
}

/// One key of a map that is read into a Record.
template <typename Record>
struct Option {
  /// `member` belongs to Record or to a base of it.
  template <typename Owner, typename T>
  Option(std::string name, T Owner::* member, const Type<T>& value, std::string help,
         Presence key_presence = Presence::optional)
      : key(std::move(name)),
        description(std::move(help)),
        presence(key_presence),
        type{[member, read = value.read](const Node& node, Record& record) {
               read(node, record.*member);
             },
             [member, write = value.write](const Record& record) { return write(record.*member); },
             value.schema} {}

  std::string key;
  std::string description;
  Presence presence;
  Type<Record> type;
};

/// A map with these keys and no others.
template <typename Record>
Type<Record> make_record_type(std::vector<Option<Record>> options) {
  Json schema = make_map_schema();
  for (const Option<Record>& option : options) {
    add_key(schema, option.key, option.type.schema, option.description,
            option.presence == required ? Json() : option.type.write(Record{}), option.presence);
  }
  // Shared, because each enclosing type copies this one.
  const auto table = std::make_shared<const std::vector<Option<Record>>>(std::move(options));
  return {[table, keys = std::make_shared<const Json>(schema)](const Node& node, Record& value) {
            check_keys(node, *keys);
            for (const Option<Record>& option : *table) {
              if (const Node* child = node.find(option.key)) option.type.read(*child, value);
            }
          },
          [table](const Record& value) {
            Json map = Json::object();
            for (const Option<Record>& option : *table) {
              Json serialised = option.type.write(value);
              if (!serialised.is_null()) map[option.key] = std::move(serialised);
            }
            return map;
          },
          schema};
}

}  // namespace policyfit::yaml
