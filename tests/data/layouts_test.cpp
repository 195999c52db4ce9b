// Row layout inference, the mapping of arrays to columns, and data set directories.
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "data/file_list.hpp"
#include "data/inspect.hpp"
#include "data/observations.hpp"
#include "data/readers/row_layout.hpp"
#include "data/sample_files.hpp"

namespace policyfit {
namespace {

using Catch::Matchers::ContainsSubstring;
using namespace samples;

const Values expected_step_actions = {-20.5, 19.5, -18.5, 23.5, 0.25, -3};
const EpisodeIndices expected_step_episodes = {0, 0, 1, 1, 1, 2};

TEST_CASE("the padding row of each Minari episode is dropped") {
  const std::string name =
      GENERATE("minari", "minari/data", "minari/data/*/*.parquet", "minari_arrow");
  CHECK(load_actions(get_sample_path(name), "actions") == expected_step_actions);
  CHECK(load_columns(get_sample_path(name), "actions", {"observations"}).episodes ==
        expected_step_episodes);

  const TemporaryDirectory scratch;
  const Path copy = scratch.create_file("one.parquet",
                                        read_file(get_sample_path("minari/data/0/part-0.parquet")));
  CHECK(load_actions(copy, "actions") == Values{-20.5, 19.5});
}

TEST_CASE("an imitation directory loads its trajectories and ignores cache files") {
  const TemporaryDirectory directory;
  directory.create_file("state.json", "{}");
  directory.create_file("data-00000-of-00001.arrow",
                        read_file(get_sample_path("steps_episodes.arrow")));
  directory.create_file("cache-1.arrow", "no data");
  CHECK(load_actions(directory.path(), "acts") == expected_step_actions);
  CHECK(load_columns(directory.path(), "acts", {"obs"}).episodes == expected_step_episodes);
}

TEST_CASE("a LeRobot directory names its columns, and array names precede group names") {
  const Demonstrations data =
      load_columns(get_sample_path("lerobot"), "action", {"observation.state"});
  CHECK(data.action_names == Names{"action.elbow", "action.gripper"});
  CHECK(data.episodes == expected_step_episodes);
  const Demonstrations joint = load_columns(get_sample_path("lerobot"), "elbow", {"gripper"});
  CHECK(joint.action_names == Names{"action.elbow"});
  CHECK(joint.observation_names == Names{"observation.state.gripper"});
  CHECK(load_actions(get_sample_path("lerobot"), "action[0]") == expected_step_actions);

  // A policy trained on the Parquet files can predict on the directory, and vice versa.
  const Path files = get_sample_path("lerobot/data/**/*.parquet");
  CHECK(load_columns(files, "action").action_names == Names{"action[0]", "action[1]"});
  const Names observation_names = {"observation.state[0]", "observation.state.gripper"};
  for (const Path& path : {files, get_sample_path("lerobot")}) {
    CHECK(
        load_observations({.files = {path}, .observations = observation_names}).observation_names ==
        observation_names);
  }
}

TEST_CASE("separate .npy files are joined by column, or the error explains how to name them") {
  const TemporaryDirectory directory;
  for (const std::string number : {"1", "2"}) {
    directory.create_file("states_" + number + ".npy", make_npy_bytes("'|u1'", "(2, 2)", "ABCD"));
    directory.create_file("actions_" + number + ".npy",
                          make_npy_bytes("'|u1'", "(2,)", "E" + number));
  }
  for (const Path& path : {directory.path(), directory.path() / "*.npy"}) {
    CHECK(load_actions(path, "actions") == Values{69, 49, 69, 50});
    CHECK(load_columns(path, "actions", {"states"}).episodes == EpisodeIndices{0, 0, 1, 1});
  }
  directory.create_file("other/x.npy", make_npy_bytes("'|u1'", "(2, 2)", "ABCD"));
  directory.create_file("other/y.npy", make_npy_bytes("'|u1'", "(2,)", "EF"));
  CHECK_THAT(catch_load_error(directory.path() / "other/*.npy", "1"),
             ContainsSubstring("side by side"));
}

TEST_CASE("the glob suggested for an unrecognised directory matches its files") {
  const Path file = GENERATE("a.csv", "logs/a.jsonl", "data/train/a.parquet", "tub/record_1.json");
  const TemporaryDirectory directory;
  directory.create_file("notes.md", "");
  CHECK_THAT(catch_load_error(directory.path()),
             ContainsSubstring("no data file") && !ContainsSubstring("*"));
  directory.create_file(file, "a");
  const std::string message = catch_load_error(directory.path());
  const std::size_t start = message.find('\'') + 1;
  const std::vector<Path> found =
      expand_glob({}, message.substr(start, message.size() - start - 1));
  REQUIRE(found.size() == 1);
  CHECK((directory.path() / file).string().starts_with(found[0].string()));
}

TEST_CASE("JSON may contain one list per column, or a list of records") {
  const std::string text = GENERATE(
      R"({"dt": 0.1, "speed": [1, 2, 3], "steer": [4, 5, NaN]})",
      "{\n \"speed\": [1,\n 2, 3],\n \"steer\": [4, 5, null]\n}",
      R"({"speed": {"0": 1, "5": 2, "10": 3}, "steer": {"0": 4, "5": 5, "10": null}})",
      R"([{"speed": 1, "steer": 4}, {"speed": 9}, {"steer": 5, "speed": 2}, {"speed": 3}])",
      "{\"speed\": [1], \"steer\": [4]}\n{\"speed\": [2, 3], \"steer\": [5, null]}");
  const TemporaryDirectory scratch;
  const Demonstrations data =
      load_columns(scratch.create_file("log.json", text), "steer", {"speed"});
  CHECK(std::ranges::equal(data.actions.values, Values{4, 5}));
  CHECK(std::ranges::equal(data.observations.values, Values{1, 2}));
}

TEST_CASE("text in a JSON list is valid as an episode label and rejected as a number") {
  const TemporaryDirectory scratch;
  const Path path =
      scratch.create_file("log.json", R"({"run": ["a", "a", "b"], "steer": [1, 2, 3]})");
  CHECK(load_columns(path, "steer", {}, "run").episodes == EpisodeIndices{0, 0, 1});
  CHECK_THAT(catch_load_error(path, "run"), ContainsSubstring("row 1: column 'run' holds 'a'"));
}

TEST_CASE("a single JSON record loads as one row of observations") {
  const TemporaryDirectory scratch;
  const Path path = scratch.create_file("one.jsonl", R"({"obs": [1, 2]})");
  CHECK(load_observations({.files = {path}, .observations = {"obs[0]", "obs[1]"}})
            .observations.rows == 1);
}

TEST_CASE("the error for an ambiguous row layout names the `rows` option") {
  const TemporaryDirectory scratch;
  const std::string line = R"({"acts": [[1, 1], [1, 1], [1, 1], [1, 1]], "obs": [1, 1]})"
                           "\n";
  for (const Path& path : {get_sample_path("chunks.npz"),
                           scratch.create_file("a.jsonl", fmt::format("{0}{0}{0}{0}{0}", line))}) {
    CHECK_THAT(catch_load_error(path),
               ContainsSubstring("4 × 2") && ContainsSubstring("`rows: episodes`"));
    CHECK(load_columns(path, "obs").row_count() == 5);
    const auto load_as = [&](RowKind row_kind) {
      return testing::load_file(path, {.action = {"acts"}, .read_options = {.rows = row_kind}});
    };
    CHECK(load_as(RowKind::steps).actions.columns == 8);
    CHECK(load_as(RowKind::episodes).row_count() == 20);
    CHECK(load_as(RowKind::episodes).episode_count() == 5);
  }
  CHECK_THAT(
      catch_load_error(
          scratch.create_file("a.npy", make_npy_bytes("'|u1'", "(2, 2, 2)", "ABCDEFGH")), "1"),
      ContainsSubstring("rows: steps"));
}

TEST_CASE("coincidentally equal shapes do not imply one episode per row") {
  const std::vector<std::vector<RowShape>> cases = {
      {{"actions", {2}},
       {"observations", {4}},
       {"infos/goal", {2}},
       {"rewards", {}}},  // D4RL's mazes
      {{"actions", {3}}, {"obs", {4, 84, 84}}},
      {{"actions", {3}}, {"obs/rotation", {3, 3}}},
      {{"action", {6}}, {"observation.state", {6}}},
      {{"angle", {}},
       {.name = "boxes", .shape = {5, 4}, .ragged = true},
       {.name = "scores", .shape = {5}, .ragged = true}},
      {{"", {360}}},
  };
  for (const std::vector<RowShape>& arrays : cases) {
    CAPTURE(arrays.back().name);
    const RowLayout row_layout = infer_row_layout(arrays, {});
    CHECK(row_layout.kind == RowKind::steps);
    CHECK_FALSE(row_layout.ambiguous_array);
  }
  CHECK(
      infer_row_layout(std::vector<RowShape>{{"acts", {50}}, {"obs", {51, 4}}, {"rews", {50}}}, {})
          .kind == RowKind::episodes);
  const std::vector<RowShape> ragged_arrays = {{.name = "u", .shape = {50}, .ragged = true},
                                               {.name = "x", .shape = {50}, .ragged = true}};
  CHECK(infer_row_layout(ragged_arrays, {}).ambiguous_array);
}

TEST_CASE("images of any size are excluded unless selected by name") {
  const Demonstrations data = load_columns(get_sample_path("extras.h5"), "acts", {"obs"});
  CHECK(data.observation_names == Names{"obs/eef[0]", "obs/eef[1]"});
  CHECK(std::ranges::any_of(data.notes, [](const std::string& note) {
    return note.ends_with("'obs/depth', 'obs/front'.");
  }));
  CHECK(load_columns(get_sample_path("extras.h5"), "acts", {"obs/depth"}).observations.columns ==
        6);
}

TEST_CASE("an unusable array is an error only if selected, and the error gives the reason") {
  CHECK(inspect_data({get_sample_path("extras.h5")}).columns.size() == 4);
  CHECK(load_actions(get_sample_path("extras.h5"), "unwritten") == Values(6, 7));
  CHECK_INPUT_ERROR(load_columns(get_sample_path("extras.h5"), "acts", {"states"}), "'data/demo_1'",
                    "8 rows, expected 3");
  CHECK_INPUT_ERROR(load_columns(get_sample_path("extras.h5"), "acts", {"scene"}),
                    "[3] in 'data/demo_1', but [2]");
  CHECK_INPUT_ERROR(load_columns(get_sample_path("extras.h5"), "acts", {"lzf"}), "gzip");
  CHECK(inspect_data({get_sample_path("extras.npz")}).episode_count == 2U);
  CHECK_INPUT_ERROR(load_columns(get_sample_path("extras.npz"), "acts", {"joints"}),
                    "unsupported dtype");
  CHECK(inspect_data({get_sample_path("ragged.parquet")}).row_count == 100);
}

TEST_CASE("a version 1 .npy header is decoded as Latin-1") {
  const TemporaryDirectory scratch;
  CHECK(load_actions(
            scratch.create_file("a.npy", make_npy_bytes("[('angle_\xB0', '|u1')]", "(1,)", "A")),
            "angle_°") == Values{65});
}

}  // namespace
}  // namespace policyfit
