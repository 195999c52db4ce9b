// Splits the fields of a Parquet or Arrow file with one episode per row into named arrays.
#include <algorithm>

#include <arrow/type.h>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/readers/arrow_file.hpp"

namespace policyfit {
namespace {

/// The path through a field's nested structs to a scalar type. Lists on the path are its axes.
struct ArrowLeaf {
  std::string name;
  std::vector<int> child_indices{};
  bool in_list = false;
};

void add_leaves(const arrow::DataType& wrapped, ArrowLeaf leaf, int depth,
                std::vector<ArrowLeaf>& leaves) {
  const arrow::DataType& type = unwrap_extension(wrapped);
  if (depth > max_nesting || leaves.size() > max_columns) return;
  if (is_scalar(type)) return leaves.push_back(std::move(leaf));
  if (is_list(type)) {
    leaf.in_list = true;
    return add_leaves(*type.field(0)->type(), leaf, depth + 1, leaves);
  }
  for (int index = 0; type.id() == arrow::Type::STRUCT && index < type.num_fields(); ++index) {
    ArrowLeaf child = leaf;
    child.name += "." + type.field(index)->name();
    child.child_indices.push_back(index);
    add_leaves(*type.field(index)->type(), std::move(child), depth + 1, leaves);
  }
}

std::vector<ArrowLeaf> collect_leaves(const arrow::Field& root) {
  std::vector<ArrowLeaf> leaves;
  add_leaves(*root.type(), {root.name()}, 1, leaves);
  return leaves;
}

/// The shape of one row, measured along the first element of each nested list.
std::vector<std::size_t> get_row_shape(const arrow::Array& wrapped, std::int64_t row,
                                       std::span<const int> indices) {
  const arrow::Array& array = unwrap_extension(wrapped);
  if (array.type_id() == arrow::Type::STRUCT)
    return get_row_shape(get_struct_field(array, indices[0]), row, indices.subspan(1));
  if (!is_list(*array.type())) return {};
  const auto [values, offset, count] = get_list_slice(array, row);
  if (array.IsNull(row) || count == 0) return {0};
  std::vector<std::size_t> shape = get_row_shape(values, offset, indices);
  shape.insert(shape.begin(), count);
  return shape;
}

/// Appends one row's cells to `column`. Returns false if the row's lists do not have `shape`.
bool add_cells(const arrow::Array& wrapped, std::int64_t row, std::span<const int> indices,
               std::span<const std::size_t> shape, Column& column) {
  const arrow::Array& array = unwrap_extension(wrapped);
  if (array.type_id() == arrow::Type::STRUCT)
    return add_cells(get_struct_field(array, indices[0]), row, indices.subspan(1), shape, column);
  if (!is_list(*array.type())) {
    add_cell(column, array, row);
    return true;
  }
  const auto [values, offset, count] = get_list_slice(array, row);
  if (shape.empty() || array.IsNull(row) || static_cast<std::size_t>(count) != shape[0])
    return false;
  for (std::int64_t index = offset; index < offset + count; ++index) {
    if (!add_cells(values, index, indices, shape.subspan(1), column)) return false;
  }
  return true;
}

/// Whether the row's first cell is non-numeric text.
bool starts_with_text(const arrow::Array& wrapped, std::int64_t row, std::span<const int> indices) {
  const arrow::Array& array = unwrap_extension(wrapped);
  if (array.type_id() == arrow::Type::STRUCT)
    return starts_with_text(get_struct_field(array, indices[0]), row, indices.subspan(1));
  if (is_list(*array.type())) {
    const auto [values, offset, count] = get_list_slice(array, row);
    return count > 0 && starts_with_text(values, offset, indices);
  }
  Column column{.stores_numbers = true};
  add_cell(column, array, row);
  return column.text_count > 0;
}

}  // namespace

std::vector<RowShape> sample_row_shapes(const ArrowFile& file) {
  constexpr std::int64_t sample_size = 8;
  std::vector<RowShape> shapes;
  for (int field_index = 0; field_index < file.schema->num_fields(); ++field_index) {
    const std::vector<ArrowLeaf> leaves = collect_leaves(*file.schema->field(field_index));
    const std::size_t offset = shapes.size();
    for (const ArrowLeaf& leaf : leaves) shapes.push_back({leaf.name});
    if (std::ranges::none_of(leaves, &ArrowLeaf::in_list)) continue;
    std::int64_t row_count = 0;
    file.for_each_row(field_index, sample_size, [&](const auto& batch, std::int64_t row) {
      for (std::size_t i = 0; i < leaves.size(); ++i)
        shapes[offset + i].merge_shape(get_row_shape(*batch, row, leaves[i].child_indices));
      return ++row_count < sample_size;
    });
  }
  return shapes;
}

ArrayCollection list_episode_arrays(const ArrowFile& file) {
  ArrayCollection arrays;
  for (int field_index = 0; field_index < file.schema->num_fields(); ++field_index) {
    std::vector<ArrowLeaf> leaves = collect_leaves(*file.schema->field(field_index));
    std::erase_if(leaves, [&](const ArrowLeaf& leaf) {
      if (!leaf.in_list) arrays.exclude_array(leaf.name, "no step axis");
      return !leaf.in_list;
    });
    if (leaves.empty()) continue;
    std::size_t episode = 0;
    file.for_each_row(field_index, 16, [&](const auto& batch, std::int64_t row) {
      for (const ArrowLeaf& leaf : leaves) {
        Array array{fmt::format("episode_{}/{}", episode, leaf.name),
                    get_row_shape(*batch, row, leaf.child_indices)};
        if (array.row_count() == 0) continue;
        if (starts_with_text(*batch, row, leaf.child_indices)) {
          arrays.exclude_array(array.name);
          continue;
        }
        // An array wider than `max_array_width` is never read, so do not retain its batch.
        if (array.column_count() <= max_array_width) {
          array.for_each_block = [=, path = file.path.string(), name = array.name,
                                  shape = array.shape](const auto& visit) {
            Column cells{.stores_numbers = true};
            if (!add_cells(*batch, row, leaf.child_indices, shape, cells) || cells.text_count > 0) {
              throw InputError(
                  "{}: '{}' contains text or steps of different lengths; give every step the same "
                  "number of numeric values",
                  path, escape_text(name));
            }
            visit(ValueBlock(std::move(cells.numbers)));
          };
        }
        arrays.numeric.push_back(std::move(array));
      }
      ++episode;
      return true;
    });
  }
  return arrays;
}

}  // namespace policyfit
