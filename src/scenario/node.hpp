#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "core/files.hpp"
#include "core/json.hpp"

namespace policyfit::yaml {

/// The file or command-line argument that defines a value.
struct Origin {
  std::string name;
  Path directory;  ///< Absolute base directory for relative paths.
  bool command_line = false;
};

/// A YAML value with its source location, which is preserved when trees are merged.
struct Node {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string text;            ///< Scalars only.
  std::vector<Node> children;  ///< List or map entries, in source order.
  std::string name;            ///< The key in the parent map.
  std::string key;             ///< The dotted path from the root, for error messages.
  std::shared_ptr<const Origin> origin;
  int line = 0;
  bool quoted = false;
  bool implicit = false;  ///< A map generated for one segment of a dotted key.

  bool is_scalar() const { return kind == Kind::scalar; }
  bool is_list() const { return kind == Kind::list; }
  bool is_map() const { return kind == Kind::map; }
  /// True for `--set KEY=null`, which removes KEY.
  bool is_removed() const { return kind == Kind::null && origin->command_line; }

  /// The descendant at a dotted path of map keys, or nullptr.
  const Node* find(std::string_view path) const;
  Node* find(std::string_view path) { return const_cast<Node*>(std::as_const(*this).find(path)); }

  /// The location for an error that involves several keys: the first of `paths` set by --set, else
  /// the first that exists, else this node.
  const Node& find_error_node(std::initializer_list<std::string_view> paths) const;

  /// A scalar with this node's name and source location.
  Node make_scalar(std::string value) const;

  /// Empty unless this is a scalar that holds a finite number.
  std::optional<double> parse_number() const;

  /// Converts `name`, a 1-based index into a list of `size` entries, to a 0-based index.
  std::size_t parse_list_index(std::size_t size) const;

  /// The value for an error message: "abc", a list, a map.
  std::string format_value() const;

  /// Throws InputError as "file:line: key: problem".
  template <typename... Args>
  [[noreturn]] void throw_error(fmt::format_string<Args...> message, Args&&... args) const {
    throw_input_error(fmt::vformat(message, fmt::make_format_args(args...)));
  }

  /// Throws at the node that `find_error_node(paths)` returns.
  template <typename... Args>
  [[noreturn]] void throw_error_at(std::initializer_list<std::string_view> paths,
                                   fmt::format_string<Args...> message, Args&&... args) const {
    find_error_node(paths).throw_input_error(fmt::vformat(message, fmt::make_format_args(args...)));
  }

 private:
  [[noreturn]] void throw_input_error(const std::string& message) const;
};

/// Wraps `value` in one implicit map per segment of `path`: {a: {b: value}}.
Node nest_value(const std::vector<std::string>& path, Node value);

/// How an explicit map in an overlay combines with the base map.
enum class MergeMode { replace, merge };

/// Applies `overlay` to `base`. Implicit maps address map entries by key and list entries by index.
void apply_overlay(Node& base, const Node& overlay, MergeMode mode);

/// Unquoted numbers and booleans become JSON numbers and booleans.
Json convert_to_json(const Node& node);

}  // namespace policyfit::yaml
