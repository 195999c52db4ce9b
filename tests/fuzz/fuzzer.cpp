// Passes libFuzzer's inputs to the parser for the file name in POLICYFIT_FUZZ_FILE; see
// scripts/fuzz. Any outcome other than a result or an InputError is a bug.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include <boost/crc.hpp>

#include "core/errors.hpp"
#include "data/data_sets.hpp"
#include "policy_files/saved_policy.hpp"
#include "scenario/study.hpp"

namespace policyfit {
namespace {

/// Recomputes a saved policy's checksum, which would otherwise reject every mutated input.
void update_checksum(std::string& bytes) {
  constexpr std::string_view prefix = R"("crc32":")";
  const std::size_t offset = bytes.find(prefix);
  if (offset == std::string::npos) return;
  bytes.replace(offset + prefix.size(), 8, "00000000");
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  bytes.replace(offset + prefix.size(), 8, fmt::format("{:08x}", crc.checksum()));
}

/// Most inputs use auto-detection. For the rest, `input_size` selects explicit options.
ReadOptions make_read_options(std::size_t input_size) {
  if (input_size % 8 == 1) return {.header = input_size / 8 % 4, .rows = RowKind::episodes};
  if (input_size % 8 == 2)
    return {.separator = input_size % 16 == 2 ? " " : ";", .decimal = ',', .rows = RowKind::steps};
  return {};
}

void read_every_column(const Path& path, const ReadOptions& options) {
  const auto select_all_columns = [](Table& table) {
    for (Column& column : table.columns) column.stores_numbers = column.stores_labels = true;
  };
  const auto check_invariants = [](const Table& table) {
    for (const Column& column : table.columns) {
      if (column.numbers.size() != table.row_count || column.labels.size() != table.row_count)
        std::abort();
    }
    if (!std::ranges::is_sorted(table.episode_starts)) std::abort();
  };
  for_each_table(find_table_sources({}, {path}), options, select_all_columns, check_invariants);
}

void parse_input(const Path& path, std::string bytes) {
  const bool is_policy = path.extension() == ".safetensors";
  if (is_policy) update_checksum(bytes);
  std::ofstream(path, std::ios::binary) << bytes;
  if (is_policy) {
    load_policy(path);
  } else if (path.extension() == ".yaml") {
    load_study(path, {},
               {{{"m-projection"}, {"e-projection", "", {{"entropy_weight", "", 1.0, {0, 9}}}}},
                {heads::gaussian, heads::mixture, heads::flow}});
  } else {
    const bool in_tub = path.filename() == "manifest.json" || path.extension() == ".catalog";
    read_every_column(in_tub ? path.parent_path() : path, make_read_options(bytes.size()));
  }
}

}  // namespace
}  // namespace policyfit

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const file = std::getenv("POLICYFIT_FUZZ_FILE");
  if (file == nullptr) std::abort();
  try {
    policyfit::parse_input(file, std::string(data, data + size));
  } catch (const policyfit::InputError& error) {
    if (*error.what() == '\0') std::abort();
  }
  return 0;
}
