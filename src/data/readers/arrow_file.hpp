#pragma once

#include <functional>
#include <memory>

#include <arrow/array.h>

#include "data/readers/arrays.hpp"
#include "data/readers/row_layout.hpp"

namespace policyfit {

/// A Parquet or Arrow IPC file, read one field at a time. For either format, corrupt data throws
/// parquet::ParquetException.
struct ArrowFile {
  using BatchVisitor = std::function<bool(const std::shared_ptr<arrow::Array>&)>;

  Path path;
  std::shared_ptr<arrow::Schema> schema;
  std::size_t row_count = 0;
  /// Calls `visit` with batches of about `size` rows of a field, until it returns false.
  std::function<void(int field_index, std::int64_t size, const BatchVisitor& visit)> for_each_batch;

  /// Calls `visit(batch, row_in_batch)` for each row of a field, until it returns false.
  void for_each_row(int field_index, std::int64_t batch_size, const auto& visit) const {
    for_each_batch(field_index, batch_size, [&](const std::shared_ptr<arrow::Array>& batch) {
      for (std::int64_t row = 0; row < batch->length(); ++row) {
        if (!visit(batch, row)) return false;
      }
      return true;
    });
  }
};

ArrowFile open_parquet_file(const Path& path);
/// The file is memory-mapped, so uncompressed fields are loaded only on access.
ArrowFile open_ipc_file(const Path& path);

/// The shape of each leaf field, from a sample of the first rows.
std::vector<RowShape> sample_row_shapes(const ArrowFile& file);

/// For a file with one episode per row: each row's lists, with names such as `episode_3/obs`.
ArrayCollection list_episode_arrays(const ArrowFile& file);

/// The storage of an extension type; any other argument unchanged.
const arrow::DataType& unwrap_extension(const arrow::DataType& type);
const arrow::Array& unwrap_extension(const arrow::Array& array);

bool is_list(const arrow::DataType& type);
/// Whether a value of `type` is one table cell: true for numbers and text, false for binary data.
bool is_scalar(const arrow::DataType& type);

/// One row of a list array: values[offset, offset + count).
struct ListSlice {
  const arrow::Array& values;
  std::int64_t offset, count;
};
ListSlice get_list_slice(const arrow::Array& list_array, std::int64_t row);

const arrow::Array& get_struct_field(const arrow::Array& struct_array, int field_index);

void add_cell(Column& column, const arrow::Array& array, std::int64_t row);

}  // namespace policyfit
