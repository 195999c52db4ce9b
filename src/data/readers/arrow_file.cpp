#include "data/readers/arrow_file.hpp"

#include <arrow/chunked_array.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/ipc/feather.h>
#include <arrow/ipc/reader.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <arrow/util/float16.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>

#include "core/text.hpp"

namespace policyfit {
namespace {

using arrow::Type;
using arrow::util::Float16;

template <typename ArrayType>
const ArrayType& downcast(const arrow::Array& array) {
  return static_cast<const ArrayType&>(array);
}

bool visit_chunks(const arrow::ChunkedArray& chunks, const ArrowFile::BatchVisitor& visit) {
  PARQUET_THROW_NOT_OK(chunks.ValidateFull());
  return std::ranges::all_of(chunks.chunks(), visit);
}

}  // namespace

ArrowFile open_parquet_file(const Path& path) {
  parquet::ReaderProperties properties;
  properties.enable_buffered_stream();
  properties.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties arrow_properties;
  arrow_properties.set_pre_buffer(false);
  parquet::arrow::FileReaderBuilder builder;
  PARQUET_THROW_NOT_OK(builder.OpenFile(path.string(), /*memory_map=*/false, properties));
  PARQUET_ASSIGN_OR_THROW(const std::shared_ptr<parquet::arrow::FileReader> reader,
                          builder.properties(arrow_properties)->Build());

  ArrowFile file{.path = path};
  PARQUET_THROW_NOT_OK(reader->GetSchema(&file.schema));
  file.row_count = reader->parquet_reader()->metadata()->num_rows();
  file.for_each_batch = [reader](int field_index, std::int64_t size, const auto& visit) {
    std::unique_ptr<parquet::arrow::ColumnReader> column;
    PARQUET_THROW_NOT_OK(reader->GetColumn(field_index, &column));
    while (column) {
      std::shared_ptr<arrow::ChunkedArray> batch;
      PARQUET_THROW_NOT_OK(column->NextBatch(size, &batch));
      if (!batch || batch->length() == 0 || !visit_chunks(*batch, visit)) return;
    }
  };
  return file;
}

ArrowFile open_ipc_file(const Path& path) {
  PARQUET_ASSIGN_OR_THROW(
      const auto file, arrow::io::MemoryMappedFile::Open(path.string(), arrow::io::FileMode::READ));
  std::shared_ptr<arrow::Table> table;
  // Feather is Arrow's file format; Hugging Face uses the stream format with the same extension.
  if (const auto feather = arrow::ipc::feather::Reader::Open(file); feather.ok()) {
    PARQUET_THROW_NOT_OK((*feather)->Read(&table));
  } else {
    PARQUET_THROW_NOT_OK(file->Seek(0));
    PARQUET_ASSIGN_OR_THROW(const auto stream, arrow::ipc::RecordBatchStreamReader::Open(file));
    PARQUET_ASSIGN_OR_THROW(table, stream->ToTable());
  }
  PARQUET_THROW_NOT_OK(table->Validate());
  const auto for_each_batch = [table](int field_index, std::int64_t /*size*/, const auto& visit) {
    visit_chunks(*table->column(field_index), visit);
  };
  return {path, table->schema(), static_cast<std::size_t>(table->num_rows()), for_each_batch};
}

const arrow::DataType& unwrap_extension(const arrow::DataType& type) {
  if (type.id() == Type::EXTENSION)
    return *static_cast<const arrow::ExtensionType&>(type).storage_type();
  return type;  // NOLINT(bugprone-return-const-ref-from-parameter): no type is ever a temporary.
}

const arrow::Array& unwrap_extension(const arrow::Array& array) {
  if (array.type_id() == Type::EXTENSION) return *downcast<arrow::ExtensionArray>(array).storage();
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no array is ever a temporary.
  return array;
}

bool is_list(const arrow::DataType& type) {
  return type.id() == Type::LIST || type.id() == Type::LARGE_LIST ||
         type.id() == Type::FIXED_SIZE_LIST;
}

bool is_scalar(const arrow::DataType& type) {
  return !arrow::is_nested(type.id()) && type.id() != Type::BINARY &&
         type.id() != Type::LARGE_BINARY;
}

const arrow::Array& get_struct_field(const arrow::Array& struct_array, int field_index) {
  return *downcast<arrow::StructArray>(struct_array).field(field_index);
}

ListSlice get_list_slice(const arrow::Array& list_array, std::int64_t row) {
  const auto make_slice = [row](const auto& list) -> ListSlice {
    return {*list.values(), list.value_offset(row), list.value_length(row)};
  };
  if (list_array.type_id() == Type::LIST) return make_slice(downcast<arrow::ListArray>(list_array));
  if (list_array.type_id() == Type::LARGE_LIST)
    return make_slice(downcast<arrow::LargeListArray>(list_array));
  return make_slice(downcast<arrow::FixedSizeListArray>(list_array));
}

void add_cell(Column& column, const arrow::Array& array, std::int64_t row) {
  if (array.IsNull(row)) return column.add_missing();
  const auto get_value = [&]<typename T>(T) { return array.data()->GetValues<T>(1)[row]; };
  const auto add_text = [&](std::string_view text) {
    NumberReader number_reader;
    column.add_text(trim_whitespace(text), number_reader);
  };
  switch (array.type_id()) {
    case Type::DOUBLE:
      return column.add_number(get_value(double()));
    case Type::FLOAT:
      return column.add_number(get_value(float()));
    case Type::HALF_FLOAT:
      return column.add_number(Float16::FromBits(get_value(std::uint16_t())).ToDouble());
    case Type::BOOL:
      return column.add_number(downcast<arrow::BooleanArray>(array).Value(row) ? 1 : 0);
    case Type::INT8:
      return column.add_integer(get_value(std::int8_t()));
    case Type::UINT8:
      return column.add_integer(get_value(std::uint8_t()));
    case Type::INT32:
      return column.add_integer(get_value(std::int32_t()));
    case Type::INT64:
    case Type::TIMESTAMP:
    case Type::DURATION:
      return column.add_integer(get_value(std::int64_t()));
    case Type::STRING:
      return add_text(downcast<arrow::StringArray>(array).GetView(row));
    case Type::LARGE_STRING:
      return add_text(downcast<arrow::LargeStringArray>(array).GetView(row));
    case Type::DICTIONARY: {
      const auto& encoded = downcast<arrow::DictionaryArray>(array);
      return add_cell(column, *encoded.dictionary(), encoded.GetValueIndex(row));
    }
    default:  // Convert other types, such as decimals, through their string form.
      PARQUET_ASSIGN_OR_THROW(const auto scalar, array.GetScalar(row));
      return add_text(scalar->ToString());
  }
}

}  // namespace policyfit
