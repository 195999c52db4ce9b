#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/random.hpp"
#include "data/sample_files.hpp"

namespace policyfit {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace samples;

std::size_t count_skipped_rows(const Demonstrations& data, std::string_view reason) {
  const auto found = std::ranges::find(data.skipped, reason, &SkippedRows::reason);
  return found == data.skipped.end() ? 0 : found->count;
}

struct TubManifest {
  int catalog_count;
  int record_count;
  std::string deleted_indices;
};

void write_tub_manifest(const TemporaryDirectory& tub, const TubManifest& manifest) {
  std::string paths;
  for (int i = 0; i < manifest.catalog_count; ++i)
    paths += fmt::format("{}\"catalog_{}.catalog\"", i > 0 ? ", " : "", i);
  tub.create_file("manifest.json",
                  fmt::format("[]\n[]\n{{}}\n{{}}\n{{\"paths\": [{}], "
                              "\"current_index\": {}, \"deleted_indexes\": [{}]}}\n",
                              paths, manifest.record_count, manifest.deleted_indices));
}

TEST_CASE("a tub is read without its deleted records") {
  CHECK(load_actions(get_sample_path("tub"), "user/angle") == Values{0.2, 0.3, 0.5});
  CHECK(load_columns(get_sample_path("tub"), "user/angle").skipped.at(0).first_lines ==
        LineNumbers{1, 4});

  const TemporaryDirectory scratch;
  const std::string manifest = read_file(get_sample_path("tub/manifest.json"));
  scratch.create_file("manifest.json", manifest);
  CHECK_THAT(catch_load_error(scratch.path()), ContainsSubstring("catalog_0.catalog"));
  scratch.create_file("manifest.json", manifest.substr(0, manifest.size() - 5));
  CHECK_THAT(catch_load_error(scratch.path()), ContainsSubstring("manifest.json, line 5"));
}

TEST_CASE("a tub with random data loss keeps every intact, undeleted record") {
  RandomStream random(GENERATE(1, 2, 3, 4, 5, 6, 7, 8));
  const TemporaryDirectory tub;
  Values expected;
  std::string deleted_indices = "1000";
  std::size_t corrupt_count = 0;
  const int lost_catalog = static_cast<int>(random.draw_index(8));
  for (int catalog = 0; catalog < 4; ++catalog) {
    std::string text;
    for (int index = 30 * catalog; index < 30 * (catalog + 1) && catalog != lost_catalog; ++index) {
      const std::string record = fmt::format(R"({{"_index": {0}, "angle": {0}}})", index);
      const bool is_deleted = random.draw_index(4) == 0;
      if (is_deleted) deleted_indices += fmt::format(", {}", index);
      const auto outcome = random.draw_index(10);
      if (outcome == 0) continue;
      corrupt_count += outcome < 3 ? 1 : 0;
      if (outcome == 1) text += record.substr(0, 1 + random.draw_index(record.size() - 1)) + '\n';
      if (outcome == 2) text += std::string(40, '\0') + '\n';
      if (outcome > 2) text += record + '\n';
      if (outcome > 2 && !is_deleted) expected.push_back(index);
    }
    if (catalog != lost_catalog) tub.create_file(fmt::format("catalog_{}.catalog", catalog), text);
  }
  write_tub_manifest(tub,
                     {.catalog_count = 4, .record_count = 120, .deleted_indices = deleted_indices});
  CHECK(load_actions(tub.path(), "angle") == expected);
  const Demonstrations data = load_columns(tub.path(), "angle");
  CHECK(count_skipped_rows(data, "damaged") == corrupt_count);
  CHECK(data.row_count() + corrupt_count + count_skipped_rows(data, "deleted") +
            count_skipped_rows(data, "lost from the tub") ==
        120);
}

TEST_CASE("a tub's episodes are split by session ID, or else at long pauses") {
  const TemporaryDirectory tub;
  write_tub_manifest(tub, {.catalog_count = 1, .record_count = 4});
  const auto load_episodes = [&](const Names& extra_fields) {
    std::string text;
    for (const std::string& fields : extra_fields) text += "{\"angle\": 1, " + fields + "}\n";
    tub.create_file("catalog_0.catalog", text);
    return load_columns(tub.path(), "angle").episodes;
  };
  CHECK(load_episodes({R"("_session_id": "a", "_timestamp_ms": 0)",
                       R"("_session_id": "a", "_timestamp_ms": 99000)", R"("_session_id": "b")"}) ==
        EpisodeIndices{0, 0, 1});
  CHECK(load_episodes({R"("_timestamp_ms": 0)", R"("_timestamp_ms": 900)",
                       R"("_timestamp_ms": 99000)"}) == EpisodeIndices{0, 0, 1});
}

TEST_CASE("a file-per-record tub is one episode, without excluded and corrupt records") {
  const TemporaryDirectory tub;
  for (int i = 0; i < 12; ++i)
    tub.create_file(fmt::format("record_{}.json", i), fmt::format(R"({{"angle": {}}})", i));
  tub.create_file("record_4.json", "");
  tub.create_file("record_5.json", R"({"ang)");
  tub.create_file("exclude.json", "[1, 10]");
  CHECK(load_actions(tub.path(), "angle") == Values{0, 2, 3, 6, 7, 8, 9, 11});
  const Demonstrations data = load_columns(tub.path(), "angle");
  CHECK(data.episodes.empty());
  CHECK(count_skipped_rows(data, "damaged") == 2);
  CHECK(count_skipped_rows(data, "deleted") == 2);
}

}  // namespace
}  // namespace policyfit
