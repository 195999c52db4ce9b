#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/json.hpp"

// A type is serialised as a JSON object by an overload of `list_json_fields(T&)`, which states each
// key once for both directions. A key that the input lacks leaves its member at the default.

namespace policyfit {

struct JsonField {
  template <typename T>
  JsonField(std::string name, T& member)
      : JsonField(
            std::move(name), [&] { return Json(member); },
            [&](const Json& json) { json.get_to(member); }) {}
  JsonField(std::string name, std::function<Json()> writer, std::function<void(const Json&)> reader)
      : key(std::move(name)), write(std::move(writer)), read(std::move(reader)) {}

  std::string key;
  std::function<Json()> write;
  std::function<void(const Json&)> read;
};
using JsonFields = std::vector<JsonField>;

inline JsonFields operator+(JsonFields first, const JsonFields& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Does not modify `value`, although `list_json_fields` takes a mutable reference.
template <typename T>
Json write_json_fields(const T& value) {
  Json json;
  for (const JsonField& field : list_json_fields(const_cast<T&>(value)))
    json[field.key] = field.write();
  return json;
}

template <typename T>
void read_json_fields(const Json& json, T& value) {
  const auto& object = json.get_ref<const Json::object_t&>();
  for (const JsonField& field : list_json_fields(value)) {
    if (const auto found = object.find(field.key); found != object.end()) field.read(found->second);
  }
}

template <typename T>
concept HasJsonFields = requires(T& value) { list_json_fields(value); };

void to_json(Json& json, const HasJsonFields auto& value) { json = write_json_fields(value); }
void from_json(const Json& json, HasJsonFields auto& value) { read_json_fields(json, value); }

}  // namespace policyfit
