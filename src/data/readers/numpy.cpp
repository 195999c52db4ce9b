#include <algorithm>
#include <bit>
#include <charconv>
#include <memory>

#include <arrow/util/float16.h>
#include <boost/locale/encoding_utf.hpp>
#include <yaml-cpp/yaml.h>
#include <zip.h>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/readers/arrays.hpp"
#include "data/readers/line_reader.hpp"
#include "data/readers/readers.hpp"

namespace policyfit {
namespace {

/// One field of a structured array's items, or the whole item of a plain array.
struct NpyField {
  std::string name;
  char kind = 0;  ///< NumPy's `dtype.kind`: b, i, u, f and so on.
  std::endian byte_order = std::endian::little;
  std::size_t value_bytes = 0;
  std::size_t offset = 0;
  std::size_t count = 1;           ///< The number of values in one item.
  std::vector<std::size_t> shape;  ///< The shape of those values.

  bool is_number() const {
    return std::string_view("biuf").find(kind) != std::string_view::npos &&
           std::has_single_bit(value_bytes) && value_bytes <= 8 && (kind != 'f' || value_bytes > 1);
  }
};

/// The dictionary at the start of a .npy file, as numpy.lib.format describes it.
struct NpyHeader {
  std::vector<NpyField> fields;
  std::vector<std::size_t> shape;
  bool fortran_order = false;
  bool pickled = false;
  std::size_t item_bytes = 0;
  std::size_t item_count = 0;  ///< `item_count * item_bytes` does not overflow.
};

std::size_t multiply_checked(std::size_t product, const std::vector<std::size_t>& sizes) {
  constexpr std::size_t max_product = std::size_t{1} << 60;
  for (const std::size_t size : sizes) {
    if (size > max_product / std::max<std::size_t>(product, 1)) throw std::length_error("shape");
    product *= size;
  }
  return product;
}

/// The header's Python literal is valid YAML once its tuples have square brackets.
YAML::Node parse_python_literal(std::string_view literal) {
  std::string text;
  char quote = 0;
  for (const char character : literal) {
    if (quote != 0) {
      if (character == quote) quote = 0;
    } else if (character == '\'' || character == '"') {
      quote = character;
    } else if (character == '(' || character == ')') {
      text += character == '(' ? '[' : ']';
      continue;
    } else if (character == 'L') {  // Python 2 wrote 3L.
      continue;
    } else if (character == '&' || character == '*') {
      throw std::invalid_argument("alias");
    }
    text += character;
  }
  return YAML::Load(text);
}

/// Appends a field whose `dtype` is a string such as `<f4`, `|b1`, `<U12` or `<M8[ns]`.
void add_scalar_field(const std::string& dtype, NpyField field, NpyHeader& header) {
  if (header.shape.size() + field.shape.size() > max_nesting) throw std::length_error("shape");
  field.kind = dtype.at(1);
  if (dtype[0] == '>') field.byte_order = std::endian::big;
  std::from_chars(dtype.data() + 2, dtype.data() + dtype.size(), field.value_bytes);
  if (field.kind == 'U') field.value_bytes = multiply_checked(4, {field.value_bytes});
  field.count = multiply_checked(1, field.shape);
  field.offset = header.item_bytes;
  const std::size_t field_bytes = multiply_checked(field.count, {field.value_bytes});
  header.item_bytes = multiply_checked(1, {field.offset + field_bytes});
  header.pickled |= field.kind == 'O';
  header.fields.push_back(std::move(field));
}

/// `dtype` is a string, or a list of (name, dtype) and (name, dtype, shape).
void add_fields(const YAML::Node& dtype, const std::string& name,
                const std::vector<std::size_t>& shape, NpyHeader& header) {
  if (dtype.IsScalar())
    return add_scalar_field(dtype.Scalar(), {.name = name, .shape = shape}, header);
  if (!dtype.IsSequence() || !shape.empty()) throw std::invalid_argument("descr");
  for (const YAML::Node& entry : dtype) {
    // A field with a title is named (title, name).
    const auto field_name = (entry[0].IsSequence() ? entry[0][1] : entry[0]).as<std::string>();
    add_fields(entry[1], name.empty() ? field_name : fmt::format("{}.{}", name, field_name),
               entry[2] ? entry[2].as<std::vector<std::size_t>>() : std::vector<std::size_t>(),
               header);
  }
}

/// Returns nullopt if `text` is not a valid header, or declares a size above 2⁶⁰.
std::optional<NpyHeader> parse_npy_header(std::string_view text) {
  try {
    const YAML::Node literal = parse_python_literal(text);
    NpyHeader header{.shape = literal["shape"].as<std::vector<std::size_t>>(),
                     .fortran_order = literal["fortran_order"].as<bool>()};
    add_fields(literal["descr"], "", {}, header);
    header.item_count = multiply_checked(1, header.shape);
    multiply_checked(header.item_count, {header.item_bytes});
    return header;
  } catch (const YAML::Exception&) {
    return {};
  } catch (const std::logic_error&) {
    return {};
  }
}

/// Fills a buffer with the next bytes. Returns false on a short read.
using ByteReader = std::function<bool(std::span<char>)>;

/// The bytes of a .npy file, on disk or in an archive.
struct NpySource {
  std::string description;
  std::size_t size;
  std::function<ByteReader()> open;

