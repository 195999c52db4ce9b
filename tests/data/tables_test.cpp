#include <cmath>
#include <numeric>

#include <catch2/catch_approx.hpp>
#include <fmt/format.h>
#include <sys/stat.h>

#include "core/random.hpp"
#include "data/column_statistics.hpp"
#include "data/inspect.hpp"
#include "data/load_helpers.hpp"
#include "data/observations.hpp"
#include "data/scenario_template.hpp"
#include "report/terminal/inspect_text.hpp"
#include "scenario/study_helpers.hpp"

namespace policyfit::testing {
namespace {

using Catch::Approx;

bool has_substring(std::string_view text, std::string_view substring) {
  return text.find(substring) != text.npos;
}

Names load_observation_names(std::string_view text, const Names& selectors) {
  return load_text(text, {.action = {"steering"}, .observations = selectors}).observation_names;
}

DataSummary inspect_content(std::string_view text) {
  const TemporaryDirectory scratch;
  return inspect_data({scratch.create_file("log.csv", text)});
}

ScenarioTemplate make_template(const Path& file, const std::string& action) {
  return make_scenario_template({.files = {file}, .action = {action}});
}

/// Saves the template's YAML in another directory and loads its demonstrations.
Demonstrations load_from_template(const ScenarioTemplate& scenario_template) {
  const TemporaryDirectory other_directory;
  CAPTURE(scenario_template.scenario);
  const Scenario scenario =
      load_test_scenario(other_directory.create_file("mine.yaml", scenario_template.scenario));
  return load_demonstrations(std::get<FileSource>(scenario.demonstrations));
}

TEST_CASE("columns are selected by name, number, range, array and pattern") {
  const char* text = "Speed,beam_0,beam_1,beam_10,obs[0],obs[1],steering\n1,2,3,4,5,6,7\n";
  const Names beams = {"beam_0", "beam_1", "beam_10"};
  CHECK(load_observation_names(text, {" speed "}) == Names{"Speed"});
  CHECK(load_observation_names(text, {"3", "1", "speed"}) == Names{"beam_1", "Speed"});
  for (const char* selector : {"2-4", "2..4", "2:4", "beam_0..beam_10", "BEAM_*"}) {
    CHECK(load_observation_names(text, {selector}) == beams);
  }
  CHECK(load_observation_names(text, {"beam_?"}) == Names{"beam_0", "beam_1"});
  CHECK(load_observation_names(text, {"obs"}) == Names{"obs[0]", "obs[1]"});
  CHECK(load_observation_names(text, {"obs[*]"}) == Names{"obs[0]", "obs[1]"});
  CHECK(load_observation_names(text, {"*"}).size() == 6);

  CHECK_INPUT_ERROR(load_observation_names(text, {"sped"}), "did you mean 'Speed'",
                    "obs[0]..obs[1]");
  CHECK_INPUT_ERROR(load_observation_names(text, {"0"}), "1 to 7");
  CHECK_INPUT_ERROR(load_observation_names(text, {"2-99999999999999999999999"}), "1 to 7");
  CHECK_INPUT_ERROR(load_observation_names(text, {"4-2"}), "descending");
  CHECK_INPUT_ERROR(load_observation_names(text, {"7"}), "is the action");
  CHECK_INPUT_ERROR(load_observation_names("x,x,steering\n1,2,3\n", {"x"}), "columns 1 and 2");
}

TEST_CASE("weight, scale, episode and when are read") {
  const char* text = "run,n,near,a,b\nx,2,true,1,10\nx,0,1,2,20\ny,0.5,FALSE,3,30\nx,1,0,4,40\n";
  FileSource source{
      .action = {"a", "b"}, .episode = "run", .weight = "n", .when = "near", .scale = {2, -1}};
  const auto data = load_text(text, source);
  CHECK(data.actions.values == Values{2, -10, 6, -30, 8, -40});
  CHECK(data.weights == Values{2, 0.5, 1});
  CHECK(data.episodes == EpisodeIndices{0, 1, 0});
  CHECK(data.at_risk == std::vector{true, false, false});
  CHECK(data.skipped.at(0).first_lines == LineNumbers{3});

  CHECK(load_text(text, {.action = {"a", "b"}, .scale = {3}}).actions(0, 1) == 30);
  CHECK_INPUT_ERROR(load_text(text, {.action = {"a"}, .scale = {1, 2}}), "2 values", "1 action");
  CHECK_INPUT_ERROR(load_text(text, {.action = {"a"}, .when = "n"}), "line 2", "0 or 1");
  CHECK_INPUT_ERROR(load_text(text, {.action = {"a"}, .weight = "2-3"}), "expected exactly one");
  CHECK_INPUT_ERROR(load_text("n,a\n-1,2\n", {.action = {"a"}, .weight = "n"}), "line 2",
                    "negative");
  const char* timestamps = "id,a\n1700000000000000001,1\n1700000000000000002,1\n";
  CHECK(load_text(timestamps, {.action = {"a"}, .episode = "id"}).episodes == EpisodeIndices{0, 1});
}

TEST_CASE("each file of a glob or list is an episode") {
  const TemporaryDirectory scratch;
  scratch.create_file("logs/run10.csv", "Steering;x\n3;30\n");
  scratch.create_file("logs/run2.csv", "x,steering\n10,1\n20,2\n");
  scratch.create_file("logs/old/run1.csv", "x,steering\n0,0\n");
  const auto load_files = [&](const Names& files) {
    return load_demonstrations({.base_directory = scratch.path(),
                                .files = files,
                                .action = {"steering"},
                                .observations = {"*"}});
  };
  CHECK(load_files({"logs/*.csv"}).actions.values == Values{1, 2, 3});
  CHECK(load_files({"logs/*.csv"}).observations.values == Values{10, 20, 30});
  CHECK(load_files({"logs/*.csv"}).episodes == EpisodeIndices{0, 0, 1});
  CHECK(load_files({"logs\\run10.csv", "logs/*.csv"}).actions.values == Values{3, 1, 2});
  CHECK(load_files({"**/run*.csv"}).episode_count() == 3);
  CHECK_INPUT_ERROR(load_files({"logs/run3.csv"}), "no file", "run2.csv");
  CHECK_INPUT_ERROR(load_files({"*.tsv"}), "no file matches");
  CHECK_INPUT_ERROR(load_files({"C:\\logs\\a.csv"}), "Windows path");
  REQUIRE(mkfifo((scratch.path() / "pipe").c_str(), 0600) == 0);
  CHECK_INPUT_ERROR(load_files({"pipe"}), "is a pipe");
  scratch.create_file("other.csv", "y,steering\n0,0\n");
  CHECK_INPUT_ERROR(load_files({"logs/run2.csv", "other.csv"}), "'x'", "other.csv");

  const DataSummary summary =
      inspect_data({scratch.path() / "logs/*.csv", scratch.path() / "other.csv"});
  CHECK(summary.row_count == 4);
  CHECK(summary.episode_count == 3);
  REQUIRE(summary.columns.size() == 3);
  CHECK(summary.columns[0].numbers.value().mean == 20);
  CHECK(summary.columns[0].missing_count == 1);
  CHECK(summary.columns[1].numbers.value().mean == 1.5);
}

TEST_CASE("observations for a prediction keep missing values as NaN") {
  const TemporaryDirectory scratch;
  const auto data = load_observations(
      {.files = {scratch.create_file("log.csv", "a,b\n1,2\n,4\n")}, .observations = {"b", "a"}});
  CHECK(data.observations(1, 0) == 4);
  CHECK(std::isnan(data.observations(1, 1)));
}

TEST_CASE("public CSV files match their published statistics") {
  const auto check_data_set = [](const char* name, const FileSource& source, std::size_t row_count,
                                 Gaussian expected, double margin) {
    CAPTURE(name);
    auto data = load_file(get_real_data_path(name), source);
    const Gaussian actual = compute_column_moments(data.actions, 0, data.weights);
    CHECK(data.row_count() == row_count);
    CHECK(data.skipped.empty());
    CHECK(actual.mean == Approx(expected.mean).margin(margin));
    CHECK(actual.sd == Approx(expected.sd).margin(margin));
    return data;
  };
  check_data_set("avoiding_crossings.csv", {.action = {"offset"}}, 74, {0.017228, 0.081227}, 5e-7);
  check_data_set("bike_hour.csv", {.action = {"hr"}, .weight = "cnt"}, 17'379, {14.1552, 5.0360},
                 5e-5);
  const auto udacity =
      check_data_set("udacity_driving_log.csv", {.action = {"4"}, .observations = {"7"}}, 3530,
                     {-0.004374, 0.228366}, 5e-7);
  CHECK(std::ranges::count(udacity.actions.values, 0.0) == Approx(0.66 * 3530).margin(18));
  CHECK(load_file(get_real_data_path("avoiding_obstacles.csv"), {.action = {"*"}})
            .actions.values.size() == 18);

  const auto paths = make_scenario_template({.files = {get_real_data_path("avoiding.csv")},
                                             .action = {"step_*"},
                                             .observations = {"x,y"}});
  CHECK(paths.demonstrations.row_count() == 5007);
  CHECK(paths.demonstrations.episode_count() == 74);
  CHECK(paths.demonstrations.observations(0, 0) == Approx(0.525).margin(5e-4));
  CHECK(paths.demonstrations.observations(0, 1) == Approx(-0.28).margin(5e-4));
}

TEST_CASE("inspect distinguishes numbers, missing values and text") {
  const DataSummary summary = inspect_content(
      "episode,image,steering,none,same\n1,a.jpg,-1,,2\n1,b.jpg,3,,2\n# "
      "x\n2,c,left,,2\n2,d,inf,,2\n");
  const Json json = make_summary_json(summary);
  CHECK(json["rows"] == 4);
  CHECK(json["episodes"] == 2);
  CHECK(json["skipped"][0]["first_lines"] == Json{4});
  CHECK(json["columns"][1]["mean"].is_null());
  CHECK(json["columns"][3]["missing"] == 4);
  const Json expected = {{"number", 3}, {"name", "steering"}, {"mean", 1},    {"sd", 2},
                         {"min", -1},   {"max", 3},           {"missing", 1}, {"text", 1}};
  for (const auto& [key, value] : expected.items()) CHECK(json["columns"][2][key] == value);

  const std::string text = render_data_summary(summary, ColourMode::plain);
  CAPTURE(text);
  for (const char* substring :
       {"4 rows, 5 columns, 2 episodes by 'episode'", "█                  █", "text: a.jpg",
        "empty", "constant", "'left'", "line 5", "(line 4)"}) {
    CHECK(has_substring(text, substring));
  }
  CHECK_FALSE(has_substring(
      render_data_summary(inspect_content("a\x1b[2J,b\n1,\x1b[2J\n"), ColourMode::plain), "\x1b"));
  CHECK_INPUT_ERROR(inspect_content("a,b\n"), "no data rows");
}

TEST_CASE("inspect's statistics are exact at any offset and scale") {
  RandomStream random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const double unit = std::ldexp(1.0, static_cast<int>(random() % 1960) - 1000);
    const double offset = static_cast<double>(random() % 1'000'000'000'000) - 5e11;
    std::string text = "steering\n";
    for (const double value : {2, 4, 4, 4, 5, 5, 7, 9}) {
      text += fmt::format("{}\n", (offset + value) * unit);
    }
    const NumberSummary numbers = inspect_content(text).columns.at(0).numbers.value();
    CHECK(numbers.mean == (offset + 5) * unit);
    CHECK(numbers.sd == 2 * unit);
    CHECK(std::reduce(numbers.histogram.begin(), numbers.histogram.end()) == 8);
  }
}

TEST_CASE("inspect collapses 360 beams into a few lines") {
  std::string names = "steering";
  std::string values = "0";
  for (int beam = 0; beam < 360; ++beam) {
    names += fmt::format(",beam_{}", beam);
    values += fmt::format(",{}", beam);
  }
  const DataSummary summary = inspect_content(names + '\n' + values + '\n');
  const std::string text = render_data_summary(summary, ColourMode::plain);
  CAPTURE(text);
  CHECK(summary.columns.size() == 361);
  CHECK(std::ranges::count(text, '\n') < 15);
  for (const char* substring : {"2 beam_0", "354 more", "356", "361 beam_359"})
    CHECK(has_substring(text, substring));
}

TEST_CASE("a scenario template loads the same data for any file and column name") {
  const TemporaryDirectory scratch;
  for (const std::string name :
       {"steering",     "null",       "No",       "a: b",     "#1 x", "*x",  "[deg]",
        "Speed, km/h",  "it's",       "a\\b",     "1e3",      "~",    "007", "-",
        "\u89d2\u5ea6", "\U0001F697", "a\u00a0b", "a\u2028b", "@a",   "{a}", "a #b"}) {
    std::string file = name + ".csv";
    std::ranges::replace(file, '\\', '_');
    const Path path = scratch.create_file(file, fmt::format("t,x,\"{}\"\n0,1,2\n0,3,4\n", name));
    CAPTURE(name);
    const auto as_action = load_from_template(
        make_scenario_template({.files = {path}, .action = {name}, .observations = {"t, x"}}));
    CHECK(as_action.actions.values == Values{2, 4});
    CHECK(as_action.observation_names == Names{"t", "x"});
    const auto as_observation = load_from_template(
        make_scenario_template({.files = {path}, .action = {"2"}, .observations = {name, "t"}}));
    CHECK(as_observation.observations(1, 0) == 4);
  }
}

TEST_CASE(
    "a scenario template uses only an unambiguous episode column, and sets no collision band") {
  const TemporaryDirectory scratch;
  const auto load_episodes = [&](std::string_view text) {
    return load_from_template(make_template(scratch.create_file("log.csv", text), "a")).episodes;
  };
  CHECK(load_episodes("Episode_ID,a\n7,1\n3,1\n7,1\n") == EpisodeIndices{0, 1, 0});
  CHECK(load_episodes("lap,a\n1,1\n1,1\n2,1\n") == EpisodeIndices{0, 0, 1});
  CHECK(load_episodes("drive,a\n0,1\n1,1\n0,1\n").empty());
  CHECK(load_episodes("episode,a\n0,1\n,1\n1,1\n").empty());
  CHECK(load_episodes("episode_reward,a\n0,1\n1,1\n").empty());

  const Path log = std::filesystem::relative(scratch.create_file("log.csv", "a,b\n1,2\n"));
  std::string text = make_template(log, "a,b").scenario;
  CHECK_FALSE(load_test_scenario(scratch.create_file("deep/mine.yaml", text)).collision);
  text.erase(text.find("# collision:"), 2);
  const Scenario with_collision = load_test_scenario(scratch.create_file("deep/mine.yaml", text));
  CHECK(with_collision.collision);
  CHECK(load_demonstrations(std::get<FileSource>(with_collision.demonstrations)).actions.columns ==
        2);

  CHECK_INPUT_ERROR(make_template(log, "c"), "no column 'c'");
  CHECK_INPUT_ERROR(make_template(scratch.create_file("bad.csv", "a\n1\nleft\n"), "a"), "line 3");
  CHECK_INPUT_ERROR(make_template(scratch.create_file("caf\xE9.csv", "a\n1\n"), "a"), "rename");
}

}  // namespace
}  // namespace policyfit::testing
