// Reads DonkeyCar tubs. Since version 4, a manifest lists JSON Lines catalogs and the `_index` of
// each deleted record. Older tubs have one file per record, and exclude.json for deletions.
#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "data/file_list.hpp"
#include "data/readers/json_lines.hpp"
#include "data/readers/line_reader.hpp"
#include "data/readers/readers.hpp"

namespace policyfit {
namespace {

using RecordIndexSet = std::set<std::uint64_t>;

constexpr const char* lost_reason = "lost from the tub";
constexpr const char* damaged_reason = "damaged";

std::optional<std::uint64_t> find_unsigned(const JsonRecord& record, std::string_view name) {
  const auto* number = std::get_if<std::uint64_t>(record.find_value(name));
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

/// Skips corrupt and deleted records, counts missing ones, and starts an episode at each session.
struct TubFilter {
  const RecordIndexSet* deleted = nullptr;
  /// Receives the next expected `_index`. If null, gaps in `_index` are not counted as lost.
  std::uint64_t* end_index = nullptr;

  std::uint64_t expected_index = 0;
  std::optional<JsonValue> session{};
  std::optional<std::uint64_t> timestamp_ms{};

  bool operator()(const JsonRecord& record, std::size_t line, Table& table) {
    const bool is_valid = record.error.empty();
    const std::uint64_t index =
        is_valid ? find_unsigned(record, "_index").value_or(expected_index) : expected_index;
    if (end_index != nullptr && index > expected_index)
      table.skip_rows(0, lost_reason, index - expected_index);
    expected_index = index + 1;
    if (end_index != nullptr) *end_index = expected_index;
    if (!is_valid || (deleted != nullptr && deleted->contains(index))) {
      table.skip_rows(line, is_valid ? "deleted" : damaged_reason);
      return false;
    }
    if (starts_session(record) && table.row_count > 0) {
      if (table.episode_starts.empty()) table.episode_starts.push_back(0);
      table.episode_starts.push_back(table.row_count);
    }
    return true;
  }

  /// Older tubs have no `_session_id`. There a long pause or a clock reset separates sessions.
  bool starts_session(const JsonRecord& record) {
    constexpr std::uint64_t max_pause_ms = 10'000;
    const JsonValue* session_id = record.find_value("_session_id");
    const auto previous_session =
        std::exchange(session, session_id != nullptr ? std::optional(*session_id) : std::nullopt);
    auto now = find_unsigned(record, "_timestamp_ms");
    if (!now) now = find_unsigned(record, "milliseconds");
    const auto previous = std::exchange(timestamp_ms, now);
    if (session || previous_session) return session != previous_session;
    return now && previous && std::max(*now, *previous) - std::min(*now, *previous) > max_pause_ms;
  }
};

RecordIndexSet parse_indices(const nlohmann::json& list) {
  RecordIndexSet indices;
  for (const auto& index : list.get_ref<const nlohmann::json::array_t&>())
    indices.insert(index.get_ref<const nlohmann::json::number_unsigned_t&>());
  return indices;
}

Table read_catalogs(const Path& directory, const ChooseColumns& choose) {
  // Lines 1 to 4 contain the input names, their types, user metadata and manifest metadata.
  constexpr std::size_t catalogs_line = 5;
  LineReader manifest(directory / "manifest.json");
  std::string_view line;
  for (std::size_t number = 0; number < catalogs_line; ++number)
    line = manifest.read_line().value_or("");

  std::vector<Path> catalogs;
  RecordIndexSet deleted;
  std::uint64_t written_count = 0;
  try {
    const auto listing = nlohmann::json::parse(line);
    for (const auto& name : listing.at("paths"))
      catalogs.push_back(directory / Path(name.get<std::string>()).filename());
    deleted = parse_indices(listing.at("deleted_indexes"));
    if (const auto found = listing.find("current_index");
        found != listing.end() && found->is_number_unsigned())
      written_count = *found;
  } catch (const nlohmann::json::exception&) {
    throw InputError(
        "{}, line {}: expected a DonkeyCar tub's \"paths\" and \"deleted_indexes\"; restore "
        "the manifest{}",
        manifest.path(), catalogs_line,
        expand_glob(directory, "*.catalog").empty()
            ? ""
            : fmt::format(", or read every record, deleted or not, from '{}'",
                          (directory / "*.catalog").string()));
  }
  const auto is_absent = [](const Path& catalog) {
    std::error_code ignored_error;
    return !exists(catalog, ignored_error) && !ignored_error;
  };
  // If all are missing, keep them so that reading reports the error.
  if (!std::ranges::all_of(catalogs, is_absent)) std::erase_if(catalogs, is_absent);
  std::uint64_t end_index = 0;
  Table table = read_json_records(directory, catalogs, TubFilter{&deleted, &end_index}, choose);
  if (written_count > end_index) table.skip_rows(0, lost_reason, written_count - end_index);
  return table;
}

Table read_record_files(const Path& directory, const ChooseColumns& choose) {
  RecordIndexSet excluded;
  if (const Path list = directory / "exclude.json"; exists(list)) {
    try {
      excluded = parse_indices(nlohmann::json::parse(read_file(list)));
    } catch (const nlohmann::json::exception&) {
      throw InputError(
          "{} is not a list of record numbers; restore it, or delete it to read every record",
          list.string());
    }
  }
  std::vector<Path> records;
  std::size_t deleted_count = 0, empty_count = 0;
  std::vector<std::size_t> gaps;
  std::uint64_t previous_number = 0;
  for (const Path& file : expand_glob(directory, "record_*.json")) {
    const std::string digits = file.stem().string().substr(std::string_view("record_").size());
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size()) continue;  // E.g. a copy.
    std::error_code ignored_error;
    if (excluded.contains(number)) {
      ++deleted_count;
    } else if (file_size(file, ignored_error) == 0) {
      ++empty_count;
    } else {
      if (!records.empty() && number != previous_number + 1) gaps.push_back(records.size());
      records.push_back(file);
      previous_number = number;
    }
  }
  Table table = read_json_records(directory, records, TubFilter{}, choose);
  // A corrupt record produces no row, so each one before a gap decrements the gap's row index.
  const std::vector<std::size_t> damaged_rows = table.gaps;
  for (const std::size_t gap : gaps) {
    std::size_t row = gap;
    for (const std::size_t damaged_row : damaged_rows) row -= damaged_row < row ? 1 : 0;
    table.gaps.push_back(row);
  }
  std::ranges::sort(table.gaps);
  table.skip_rows(0, "deleted", deleted_count);
  table.skip_rows(0, damaged_reason, empty_count);
  return table;
}

}  // namespace

bool is_tub(const Path& directory) {
  return !expand_glob(directory, "manifest.json").empty() ||
         !expand_glob(directory, "record_[0-9]*.json").empty();
}

Table read_tub(const Path& directory, const ReadOptions& /*options*/, const ChooseColumns& choose) {
  return exists(directory / "manifest.json") ? read_catalogs(directory, choose)
                                             : read_record_files(directory, choose);
}

Table read_catalog(const Path& path, const ReadOptions& /*options*/, const ChooseColumns& choose) {
  return read_json_records(path, {path}, TubFilter{}, choose);
}

}  // namespace policyfit