  InputError make_error(std::string_view reason) const {
    return InputError("{} {}; copy it again, or save it again with NumPy", description, reason);
  }

  std::string read_bytes(const ByteReader& read, std::size_t count) const {
    std::string buffer(std::min(count, size), '\0');
    if (count > size || !read(buffer)) throw make_error("is truncated or corrupt");
    return buffer;
  }
};

std::uint64_t decode_unsigned(std::string_view bytes, std::endian byte_order) {
  const bool big_endian = byte_order == std::endian::big;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bits = bits << 8 | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  return bits;
}

/// Leaves `read` at the first value.
NpyHeader read_header(const NpySource& source, const ByteReader& read) {
  constexpr std::string_view magic = "\x93NUMPY";
  constexpr std::size_t max_header_bytes = std::size_t{1} << 20;
  const std::string start = source.read_bytes(read, magic.size() + 2);
  if (!start.starts_with(magic)) throw source.make_error("is not a NumPy array");
  const std::size_t length_bytes = start[magic.size()] == 1 ? 2 : 4;
  const std::size_t length =
      decode_unsigned(source.read_bytes(read, length_bytes), std::endian::little);
  std::optional<NpyHeader> header;
  if (length <= max_header_bytes) {
    const std::string bytes = source.read_bytes(read, length);
    // Versions before 3 write the header in Latin-1, whose bytes are Unicode code points.
    std::u32string code_points;
    for (const char byte : bytes) code_points += static_cast<unsigned char>(byte);
    header = parse_npy_header(
        start[magic.size()] < 3 ? boost::locale::conv::utf_to_utf<char>(code_points) : bytes);
  }
  if (!header) throw source.make_error("has a corrupt header or an unsupported dtype");
  const std::size_t data_bytes =
      source.size - std::min(source.size, start.size() + length_bytes + length);
  // Trailing bytes would be unread rows, as after several numpy.save calls on one file.
  if (!header->pickled && header->item_count * header->item_bytes != data_bytes) {
    throw source.make_error(fmt::format("has {} bytes of data, but its header declares {}",
                                        data_bytes, header->item_count * header->item_bytes));
  }
  return *header;
}

ValueBlock decode_block(std::string_view bytes, std::size_t item_bytes, const NpyField& field) {
  const std::size_t size = field.value_bytes;
  const auto convert_values = [&](auto convert) -> ValueBlock {
    std::vector<decltype(convert(0))> values;
    values.reserve(bytes.size() / item_bytes * field.count);
    for (std::size_t start = field.offset; start < bytes.size(); start += item_bytes) {
      for (std::size_t offset = start; offset < start + field.count * size; offset += size)
        values.push_back(convert(decode_unsigned(bytes.substr(offset, size), field.byte_order)));
    }
    return values;
  };
  if (field.kind == 'f') {
    return convert_values([&](std::uint64_t bits) -> double {
      if (size == 8) return std::bit_cast<double>(bits);
      if (size == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      return arrow::util::Float16::FromBits(static_cast<std::uint16_t>(bits)).ToDouble();
    });
  }
  if (field.kind != 'i') return convert_values([](std::uint64_t bits) { return bits; });
  const std::size_t unused_bits = 64 - 8 * size;
  return convert_values([&](std::uint64_t bits) {
    return static_cast<std::int64_t>(bits << unused_bits) >> unused_bits;
  });
}

void scan_npy_field(const NpySource& source, const NpyHeader& header, const NpyField& field,
                    const std::function<void(const ValueBlock&)>& visit) {
  constexpr std::size_t block_bytes = 8 * values_per_block;
  const ByteReader read = source.open();
  read_header(source, read);
  const std::size_t block_items = std::max<std::size_t>(block_bytes / header.item_bytes, 1);
  for (std::size_t first_item = 0; first_item < header.item_count; first_item += block_items) {
    const std::size_t count = std::min(block_items, header.item_count - first_item);
    const std::string bytes = source.read_bytes(read, count * header.item_bytes);
    visit(decode_block(bytes, header.item_bytes, field));
  }
}

/// Adds one array, or one for each field of a structured array.
void add_arrays(const NpySource& source, const std::string& name, ArrayCollection& arrays) {
  const auto header = std::make_shared<const NpyHeader>(read_header(source, source.open()));
  const bool column_major = header->fortran_order && header->shape.size() > 1;
  for (const NpyField& field : header->fields) {
    if (field.kind == 'V' && field.name.empty()) continue;  // Padding between fields.
    Array array{.name = name + (name.empty() || field.name.empty() ? "" : ".") + field.name,
                .shape = header->shape,
                .column_major = column_major};
    array.for_each_block = [source, header, &field](const auto& visit) {
      scan_npy_field(source, *header, field, visit);
    };
    if (header->pickled || !field.is_number() || (column_major && field.count > 1)) {
      arrays.exclude_array(array.name);
    } else if (!array.shape.empty()) {
      array.shape.insert(array.shape.end(), field.shape.begin(), field.shape.end());
      arrays.numeric.push_back(std::move(array));
    }
  }
}

NpySource make_archive_source(const Path& path, zip_t* archive, const zip_stat_t& entry) {
  const auto open = [archive, entry]() -> ByteReader {
    const std::shared_ptr<zip_file_t> file(zip_fopen_index(archive, entry.index, 0),
                                           [](zip_file_t* handle) { handle&& zip_fclose(handle); });
    return [file, remaining_bytes = entry.size](std::span<char> buffer) mutable {
      if (!file || zip_fread(file.get(), buffer.data(), buffer.size()) != std::ssize(buffer))
        return false;
      // libzip verifies the checksum only on a read that reaches the end of the entry.
      char extra_byte = 0;
      remaining_bytes -= buffer.size();
      return remaining_bytes > 0 || zip_fread(file.get(), &extra_byte, 1) == 0;
    };
  };
  return {fmt::format("'{}' in {}", escape_text(entry.name), path.string()), entry.size, open};
}

/// In a file of several arrays, an invalid array is an error only if it is selected.
void try_add_arrays(const NpySource& source, const std::string& name, ArrayCollection& arrays) {
  try {
    add_arrays(source, name, arrays);
  } catch (const InputError& error) {
    arrays.exclude_array(name, error.what());
  }
}

NpySource make_file_source(const Path& path) {
  const auto open = [path]() -> ByteReader {
    return [stream = std::make_shared<std::ifstream>(open_file(path))](std::span<char> buffer) {
      return stream->read(buffer.data(), std::ssize(buffer)).good();
    };
  };
  std::error_code ignored_error;
  return {path.string(), std::filesystem::file_size(path, ignored_error), open};
}

}  // namespace

Table read_npy(const Path& path, const ReadOptions& options, const ChooseColumns& choose) {
  ArrayCollection arrays;
  add_arrays(make_file_source(path), "", arrays);
  if (arrays.numeric.empty()) {
    throw InputError(
        "{} has no rows of a numeric dtype, and pickled objects are never loaded; save arrays of "
        "floats with numpy.savez",
        path.string());
  }
  return tabulate(path, std::move(arrays), options.rows, choose);
}

Table read_npy_files(const Path& name, const NamedFiles& files, const ReadOptions& options,
                     const ChooseColumns& choose) {
  ArrayCollection arrays;
  for (const auto& [array_name, file] : files)
    try_add_arrays(make_file_source(file), array_name, arrays);
  return tabulate(name, std::move(arrays), options.rows, choose);
}

Table read_npz(const Path& path, const ReadOptions& options, const ChooseColumns& choose) {
  open_file(path);
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(
      zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!archive)
    throw NpySource{path.string()}.make_error("is truncated, corrupt or not a .npz archive");
  constexpr std::string_view extension = ".npy";
  ArrayCollection arrays;
  zip_stat_t entry;
  for (zip_uint64_t index = 0; zip_stat_index(archive.get(), index, 0, &entry) == 0; ++index) {
    const std::string name = entry.name;
    if (!name.ends_with(extension)) continue;
    try_add_arrays(make_archive_source(path, archive.get(), entry),
                   name.substr(0, name.size() - extension.size()), arrays);
  }
  return tabulate(path, std::move(arrays), options.rows, choose);
}

}  // namespace policyfit
