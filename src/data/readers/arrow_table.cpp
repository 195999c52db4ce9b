// Flattens the fields of a Parquet or Arrow file with one step per row into table columns.
#include <algorithm>

#include <arrow/type.h>
#include <parquet/exception.h>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/readers/arrow_file.hpp"
#include "data/readers/line_reader.hpp"
#include "data/readers/readers.hpp"

namespace policyfit {
namespace {

using parquet::ParquetException;

/// How a value of one Arrow type maps to table columns.
struct FieldLayout {
  enum class Kind { scalar, list, structure, excluded };

  std::string name;
  Kind kind = Kind::scalar;
  std::vector<FieldLayout> children;  ///< A list's element, or a struct's fields.
  std::size_t list_length = 0;        ///< The maximum among the measured rows.
  std::size_t width = 1;

  FieldLayout(const arrow::Field& source, int depth) : name(source.name()) {
    const arrow::DataType& type = unwrap_extension(*source.type());
    if (type.id() == arrow::Type::STRUCT) kind = Kind::structure;
    if (is_list(type)) kind = Kind::list;
    if (depth > max_nesting || (kind == Kind::scalar && !is_scalar(type))) {
      kind = Kind::excluded;
    } else {
      for (const auto& child : type.fields()) children.emplace_back(*child, depth + 1);
    }
    update_width();
  }

  void update_width() {
    width = kind == Kind::scalar ? 1 : 0;
    for (const FieldLayout& child : children)
      width += child.width * (kind == Kind::list ? list_length : 1);
    if (kind != Kind::list || width <= max_array_width) return;
    kind = Kind::excluded;
    children.clear();
    width = 0;
  }

  bool has_unmeasured_list() const {
    return (kind == Kind::list && list_length == 0) ||
           std::ranges::any_of(children, &FieldLayout::has_unmeasured_list);
  }

