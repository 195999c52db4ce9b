#pragma once

#include <string>
#include <string_view>

#include "scenario/node.hpp"

namespace policyfit::yaml {

/// Common in text pasted from web pages and PDFs; YAML does not treat it as white space.
constexpr std::string_view no_break_space = "\u00a0";
constexpr std::string_view no_break_space_hint =
    "the text contains no-break spaces (U+00A0); replace them with plain spaces";

/// Parses one YAML document whose root has the dotted path `key`. Throws InputError for invalid
/// syntax, duplicate keys, and excessive size or depth.
Node parse_document(const std::string& text, Origin origin, const std::string& key = "");

/// Parses a file whose root must be a map.
Node parse_file(const Path& path);

/// Serialises `json` as YAML that round-trips.
std::string format_yaml(const Json& json);

}  // namespace policyfit::yaml
