#include "scenario/yaml.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace policyfit::yaml {
namespace {

constexpr std::size_t max_file_bytes = 1 << 20;
constexpr std::size_t max_tree_bytes = 32 << 20;  ///< After alias expansion.
constexpr std::size_t max_depth = 32;
constexpr std::size_t max_keys = 2000;  ///< In one map.

constexpr std::string_view backslash_hint =
    "inside double quotes a backslash starts an escape; write paths with /, or use single quotes";

std::size_t count_bytes(const Node& node) {
  std::size_t bytes = sizeof(Node) + node.text.size() + node.name.size() + node.key.size();
  for (const Node& child : node.children) bytes += count_bytes(child);
  return bytes;
}

void check_characters(const Node& scalar) {
  if (std::ranges::any_of(scalar.text, [](unsigned char character) {
        return (character < ' ' && std::isspace(character) == 0) || character == '\v' ||
               character == '\f';
      })) {
    scalar.throw_error("{} contains a control character; {}", scalar.format_value(),
                       backslash_hint);
  }
  try {
    std::ignore = Json(scalar.text).dump();
  } catch (const Json::type_error&) {
    scalar.throw_error("{} is not UTF-8; save the file with the encoding UTF-8",
                       scalar.format_value());
  }
}

/// Builds the tree from the parser's events, so that parsing stops as soon as a limit is exceeded.
class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(Origin origin, std::string key)
      : origin_(std::make_shared<const Origin>(std::move(origin))), root_key_(std::move(key)) {}

  Node take_root() { return root_ ? std::move(*root_) : make_next_node(Node::Kind::null, {}); }

  /// A source location for an error that concerns no key.
  Node make_location(const YAML::Mark& mark) const {
    return {.origin = origin_, .line = mark.line + 1};
  }

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add_node(make_next_node(Node::Kind::null, mark), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Node location = make_next_node(Node::Kind::null, mark);
    if (!anchors_.contains(anchor))
      location.throw_error("recursive alias: it is inside its own anchor");
    track_allocation(location, count_bytes(anchors_.at(anchor)));
    add_node(anchors_.at(anchor), YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = make_next_node(Node::Kind::scalar, mark, tag);
    node.text = value;
    node.quoted = tag == "!" || tag.ends_with(":str");
    check_characters(node);
    add_node(std::move(node), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_container(make_next_node(Node::Kind::list, mark, tag), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_container(make_next_node(Node::Kind::map, mark, tag), anchor);
  }
  void OnSequenceEnd() override { close_container(); }
  void OnMapEnd() override { close_container(); }

 private:
  struct Container {
    Node node;
    YAML::anchor_t anchor;
    std::optional<Node> pending_key;
    std::map<std::string, int> key_lines;
  };

  static std::string join_path(const std::string& key, const std::string& name) {
    return key.empty() ? name : key + "." + name;
  }

  /// An empty node with the next value's path and line. A map value uses the line of its key.
  Node make_next_node(Node::Kind kind, const YAML::Mark& mark, const std::string& tag = "?") {
    Node node{.kind = kind, .key = root_key_, .origin = origin_, .line = mark.line + 1};
    if (!stack_.empty()) {
      const Container& parent = stack_.back();
      node.key = parent.node.key;
      if (parent.node.is_list()) {
        node.key = join_path(node.key, std::to_string(parent.node.children.size() + 1));
      } else if (parent.pending_key) {
        node.key = join_path(node.key, parent.pending_key->text);
        node.line = parent.pending_key->line;
      }
    }
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      node.throw_error("unsupported tag {:?}; put text that starts with ! in quotes", tag);
    }
    track_allocation(node, count_bytes(node));
    return node;
  }

  void track_allocation(const Node& location, std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > max_tree_bytes) {
      location.throw_error("the document exceeds {} MB after alias expansion; use fewer values",
                           max_tree_bytes >> 20);
    }
  }

  void open_container(Node node, YAML::anchor_t anchor) {
    if (stack_.size() == max_depth) {
      node.key.clear();
      node.throw_error("nesting depth exceeds {}; check the brackets and indentation", max_depth);
    }
    stack_.push_back({std::move(node), anchor});
  }

  void close_container() {
    Container container = std::move(stack_.back());
    stack_.pop_back();
    if (const Node* merge_key = container.node.find("<<")) {
      const Node merged = *merge_key;
      std::erase_if(container.node.children, [](const Node& entry) { return entry.name == "<<"; });
      for (const Node& map : merged.is_list() ? merged.children : std::vector{merged}) {
        if (!map.is_map())
          map.throw_error("<< expects an alias of a map, found {}", map.format_value());
        for (const Node& entry : map.children) {
          if (container.key_lines.emplace(entry.name, entry.line).second) {
            container.node.children.push_back(entry);
          }
        }
      }
    }
    if (container.key_lines.size() > max_keys) {
      container.node.throw_error("the map has {} keys, over the limit of {}; use fewer",
                                 container.key_lines.size(), max_keys);
    }
    add_node(std::move(container.node), container.anchor);
  }

  void add_node(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      track_allocation(node, count_bytes(node));
      anchors_[anchor] = node;
    }
    if (stack_.empty()) {
      if (!root_ || root_->kind == Node::Kind::null) {
        root_ = std::move(node);
      } else if (node.kind != Node::Kind::null) {
        node.throw_error("a second document starts here; check the indentation, or remove the ---");
      }
      return;
    }
    Container& parent = stack_.back();
    if (parent.node.is_map() && !parent.pending_key) {
      if (!node.is_scalar()) node.throw_error("expected a key, found {}", node.format_value());
      if (const auto [first, is_new] = parent.key_lines.emplace(node.text, node.line); !is_new) {
        node.key = join_path(node.key, node.text);
        node.throw_error("duplicate key, first given on line {}; keep one", first->second);
      }
      parent.pending_key = std::move(node);
      return;
    }
    if (parent.pending_key) node.name = std::exchange(parent.pending_key, std::nullopt)->text;
    parent.node.children.push_back(std::move(node));
  }

