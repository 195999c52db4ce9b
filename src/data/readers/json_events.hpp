#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>
#include <simdjson.h>

namespace policyfit {

enum class JsonContainer { object, list };

/// Outside strings, replaces NaN by null and quotes Infinity and -Infinity.
std::string to_strict_json(std::string_view text);

/// Sends a parsed `value` to an nlohmann SAX `handler`, until a callback returns false. Keys are
/// passed as string views.
template <typename SaxHandler>
bool replay_json(simdjson::dom::element value, SaxHandler& handler) {
  using enum simdjson::dom::element_type;
  switch (value.type()) {
    case OBJECT:
      if (!handler.start_object(0)) return false;
      for (const auto [name, member] : simdjson::dom::object(value)) {
        if (!handler.key(name) || !replay_json(member, handler)) return false;
      }
      return handler.end_object();
    case ARRAY:
      if (!handler.start_array(0)) return false;
      for (const simdjson::dom::element element : simdjson::dom::array(value)) {
        if (!replay_json(element, handler)) return false;
      }
      return handler.end_array();
    case DOUBLE:
      return handler.number_float(value.get_double().value_unsafe(), {});
    case INT64:
    case UINT64:
      return value.is_uint64() ? handler.number_unsigned(value.get_uint64().value_unsafe())
                               : handler.number_integer(value.get_int64().value_unsafe());
    case STRING: {
      std::string text(value.get_string().value_unsafe());
      return handler.string(text);
    }
    case BOOL:
      return handler.boolean(value.get_bool().value_unsafe());
    default:
      return handler.null();
  }
}

/// Parses `text` into a SAX `handler` and returns whether it succeeded. Accepts Python's NaN and
/// Infinity. Error positions refer to `to_strict_json(text)`.
template <typename SaxHandler>
bool parse_json(std::string_view text, SaxHandler& handler) {
  // A parser retains its buffers, so reuse one only for short texts.
  thread_local simdjson::dom::parser cached_parser;
  simdjson::dom::parser local_parser;
  simdjson::dom::parser& parser = text.size() < 1'000'000 ? cached_parser : local_parser;
  simdjson::dom::element root;
  const auto try_parse = [&](std::string_view json) {
    return parser.parse(json.data(), json.size()).get(root) == simdjson::SUCCESS;
  };
  if (try_parse(text)) return replay_json(root, handler);
  const std::string strict_text = to_strict_json(text);
  if (try_parse(strict_text)) return replay_json(root, handler);
  // Fall back to nlohmann: simdjson reports neither an error's position nor the events before it,
  // and rejects integers over 64 bits.
  return nlohmann::json::sax_parse(strict_text, &handler);
}

}  // namespace policyfit
