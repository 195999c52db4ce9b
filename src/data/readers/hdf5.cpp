#include <algorithm>

#include <highfive/H5Utility.hpp>
#include <highfive/highfive.hpp>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/readers/arrays.hpp"
#include "data/readers/line_reader.hpp"
#include "data/readers/readers.hpp"

namespace policyfit {
namespace {

using HighFive::DataSet;
using HighFive::DataTypeClass;

constexpr std::size_t max_objects = 2'000'000;

/// Why `data_set` cannot be decompressed; empty if it can.
std::string describe_missing_filter(const DataSet& data_set) {
  const auto properties = data_set.getCreatePropertyList();
  for (int index = 0; index < H5Pget_nfilters(properties.getId()); ++index) {
    const H5Z_filter_t filter =
        H5Pget_filter2(properties.getId(), index, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    return fmt::format(
        "compressed by a plug-in such as LZF, filter {}; save it with compression='gzip'", filter);
  }
  return {};
}

/// A multiple of the chunk's row count, so that each chunk is decompressed once.
std::size_t compute_rows_per_block(const DataSet& data_set, std::size_t width) {
  constexpr std::size_t max_block_values = 256 * values_per_block;
  hsize_t chunk_rows = 1;
  H5Pget_chunk(data_set.getCreatePropertyList().getId(), 1, &chunk_rows);
  const std::size_t step =
      std::clamp<std::size_t>(chunk_rows, 1, std::max<std::size_t>(max_block_values / width, 1));
  return step * std::max<std::size_t>(values_per_block / width / step, 1);
}

void scan_data_set(const DataSet& data_set, ValueBlock block,
                   const std::function<void(const ValueBlock&)>& visit) {
  if (data_set.getElementCount() == 0) return;
  const Array array{.shape = data_set.getDimensions()};
  // Not `column_count()`, which saturates: a row may be a whole episode.
  const std::size_t width = data_set.getElementCount() / array.row_count();
  const std::size_t step = compute_rows_per_block(data_set, std::max<std::size_t>(width, 1));
  std::vector<std::size_t> start(array.shape.size()), extent = array.shape;
  for (; start[0] < array.row_count(); start[0] += step) {
    extent[0] = std::min(step, array.row_count() - start[0]);
    const auto read_values = [&](auto& values) {
      values.resize(extent[0] * width);
      data_set.select(start, extent).read_raw(values.data());
    };
    std::visit(read_values, block);
    visit(block);
  }
}

/// Returns nullopt if `type` is not numeric. h5py writes bools as an enum.
std::optional<ValueBlock> make_empty_block(const HighFive::DataType& type) {
  const DataTypeClass type_class = type.getClass();
  if (type_class == DataTypeClass::Float) return std::vector<double>();
  if (type_class != DataTypeClass::Integer && type_class != DataTypeClass::Enum) return {};
  if (H5Tget_sign(type.getId()) == H5T_SGN_NONE) return std::vector<std::uint64_t>();
  return std::vector<std::int64_t>();
}

/// Lists a file's data sets. Each is reopened for reading, since open handles use much memory.
struct DataSetCollector {
  const HighFive::File& file;
  ArrayCollection arrays{};
  std::size_t object_count = 0;

  void add_group(const HighFive::Group& group, const std::string& prefix, int depth) {
    object_count += group.getNumberObjects();
    if (depth > max_nesting || object_count > max_objects) {
      throw InputError(
          "{} has groups nested over {} deep or over {} objects; save only the arrays you need",
          file.getName(), max_nesting, max_objects);
    }
    for (const std::string& name : group.listObjectNames()) {
      if (H5Oexists_by_name(group.getId(), name.c_str(), H5P_DEFAULT) <= 0 &&
          group.getLinkType(name) != HighFive::LinkType::Hard) {
        arrays.exclude_array(prefix + name);  // A dangling link.
      } else if (const auto type = group.getObjectType(name); type == HighFive::ObjectType::Group) {
        add_group(group.getGroup(name), prefix + name + '/', depth + 1);
      } else if (type == HighFive::ObjectType::Dataset) {
        add_data_set(group.getDataSet(name), prefix + name);
      }
    }
  }

  void add_data_set(const DataSet& data_set, const std::string& name) {
    const std::optional<ValueBlock> block = make_empty_block(data_set.getDataType());
    if (!block) return arrays.exclude_array(name);
    if (const std::string reason = describe_missing_filter(data_set); !reason.empty())
      return arrays.exclude_array(name, reason);
    const auto read_blocks = [&source = file, name, empty_block = *block](const auto& visit) {
      scan_data_set(source.getDataSet(name), empty_block, visit);
    };
    arrays.numeric.push_back({name, data_set.getDimensions(), read_blocks});
  }
};

}  // namespace

Table read_hdf5(const Path& path, const ReadOptions& options, const ChooseColumns& choose) {
  open_file(path);
  const HighFive::SilenceHDF5 silence;
  try {
    const HighFive::File file(path.string(), HighFive::File::ReadOnly);
    DataSetCollector collector{file};
    collector.add_group(file.getGroup("/"), "", 0);
    return tabulate(path, std::move(collector.arrays), options.rows, choose);
  } catch (const HighFive::Exception& error) {
    throw InputError(
        "{} is truncated, corrupt, still being written or not HDF5; copy or save it again ({})",
        path.string(), escape_text(error.what(), 200));
  }
}

}  // namespace policyfit
