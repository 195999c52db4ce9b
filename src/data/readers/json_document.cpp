// Reads JSON whose lists are indexed by step: one document, or one episode per line.
#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/readers/arrays.hpp"
#include "data/readers/json_lines.hpp"
#include "data/readers/line_reader.hpp"
#include "data/readers/readers.hpp"
#include "data/readers/row_layout.hpp"

namespace policyfit {
namespace {

/// The values under one key path. The lists on that path are its axes.
struct JsonLeaf {
  std::string name;
  std::vector<std::size_t> shape{};
  std::vector<double> values{};
  std::map<std::size_t, std::string> text_cells{};  ///< Keyed by index into `values`.
  bool has_mixed_depth = false;

  void set_last_cell(auto number) { values.back() = static_cast<double>(number); }
  void set_last_cell(const std::string& text) {
    const std::optional<double> number = NumberReader().read_number(trim_whitespace(text));
    values.back() = number.value_or(missing_value);
    if (!number) text_cells.emplace(values.size() - 1, trim_whitespace(text));
  }

  bool has_multiple_rows() const { return !shape.empty() && shape[0] > 1; }
  bool is_rectangular() const {
    const double cell_count =
        std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<double>());
    return !has_mixed_depth && cell_count == static_cast<double>(values.size());
  }
};

/// An object with integer keys, which is how pandas writes a column, is treated as a list.
class LeafCollector final : public JsonHandler {
 public:
  std::vector<JsonLeaf> leaves;
  std::optional<std::size_t> error_position;  ///< The 1-based offset of a syntax error.

  bool null() override { return add_value(missing_value); }
  bool parse_error(std::size_t position, const std::string&,
                   const nlohmann::json::exception&) override {
    error_position = position;
    return false;
  }

  bool set_key(std::string_view name) override {
    NestingLevel& level = levels_.back();
    if (level.element_count == 0)
      level.is_list = !name.empty() && name.find_first_not_of("0123456789") == name.npos;
    if (level.is_list) return true;
    name_.resize(level.prefix_length);
    name_.append(name_.empty() ? "" : ".").append(name);
    return name_.size() <= max_key_bytes;
  }

  bool open_container(JsonContainer container) override {
    if (!levels_.empty()) ++levels_.back().element_count;
    levels_.push_back({container == JsonContainer::list, name_.size(), leaves.size()});
    return levels_.size() <= max_nesting;
  }

  bool close_container() override {
    const NestingLevel level = levels_.back();
    name_.resize(level.prefix_length);
    levels_.pop_back();
    if (!level.is_list || std::ranges::any_of(levels_, &NestingLevel::is_list)) return true;
    return std::ranges::all_of(leaves | std::views::drop(level.first_leaf), [&](JsonLeaf& leaf) {
      if (leaf.shape.size() != 1) return true;
      leaf.shape[0] = level.element_count;
      return pad_leaf(leaf, level.element_count);
    });
  }

  bool add_value(JsonValue value) override {
    if (levels_.empty()) return false;
    ++levels_.back().element_count;
    const auto [entry, is_new] = leaf_indices_.try_emplace(name_, leaves.size());
    if (is_new) leaves.push_back({name_});
    JsonLeaf& leaf = leaves[entry->second];
    const auto axis_count =
        static_cast<std::size_t>(std::ranges::count_if(levels_, &NestingLevel::is_list));
    leaf.has_mixed_depth |= !is_new && axis_count != leaf.shape.size();
    leaf.shape.resize(axis_count);
    for (std::size_t axis = 0; const NestingLevel& level : levels_) {
      if (!level.is_list) continue;
      leaf.shape[axis] = std::max(leaf.shape[axis], level.element_count);
      ++axis;
    }
    const std::size_t size = std::max(leaf.values.size() + 1, axis_count == 1 ? leaf.shape[0] : 0);
    if (!pad_leaf(leaf, size) || leaves.size() > max_columns) return false;
    std::visit([&](const auto& cell) { leaf.set_last_cell(cell); }, value);
    return true;
  }

 private:
  struct NestingLevel {
    bool is_list;
    std::size_t prefix_length;
    std::size_t first_leaf;
    std::size_t element_count = 0;
  };

  /// Pads `leaf` to `size` with missing values, since some records of a list may lack its key.
  bool pad_leaf(JsonLeaf& leaf, std::size_t size) {
    if (size <= leaf.values.size()) return true;
    value_count_ += size - leaf.values.size();
    if (value_count_ > max_values) return false;
    leaf.values.resize(size, missing_value);
    return true;
  }

