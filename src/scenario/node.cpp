#include "scenario/node.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ranges>

#include <fast_float/fast_float.h>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace policyfit::yaml {
namespace {

template <typename T>
std::optional<T> parse_token(std::string_view text) {
  T value{};
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

const Node* Node::find(std::string_view path) const {
  if (!is_map()) return nullptr;
  const std::size_t dot = path.find('.');
  const auto child = std::ranges::find(children, path.substr(0, dot), &Node::name);
  if (child == children.end() || child->is_removed()) return nullptr;
  return dot == std::string_view::npos ? &*child : child->find(path.substr(dot + 1));
}

const Node& Node::find_error_node(std::initializer_list<std::string_view> paths) const {
  const Node* first = nullptr;
  for (const std::string_view path : paths) {
    const Node* node = find(path);
    if (node != nullptr && node->origin->command_line) return *node;
    if (first == nullptr) first = node;
  }
  return first != nullptr ? *first : *this;
}

Node Node::make_scalar(std::string value) const {
  return {.kind = Kind::scalar,
          .text = std::move(value),
          .name = name,
          .key = key,
          .origin = origin,
          .line = line};
}

std::optional<double> Node::parse_number() const {
  if (!is_scalar()) return std::nullopt;
  constexpr std::string_view unicode_minus = "−";
  std::string digits(trim_whitespace(text));
  std::erase(digits, '_');
  if (digits.starts_with(unicode_minus)) digits.replace(0, unicode_minus.size(), "-");
  if (digits.starts_with('+')) digits.erase(0, 1);
  const auto value = parse_token<double>(digits);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::size_t Node::parse_list_index(std::size_t size) const {
  const auto index = parse_token<std::size_t>(name);
  if (size == 0) throw_error("cannot index an empty list; set the whole list");
  if (!index || *index < 1 || *index > size) {
    throw_error("expected a list index from 1 to {}, found {:?}", size, name);
  }
  return *index - 1;
}

std::string Node::format_value() const {
  if (is_list()) return "a list";
  if (is_map()) return "a map";
  if (!is_scalar()) return "no value";
  const std::string_view prefix = truncate_utf8(text, 60);
  return fmt::format("{:?}{}", prefix, prefix.size() < text.size() ? "…" : "");
}

void Node::throw_input_error(const std::string& message) const {
  const bool in_file = line > 0 && !origin->command_line;
  throw InputError("{}{}: {}{}{}", origin->name, in_file ? fmt::format(":{}", line) : "", key,
                   key.empty() ? "" : ": ", message);
}

Node nest_value(const std::vector<std::string>& path, Node value) {
  for (const std::string& name : std::views::reverse(path)) {
    Node map{.kind = Node::Kind::map, .origin = value.origin, .line = value.line, .implicit = true};
    if (value.key.ends_with("." + name)) {
      map.key = value.key.substr(0, value.key.size() - name.size() - 1);
    }
    value.name = name;
    map.children.push_back(std::move(value));
    value = std::move(map);
  }
  return value;
}

void apply_overlay(Node& base, const Node& overlay, MergeMode mode) {
  if (overlay.implicit && base.is_list()) {
    for (const Node& entry : overlay.children) {
      apply_overlay(base.children[entry.parse_list_index(base.children.size())], entry, mode);
    }
    std::erase_if(base.children, [](const Node& entry) { return entry.is_removed(); });
    base.origin = overlay.origin;
    base.line = overlay.line;
  } else if (overlay.is_map() && base.is_map() && (overlay.implicit || mode == MergeMode::merge)) {
    for (const Node& entry : overlay.children) {
      const auto existing = std::ranges::find(base.children, entry.name, &Node::name);
      if (existing == base.children.end()) {
        base.children.push_back(entry);
      } else {
        apply_overlay(*existing, entry, mode);
      }
    }
  } else {
    base = overlay;
  }
}

Json convert_to_json(const Node& node) {
  if (node.is_scalar()) {
    if (node.quoted) return node.text;
    if (node.text == "true" || node.text == "false") return node.text == "true";
    if (const auto integer = parse_token<std::int64_t>(node.text)) return *integer;
    if (const auto integer = parse_token<std::uint64_t>(node.text)) return *integer;
    if (const auto number = parse_token<double>(node.text); number && std::isfinite(*number)) {
      return *number;
    }
    return node.text;
  }
  Json json = node.is_map() ? Json::object() : node.is_list() ? Json::array() : Json();
  for (const Node& child : node.children) {
    (node.is_map() ? json[child.name] : json.emplace_back()) = convert_to_json(child);
  }
  return json;
}

}  // namespace policyfit::yaml
