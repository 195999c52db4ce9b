#pragma once

#include <optional>
#include <string>

#include <nlohmann/json.hpp>

namespace policyfit {

/// JSON that preserves the insertion order of keys.
using Json = nlohmann::ordered_json;

/// Serialises `json`; invalid UTF-8 bytes become U+FFFD.
inline std::string dump_json(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace policyfit

/// An empty optional is null.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(policyfit::Json& json, const std::optional<T>& value) {
    json = value ? policyfit::Json(*value) : policyfit::Json();
  }
  static void from_json(const policyfit::Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.get<T>());
  }
};