  std::shared_ptr<const Origin> origin_;
  std::string root_key_;
  std::optional<Node> root_;
  std::vector<Container> stack_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t bytes_ = 0;
};

std::string_view get_syntax_hint(const YAML::Exception& error, std::string_view text) {
  const std::string_view message = error.msg;
  std::string_view line = text;
  for (int skipped = 0; skipped < error.mark.line; ++skipped)
    line.remove_prefix(line.find('\n') + 1);
  line = line.substr(0, line.find('\n'));
  const auto message_contains = [&](std::string_view word) {
    return message.find(word) != message.npos;
  };
  if (message_contains("escape") || message_contains("hex") || message_contains("unicode"))
    return backslash_hint;
  if (message_contains("anchor") || message_contains("alias"))
    return "put text that starts with * or & in quotes";
  if (message_contains("in scalar")) return "close the quotes";
  if (text.find(no_break_space) != text.npos) return no_break_space_hint;
  if (text.find("```") != text.npos) return "remove the ``` lines around the text";
  if (const std::size_t outer = line.find('['); outer != line.npos) {
    if (line.find('?', outer) != line.npos)
      return R"(within [ ], put a pattern with ? in quotes, as in ["beam_?"])";
    const std::size_t inner = line.find('[', outer + 1);
    if (inner != line.npos && std::isalnum(static_cast<unsigned char>(line[inner - 1])) != 0) {
      return R"(within [ ], put a name with brackets in quotes, as in ["obs[0]"])";
    }
  }
  if (message_contains("flow"))
    return "check that each [ and { is closed, with commas between the entries";
  if (text.find("\n\t") != text.npos) return "indent with spaces, not tabs";
  return "check the indentation, and put text that contains a colon in quotes";
}

