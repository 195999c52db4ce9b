#include "data/data_sets.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <set>

#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "core/interruption.hpp"
#include "core/text.hpp"
#include "data/file_list.hpp"
#include "data/formats.hpp"
#include "data/readers/readers.hpp"
#include "data/readers/row_layout.hpp"

namespace policyfit {
namespace {

bool is_existing_directory(const Path& path) {
  std::error_code ignored;
  return is_directory(path, ignored);
}

bool is_npy(const Path& path) { return to_lower_case(path.extension().native()) == ".npy"; }

/// `actions` for actions_3.npy.
std::string parse_array_name(const Path& file) {
  const std::string stem = file.stem();
  constexpr std::string_view numbering = "0123456789_- .";
  const std::size_t first = std::min(stem.find_first_not_of(numbering), stem.size());
  return stem.substr(first, stem.find_last_not_of(numbering) + 1 - first);
}

/// Whether `files` are columns of one table, such as states.npy and actions.npy, not separate logs.
bool is_array_group(const std::vector<Path>& files) {
  const auto names = files | std::views::transform(parse_array_name);
  return std::ranges::all_of(files, is_npy) && std::ranges::any_of(names, is_action_name) &&
         !std::ranges::all_of(names, is_action_name) &&
         std::ranges::any_of(names, is_observation_name);
}

/// Adds one source for each group of arrays with the same directory and number.
void add_array_groups(const std::vector<Path>& files, std::vector<TableSource>& sources) {
  std::map<Path, NamedFiles> tables;
  std::vector<Path> order;
  for (const Path& file : files) {
    const std::string name = parse_array_name(file);
    std::string pattern = file.filename();
    const Path key = file.parent_path() / pattern.replace(pattern.find(name), name.size(), "*");
    if (!tables.contains(key)) order.push_back(key);
    tables[key].emplace_back(name, file);
  }
  for (const Path& key : order) {
    sources.push_back({key, std::bind_front(read_npy_files, key, tables[key])});
  }
}

/// Whether `action.gripper` becomes an alias of the column `action[5]`, or replaces its name.
enum class FeatureNaming { alias, rename };

/// A feature's names are a list, possibly nested in another list or under a key such as "motors".
std::vector<std::string> parse_feature_names(const nlohmann::json& feature) {
  if (!feature.contains("names")) return {};
  const nlohmann::json& field = feature["names"];
  const nlohmann::json& list =
      field.size() == 1 && field.front().is_array() ? field.front() : field;
  if (!list.is_array() || !std::ranges::all_of(list, &nlohmann::json::is_string)) return {};
  std::vector<std::string> names = list;
  if (std::set(names.begin(), names.end()).size() < names.size()) return {};
  return names;
}

/// If `file` is data/CHUNK/NAME.parquet of a LeRobot data set, makes its columns selectable by the
/// names in meta/info.json: `action.gripper` and `gripper` for `action[5]`.
void apply_lerobot_names(const Path& file, FeatureNaming naming, Table& table) {
  const Path info = file.parent_path() / "../../meta/info.json";
  std::error_code ignored;
  if (file.extension() != ".parquet" || !is_regular_file(info, ignored)) return;
  const auto metadata = nlohmann::json::parse(read_file(info), nullptr, false);
  if (!metadata.contains("features")) return;

  std::unordered_map<std::string, Column*> by_name;
  for (Column& column : table.columns) by_name[column.name] = &column;
  for (const auto& [feature, entry] : metadata["features"].items()) {
    const std::vector<std::string> names = parse_feature_names(entry);
    const auto format_element = [&](std::size_t i) { return fmt::format("{}[{}]", feature, i); };
    // Some data sets list the names of a feature's axes here, not of its elements.
    if (names.empty() || by_name.contains(format_element(names.size()))) continue;
    for (std::size_t i = 0; i < names.size() && by_name.contains(format_element(i)); ++i) {
      const std::string full_name = feature + "." + names[i];
      if (by_name.contains(full_name)) continue;
      Column& column = *by_name[format_element(i)];
      column.aliases = {full_name, names[i]};
      if (naming == FeatureNaming::rename) std::swap(column.name, column.aliases[0]);
    }
  }
}

void add_file_sources(const std::vector<Path>& files, FeatureNaming naming,
                      std::vector<TableSource>& sources) {
  if (is_array_group(files)) return add_array_groups(files, sources);
  for (const Path& file : files) {
    const auto read_source = [=](const ReadOptions& options, const ChooseColumns& choose) {
      return read_table(file, options, [&](Table& table) {
        apply_lerobot_names(file, naming, table);
        choose(table);
      });
    };
    sources.push_back({file, read_source});
  }
}

/// The files that contain a data set's steps; empty if `directory` has no known layout.
std::vector<Path> find_data_set_files(const Path& directory) {
  // Each layout's marker file, and the glob of its data files.
  static const std::vector<std::pair<std::string, std::string>> layouts = {
      {"meta/info.json", "data/**/*.parquet"},         // LeRobot
      {"data/main_data.hdf5", "data/main_data.hdf5"},  // Minari, and the same from within data/
      {"main_data.hdf5", "main_data.hdf5"},
      {"data/metadata.json", "data/*/part-*"},
      {"metadata.json", "*/part-*"},
      {"state.json", "data*.arrow"},  // Hugging Face's save_to_disk, which imitation uses
  };
  for (const auto& [marker, pattern] : layouts) {
    if (expand_glob(directory, marker).empty()) continue;
    if (std::vector<Path> files = expand_glob(directory, pattern); !files.empty()) return files;
  }
  std::vector<Path> arrays = expand_glob(directory, "*.npy");
  return is_array_group(arrays) ? arrays : std::vector<Path>();
}

InputError make_unknown_layout_error(const Path& directory) {
  const auto make_error = [&](const Path& pattern) {
    return InputError(
        "{} is a directory with no known data set layout; name the files to read, such as '{}'",
        directory.string(), (directory / pattern).string());
  };
  std::vector<Path> children = expand_glob(directory, "*");
  const auto is_data_set = [](const Path& path) {
    return is_existing_directory(path) && (is_tub(path) || !find_data_set_files(path).empty());
  };
  if (const auto first = std::ranges::find_if(children, is_data_set); first != children.end()) {
    return make_error(std::ranges::all_of(children, is_data_set) ? "*" : first->filename());
  }
  using NameCounts = std::map<std::string, int>;
  for (const std::string depth : {"*", "*/*", "*/*/*"}) {
    NameCounts counts;
    for (const Path& file : expand_glob(directory, depth)) {
      if (is_data_file(file)) ++counts[file.extension()];
    }
    if (counts.empty()) continue;
    const auto most_common = std::ranges::max_element(counts, {}, &NameCounts::value_type::second);
    return make_error(depth + most_common->first);
  }
  return InputError("{} is a directory with no data file of a known format; name a file",
                    directory.string());
}

/// Parses the shape from the name of an array's last element: [84, 84] for `depth[83][83]`.
std::vector<std::size_t> parse_array_shape(std::string_view name) {
  std::vector<std::size_t> shape;
  for (std::size_t offset = name.find('['); offset != name.npos;
       offset = name.find('[', offset + 1)) {
    std::size_t last = 0;
    std::from_chars(name.data() + offset + 1, name.data() + name.size(), last);
    shape.push_back(last + 1);
  }
  return shape;
}

bool is_image(std::string_view name, std::span<const std::size_t> shape) {
  const auto count_axes = [&](std::size_t min_size) {
    return std::ranges::count_if(shape, [&](std::size_t size) { return size >= min_size; });
  };
  const auto is_channel_count = [](std::size_t size) {
    return size == 1 || size == 3 || size == 4;
  };
  if (count_axes(2) < 2) return false;
  if (count_axes(16) >= 2) return true;
  if (shape.size() > 2 && count_axes(5) >= 2 &&
      (is_channel_count(shape.front()) || is_channel_count(shape.back())))
    return true;
  const std::string lower = to_lower_case(name);
  return std::ranges::any_of(std::array{"image", "img", "depth", "rgb", "pixel", "segmentation"},
                             [&](const char* word) { return lower.find(word) != lower.npos; });
}

/// Detects image arrays by their shapes and names, and sets `is_pixel` on their columns.
void mark_image_columns(Table& table) {
  std::vector<std::string> images;
  for (auto first = table.columns.begin(); first != table.columns.end();) {
    const std::string_view name = first->get_array_name();
    const auto end = std::find_if(first, table.columns.end(), [&](const Column& column) {
      return column.get_array_name() != name;
    });
    if (end - first > 1 && is_image(name, parse_array_shape(end[-1].name))) {
      images.emplace_back(name);
      for (Column& column : std::span(first, end)) column.is_pixel = true;
    }
    first = end;
  }
  table.exclude_arrays(images, "images, unless selected by name");
}

}  // namespace

std::vector<TableSource> find_table_sources(const Path& directory,
                                            const std::vector<std::string>& entries) {
  const std::vector<Path> paths = list_files(directory, entries);
  std::vector<TableSource> sources;
  if (std::ranges::none_of(paths, is_existing_directory)) {
    add_file_sources(paths, FeatureNaming::alias, sources);
    return sources;
  }
  for (const Path& path : paths) {
    if (!is_existing_directory(path)) {
      add_file_sources({path}, FeatureNaming::alias, sources);
    } else if (is_tub(path)) {
      sources.push_back({path, std::bind_front(read_tub, path)});
    } else if (const std::vector<Path> files = find_data_set_files(path); !files.empty()) {
      add_file_sources(files, FeatureNaming::rename, sources);
    } else {
      throw make_unknown_layout_error(path);
    }
  }
  return sources;
}

void for_each_table(const std::vector<TableSource>& sources, const ReadOptions& options,
                    const ChooseColumns& choose, const std::function<void(Table&)>& consume) {
  std::optional<std::pair<std::string, std::size_t>> first_unnamed_array;
  for (const auto& [path, read] : sources) {
    throw_if_interrupted();
    const auto prepare_table = [&](Table& table) {
      if (is_npy(path) && !table.has_names) {
        if (!first_unnamed_array) first_unnamed_array = {table.file, table.columns.size()};
        if (const auto& [file, width] = *first_unnamed_array; width != table.columns.size()) {
          throw InputError(
              "{} has {} columns and {} has {}, so their rows cannot be concatenated; to join "
              "their columns side by side, name them obs.npy and actions.npy, or save both with "
              "numpy.savez",
              file, width, table.file, table.columns.size());
        }
      }
      mark_image_columns(table);
      choose(table);
    };
    try {
      Table table = read(options, prepare_table);
      consume(table);
    } catch (const std::bad_alloc&) {
      throw InputError("out of memory while reading {}; use fewer rows or columns", path.string());
    }
  }
}

}  // namespace policyfit