  std::vector<NestingLevel> levels_;
  std::string name_;
  std::unordered_map<std::string, std::size_t> leaf_indices_;
  std::size_t value_count_ = 0;
};

/// Returns nullopt unless `text` is one complete object or list.
std::optional<std::vector<JsonLeaf>> parse_leaves(std::string_view text) {
  LeafCollector collector;
  if (text.find('\0') != text.npos || !parse_json(text, collector)) return {};
  return std::move(collector.leaves);
}

/// If the file is formatted as one document rather than JSON Lines, reports its syntax error.
void check_syntax(const Path& path) {
  const std::string text = read_file(path);
  const std::string_view content = trim_whitespace(text);
  if (!content.starts_with('[') && trim_whitespace(content.substr(0, content.find('\n'))) != "{")
    return;
  LeafCollector collector;
  if (parse_json(text, collector) || !collector.error_position) return;
  const std::string strict_text = to_strict_json(text);
  if (*collector.error_position > strict_text.size())
    throw InputError("{} ends inside a JSON list or object; it may be truncated", path.string());
  const std::string_view prefix =
      std::string_view(strict_text).substr(0, *collector.error_position - 1);
  throw InputError(
      "{}, line {}: invalid JSON at character {}; check for a comment, or an extra or missing "
      "comma",
      path.string(), 1 + std::ranges::count(prefix, '\n'), prefix.size() - prefix.rfind('\n'));
}

void add_leaf_arrays(std::vector<JsonLeaf> leaves, const std::string& prefix,
                     ArrayCollection& arrays) {
  for (JsonLeaf& leaf : leaves) {
    const std::string name = prefix + leaf.name;
    if (leaf.shape.empty()) {
      arrays.exclude_array(name, "no step axis");
    } else if (!leaf.text_cells.empty() && leaf.shape.size() > 1) {
      arrays.exclude_array(name);
    } else if (!leaf.is_rectangular()) {
      arrays.exclude_array(name, "lists of different lengths; save one episode per line");
    } else {
      const auto block = std::make_shared<const ValueBlock>(std::move(leaf.values));
      arrays.numeric.push_back({.name = name,
                                .shape = std::move(leaf.shape),
                                .for_each_block = [block](const auto& visit) { visit(*block); },
                                .text_cells = std::move(leaf.text_cells)});
    }
  }
}

/// Calls `visit(line, line_number)` until it returns false. There is no line length limit.
void for_each_nonblank_line(const Path& path, const auto& visit) {
  std::ifstream stream = open_file(path);
  std::string line;
  for (std::size_t number = 1; std::getline(stream, line); ++number) {
    if (!trim_whitespace(line).empty() && !visit(line, number)) return;
  }
}

Table read_episodes(const Path& path, const ChooseColumns& choose) {
  ArrayCollection arrays;
  for_each_nonblank_line(path, [&](const std::string& line, std::size_t number) {
    auto leaves = parse_leaves(line);
    if (!leaves) {
      throw InputError(
          "{}, line {}: the episode is not one complete JSON object; fix or delete the line",
          path.string(), number);
    }
    add_leaf_arrays(std::move(*leaves), fmt::format("episode_{}/", number), arrays);
    return true;
  });
  return tabulate(path, std::move(arrays), RowKind::steps, choose);
}

Table read_document(const Path& path, std::vector<JsonLeaf> leaves, std::optional<RowKind> row_kind,
                    const ChooseColumns& choose) {
  // `rows: episodes` on a document without an episode axis means that it is a single episode.
  const auto has_episode_axis = [](const JsonLeaf& leaf) { return leaf.shape.size() > 2; };
  if (row_kind == RowKind::episodes && std::ranges::none_of(leaves, has_episode_axis))
    row_kind = RowKind::steps;
  ArrayCollection arrays;
  add_leaf_arrays(std::move(leaves), "", arrays);
  return tabulate(path, std::move(arrays), row_kind, choose);
}

}  // namespace

Table read_json(const Path& path, const ReadOptions& options, const ChooseColumns& choose) {
  constexpr std::size_t sample_size = 8;
  std::vector<std::vector<JsonLeaf>> records;
  bool has_invalid_line = false, starts_list = false;
  for_each_nonblank_line(path, [&](const std::string& line, std::size_t /*number*/) {
    auto leaves = parse_leaves(line);
    if (records.empty()) starts_list = line.find('[') < line.find('{');
    has_invalid_line = !leaves;
    if (leaves) records.push_back(std::move(*leaves));
    return !has_invalid_line && records.size() < sample_size;
  });
  if (records.empty()) {
    if (auto leaves = parse_leaves(read_file(path)))
      return read_document(path, std::move(*leaves), options.rows, choose);
    check_syntax(path);
  }

  if (records.size() == 1 && !has_invalid_line &&
      (starts_list || std::ranges::any_of(records[0], &JsonLeaf::has_multiple_rows))) {
    try {
      return read_document(path, std::move(records[0]), options.rows, choose);
    } catch (const InputError& document_error) {
      // The record may be a single step, such as one observation for `predict`.
      try {
        return read_json_records(path, {path}, {}, choose);
      } catch (const InputError&) {
        throw document_error;
      }
    }
  }

  std::map<std::string, RowShape> by_name;
  for (const JsonLeaf& leaf : records | std::views::join)
    by_name.try_emplace(leaf.name, leaf.name).first->second.merge_shape(leaf.shape);
  const auto row_shapes = by_name | std::views::values;
  const RowLayout row_layout =
      infer_row_layout(std::vector(row_shapes.begin(), row_shapes.end()), options.rows);
  if (row_layout.kind == RowKind::episodes) return read_episodes(path, choose);
  return read_json_records(path, {path}, {}, row_layout.add_ambiguity_check(choose));
}

}  // namespace policyfit