  void append_names(const std::string& path, std::vector<std::string>& names,
                    std::vector<std::string>& excluded_names) const {
    if (width == 0) return excluded_names.push_back(path);
    if (kind == Kind::scalar) return names.push_back(path);
    for (std::size_t i = 0; i < list_length; ++i)
      children[0].append_names(fmt::format("{}[{}]", path, i), names, excluded_names);
    if (kind == Kind::list) return;
    for (const FieldLayout& child : children)
      child.append_names(path + "." + child.name, names, excluded_names);
  }
};

/// Grows the list lengths in `layout` to fit the value at `row`.
void measure_value(FieldLayout& layout, const arrow::Array& wrapped, std::int64_t row) {
  const arrow::Array& array = unwrap_extension(wrapped);
  if (layout.children.empty() || array.IsNull(row)) return;
  if (layout.kind == FieldLayout::Kind::list) {
    const auto [values, offset, count] = get_list_slice(array, row);
    layout.list_length = std::max(layout.list_length, static_cast<std::size_t>(count));
    for (std::int64_t i = 0; i < count; ++i) measure_value(layout.children[0], values, offset + i);
  } else {
    for (int index = 0; FieldLayout& child : layout.children)
      measure_value(child, get_struct_field(array, index++), row);
  }
  layout.update_width();
}

/// Appends the value at `row` to `columns`. Returns false if a list exceeds its length in `layout`.
bool add_value(const FieldLayout& layout, const arrow::Array& wrapped, std::int64_t row,
               std::span<Column> columns) {
  const arrow::Array& array = unwrap_extension(wrapped);
  if (layout.width == 0) return true;
  const auto add_child = [&](const FieldLayout& child, const arrow::Array& values, std::int64_t i) {
    const auto child_columns = columns.first(child.width);
    columns = columns.subspan(child.width);
    return add_value(child, values, i, child_columns);
  };
  if (layout.kind == FieldLayout::Kind::scalar) {
    if (columns[0].is_selected()) add_cell(columns[0], array, row);
    return true;
  }
  if (array.IsValid(row) && layout.kind == FieldLayout::Kind::list) {
    const auto [values, offset, count] = get_list_slice(array, row);
    if (static_cast<std::size_t>(count) > layout.list_length) return false;
    for (std::int64_t index = offset; index < offset + count; ++index) {
      if (!add_child(layout.children[0], values, index)) return false;
    }
  } else if (array.IsValid(row)) {
    for (int index = 0; index < std::ssize(layout.children); ++index) {
      if (!add_child(layout.children[index], get_struct_field(array, index), row)) return false;
    }
  }
  for (Column& column : columns) column.add_missing();
  return true;
}

/// Which rows determine the list lengths.
enum class ListScan { first_rows, all_rows };

/// One per field. `first_rows` scans past the sample until every list has a nonzero length.
std::vector<FieldLayout> measure_fields(const ArrowFile& file, ListScan scan) {
  constexpr std::int64_t sample_size = 64;
  std::vector<FieldLayout> layouts;
  for (int field_index = 0; field_index < file.schema->num_fields(); ++field_index) {
    FieldLayout& layout = layouts.emplace_back(*file.schema->field(field_index), 1);
    if (!layout.has_unmeasured_list()) continue;
    std::int64_t row_count = 0;
    file.for_each_row(field_index, sample_size, [&](const auto& batch, std::int64_t row) {
      measure_value(layout, *batch, row);
      return ++row_count < sample_size || scan == ListScan::all_rows ||
             layout.has_unmeasured_list();
    });
  }
  return layouts;
}

/// Returns false if a list exceeds its length in `layout`.
bool add_field(const ArrowFile& file, int field_index, const FieldLayout& layout,
               std::span<Column> columns) {
  const auto batch_size = static_cast<std::int64_t>(values_per_block / layout.width + 1);
  std::size_t row_count = 0;
  bool fits = true;
  file.for_each_row(field_index, batch_size, [&](const auto& batch, std::int64_t row) {
    fits = add_value(layout, *batch, row, columns);
    return ++row_count <= file.row_count && fits;
  });
  if (!fits || row_count == file.row_count) return fits;
  throw ParquetException("field ", field_index, " does not have ", file.row_count, " rows");
}

void find_episode_starts(const Column& episode_column, Table& table) {
  const std::vector<std::uint32_t>& labels = episode_column.labels;
  for (std::size_t row = 0; row < table.row_count; ++row) {
    if (row == 0 || labels[row] != labels[row - 1]) table.episode_starts.push_back(row);
  }
  if (table.episode_starts.size() <= episode_column.label_by_text.size()) return;
  table.notes.push_back(fmt::format(
      "The episodes of {} are not contiguous; set `episode: episode_index` to join them.",
      table.file));
}

/// Minari stores an episode's final observation in an extra row, whose other fields are 0.
bool ends_in_padding(const ArrowFile& file) {
  for (const char* name : {"observations", "actions", "rewards", "terminations", "truncations"}) {
    if (file.schema->GetFieldIndex(name) < 0) return false;
  }
  if (file.row_count < 2) return false;
  std::error_code ignored_error;
  const Path metadata_path = file.path.parent_path() / "../metadata.json";
  if (file.path.stem() == "part-0" && exists(metadata_path, ignored_error)) return true;
  // Outside a Minari directory, the padding is a single row after the only episode's end flag.
  std::ptrdiff_t flag_count = 0, penultimate_flag_count = 0;
  for (const char* name : {"terminations", "truncations"}) {
    const int field_index = file.schema->GetFieldIndex(name);
    const FieldLayout flag_layout(*file.schema->field(field_index), 1);
    if (flag_layout.kind != FieldLayout::Kind::scalar) return false;
    Column flags{.stores_numbers = true};
    add_field(file, field_index, flag_layout, {&flags, 1});
    flag_count += std::ranges::count(flags.numbers, 1.0);
    if (flags.numbers[file.row_count - 2] == 1) ++penultimate_flag_count;
  }
  return flag_count > 0 && flag_count == penultimate_flag_count;
}

Table read_steps(const ArrowFile& file, const ChooseColumns& choose,
                 ListScan scan = ListScan::first_rows) {
  const std::vector<FieldLayout> layouts = measure_fields(file, scan);
  std::vector<std::string> names, excluded_names;
  for (const FieldLayout& layout : layouts) {
    if (names.size() <= max_columns) layout.append_names(layout.name, names, excluded_names);
  }
  Table table(file.path);
  table.name_columns(names);
  table.exclude_arrays(
      excluded_names,
      fmt::format("binary data, a map, empty lists or over {} values a row", max_array_width));
  choose(table);
  const auto episode_column = std::ranges::find(table.columns, "episode_index", &Column::name);
  const bool has_episodes = episode_column != table.columns.end() && !episode_column->stores_labels;
  if (has_episodes) episode_column->stores_labels = true;

  table.add_rows(file.row_count);
  std::span<Column> remaining = table.columns;
  for (int field_index = 0; field_index < std::ssize(layouts); ++field_index) {
    const std::span<Column> columns = remaining.first(layouts[field_index].width);
    remaining = remaining.subspan(columns.size());
    if (std::ranges::none_of(columns, &Column::is_selected) ||
        add_field(file, field_index, layouts[field_index], columns))
      continue;
    if (scan == ListScan::all_rows)
      throw ParquetException("field ", field_index, " changed its list lengths");
    return read_steps(file, choose, ListScan::all_rows);
  }
  if (ends_in_padding(file)) table.drop_last_row("padding after an episode");
  if (has_episodes) find_episode_starts(*episode_column, table);
  return table;
}

/// Reads a file with either one step or one episode per row.
Table read_arrow_format(std::string_view format, ArrowFile (&open)(const Path&), const Path& path,
                        const ReadOptions& options, const ChooseColumns& choose) {
  open_file(path);
  try {
    const ArrowFile file = open(path);
    const RowLayout row_layout = infer_row_layout(sample_row_shapes(file), options.rows);
    if (row_layout.kind == RowKind::steps)
      return read_steps(file, row_layout.add_ambiguity_check(choose));
    return tabulate(path, list_episode_arrays(file), RowKind::steps, choose);
  } catch (const ParquetException& error) {
    throw InputError("{} is truncated, corrupt or not {}; copy or save it again ({})",
                     path.string(), format, escape_text(error.what(), 200));
  }
}

}  // namespace

Table read_parquet(const Path& path, const ReadOptions& options, const ChooseColumns& choose) {
  return read_arrow_format("Parquet", open_parquet_file, path, options, choose);
}

Table read_arrow(const Path& path, const ReadOptions& options, const ChooseColumns& choose) {
  return read_arrow_format("an Arrow file", open_ipc_file, path, options, choose);
}

}  // namespace policyfit
