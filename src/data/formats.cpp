#include "data/formats.hpp"

#include <algorithm>
#include <array>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/readers/line_reader.hpp"
#include "data/readers/readers.hpp"

namespace policyfit {
namespace {

using Reader = Table (*)(const Path&, const ReadOptions&, const ChooseColumns&);

/// A supported format has `read`; an unsupported one has `advice` on how to convert the file.
struct Format {
  std::string_view extensions;  ///< In lower case, each followed by a space.
  Reader read = nullptr;
  std::string_view advice;
};

constexpr auto formats = std::to_array<Format>({
    {".jsonl .ndjson .json ", read_json},
    {".catalog ", read_catalog},
    {".npy ", read_npy},
    {".npz ", read_npz},
    {".h5 .hdf5 .hdf .he5 ", read_hdf5},
    {".parquet .pq .parq ", read_parquet},
    {".arrow .arrows .feather .ipc ", read_arrow},
    {.extensions = ".xlsx .xlsm .xlsb .xls .ods .numbers ",
     .advice = "a spreadsheet; save it as CSV in UTF-8"},
    {.extensions = ".pkl .pickle .p .joblib ",
     .advice = "a Python pickle, which can run code; save its arrays as .npz with numpy.savez"},
    {.extensions = ".pt .pth .safetensors ",
     .advice = "a file of tensors; save them as .npz with numpy.savez"},
    {.extensions = ".bag .mcap .db3 ",
     .advice = "a ROS recording; save its topics as CSV, for example with PlotJuggler"},
    {.extensions = ".mat ", .advice = "a MATLAB file; save it as CSV with writetable"},
    {.extensions = ".gz .tgz .bz2 .xz .zst .zip .7z .rar .tar ",
     .advice = "an archive; unpack it and name the files in it"},
    {.extensions = ".tfrecord .tfrecords ",
     .advice = "a TensorFlow record file; save its steps as .npz or Parquet"},
    {.extensions = ".db .sqlite .sqlite3 ", .advice = "a database; save its table as CSV"},
});

const Format* find_format(const Path& path) {
  const std::string extension = to_lower_case(path.extension().native()) + ' ';
  const auto* found = std::ranges::find_if(formats, [&](const Format& format) {
    return path.has_extension() && format.extensions.find(extension) != std::string::npos;
  });
  return found == formats.end() ? nullptr : found;
}

/// Chooses the reader from the content, for a file with an unknown extension.
Reader detect_text_reader(const Path& path) {
  std::string prefix(1024, '\0');
  prefix.resize(open_file(path).read(prefix.data(), std::ssize(prefix)).gcount());
  if (prefix.substr(0, prefix.find('\n')).find('\0') != std::string::npos) {
    throw InputError(
        "{} is not UTF-8 text (it may be UTF-16 or binary); save it as CSV in UTF-8, .jsonl, .npz, "
        ".hdf5 or .parquet",
        path.string());
  }
  return prefix.starts_with("{\"") ? read_json : read_delimited;
}

}  // namespace

Table read_table(const Path& path, const ReadOptions& options, const ChooseColumns& choose) {
  const Format* format = find_format(path);
  if (format == nullptr) return detect_text_reader(path)(path, options, choose);
  if (format->read == nullptr) throw InputError("{} is {}", path.string(), format->advice);
  return format->read(path, options, choose);
}

bool is_data_file(const Path& path) {
  const Format* format = find_format(path);
  const std::string extension = to_lower_case(path.extension().native());
  return format != nullptr ? format->read != nullptr : extension == ".csv" || extension == ".tsv";
}

}  // namespace policyfit