/// Works around yaml-cpp 0.8, which accepts an unclosed quote before trailing white space and does
/// not end a comment at a lone carriage return. UTF-16, which it decodes itself, is unchanged.
std::string normalise_input(std::string text) {
  if (text.find('\0') != std::string::npos) return text;
  text.resize(text.find_last_not_of(" \t\r\n") + 1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

/// Whether `text` parses as a string without quotes.
bool is_plain_scalar(const std::string& text) {
  constexpr std::string_view booleans[] = {"true", "false", "yes", "no", "on", "off"};
  return !text.empty() &&
         (std::isalpha(static_cast<unsigned char>(text[0])) != 0 || text[0] == '/') &&
         std::ranges::count(booleans, to_lower_case(text)) == 0 &&
         std::ranges::all_of(text, [](unsigned char character) {
           return std::isalnum(character) != 0 || std::strchr(" _-./", character) != nullptr;
         });
}

/// YAML 1.1, which PyYAML follows, requires a decimal point before an exponent.
std::string format_number(double number) {
  std::string text = fmt::format("{}", number);
  const std::size_t exponent = text.find('e');
  if (exponent != text.npos && text.find('.') == text.npos) text.insert(exponent, ".0");
  return text;
}

void emit_text(YAML::Emitter& out, const std::string& text) {
  if (!is_plain_scalar(text)) out << YAML::DoubleQuoted;
  out << text;
}

void emit_json(YAML::Emitter& out, const Json& json) {
  if (json.is_string()) return emit_text(out, json.get<std::string>());
  if (json.is_null()) {
    out << YAML::Null;
  } else if (json.is_primitive()) {
    out << (json.is_number_float() ? format_number(json.get<double>()) : json.dump());
  } else {
    const auto is_flat = [](const Json& entry) {
      return entry.is_primitive() || (entry.is_array() && (entry.empty() || entry[0].is_number()));
    };
    if (std::all_of(json.begin(), json.end(), is_flat)) out << YAML::Flow;
    out << (json.is_object() ? YAML::BeginMap : YAML::BeginSeq);
    for (const auto& [key, value] : json.items()) {
      if (json.is_object()) emit_text(out, key);
      emit_json(out, value);
    }
    out << (json.is_object() ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

Node parse_document(const std::string& text, Origin origin, const std::string& key) {
  TreeBuilder builder(std::move(origin), key);
  std::istringstream stream(normalise_input(text));
  try {
    YAML::Parser parser(stream);
    // After a stray comma, yaml-cpp yields empty documents indefinitely.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == 3) throw YAML::ParserException(YAML::Mark::null_mark(), "stray , or ---");
    }
  } catch (const YAML::Exception& error) {
    builder.make_location(error.mark)
        .throw_error("not valid YAML, {:?}; {}", error.msg, get_syntax_hint(error, text));
  }
  return builder.take_root();
}

Node parse_file(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("cannot read {}: {}", path.string(), std::strerror(errno));
  std::string text(max_file_bytes + 1, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  constexpr std::string_view data_file_hint = "for a data file, `policyfit init` writes a scenario";
  if (text.size() > max_file_bytes) {
    throw InputError("{} is over {} MB, too large for a scenario or config; {}", path.string(),
                     max_file_bytes >> 20, data_file_hint);
  }
  // A pipe has no parent directory.
  const Path directory = is_regular_file(path) ? canonical(absolute(path).parent_path())
                                               : std::filesystem::current_path();
  Node root = parse_document(text, {.name = path.string(), .directory = directory});
  if (root.kind == Node::Kind::null) {
    throw InputError("{} is empty; `policyfit list` lists example scenarios", path.string());
  }
  if (!root.is_map())
    root.throw_error("expected lines of `key: value`, found {}; {}", root.format_value(),
                     data_file_hint);
  return root;
}

std::string format_yaml(const Json& json) {
  YAML::Emitter out;
  emit_json(out, json);
  return std::string(out.c_str()) + "\n";
}

}  // namespace policyfit::yaml
