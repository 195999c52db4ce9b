#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "core/random.hpp"
#include "scenario/built_ins.hpp"
#include "scenario/study_helpers.hpp"

using namespace policyfit;
using namespace policyfit::testing;

namespace {

const KnownMixture& get_known_mixture(const Scenario& scenario) {
  return std::get<KnownMixture>(scenario.demonstrations);
}

/// Checks that the resolved YAML, loaded from another directory, gives the same points and text.
void check_round_trip(const Study& study) {
  const TemporaryDirectory scratch;
  INFO(study.resolved_yaml);
  const Study reloaded = load_test_study(scratch.create_file("resolved.yaml", study.resolved_yaml));
  CHECK(reloaded.resolved_yaml == study.resolved_yaml);
  REQUIRE(reloaded.points.size() == study.points.size());
  for (std::size_t index = 0; index < study.points.size(); ++index) {
    const Scenario& first = study.points[index].scenario;
    const Scenario& second = reloaded.points[index].scenario;
    REQUIRE(std::tie(first.title, first.unit, first.density, first.collision, first.world,
                     first.compare, first.seeds, first.seed, first.resample) ==
            std::tie(second.title, second.unit, second.density, second.collision, second.world,
                     second.compare, second.seeds, second.seed, second.resample));
    if (const auto* file = std::get_if<FileSource>(&first.demonstrations)) {
      REQUIRE(std::get<FileSource>(second.demonstrations).files[0] ==
              file->base_directory / file->files[0]);
    } else {
      REQUIRE(first.demonstrations == second.demonstrations);
    }
  }
}

}  // namespace

TEST_CASE("the obstacle scenario loads with the values in its file") {
  const Study study = load_test_study("obstacle");
  CHECK(study.name == "obstacle");
  CHECK_FALSE(study.make_scenario);
  const Scenario& scenario = study.points.at(0).scenario;
  CHECK(get_known_mixture(scenario).components.at(0).intercept == Component{0.5, -20, 5});
  CHECK(get_known_mixture(scenario).components.at(1).intercept == Component{0.5, 20, 5});
  CHECK(scenario.collision->between == Interval{-5, 5});
  CHECK_FALSE(scenario.density.fitted);
  REQUIRE(scenario.compare.size() == 3);
  CHECK(scenario.compare[0] == Config{"m-projection", {"m-projection"}});
  CHECK(scenario.compare[2].name == "e-projection from the centre");
  CHECK(scenario.compare[2].objective.word("gradient") == "path");
  CHECK(scenario.compare[2].training.start.kind == StartOptions::Kind::centre);
}

TEST_CASE("every built-in loads, has a description and round-trips") {
  CHECK(list_built_in_scenarios().size() >= 12);
  for (const BuiltInFile& scenario : list_built_in_scenarios()) {
    CHECK_FALSE(scenario.description.empty());
    check_round_trip(load_test_study(scenario.name));
  }
  for (const BuiltInFile& config : list_built_in_configs()) {
    CHECK_FALSE(config.description.empty());
    CHECK(load_test_scenario("road", {"compare=" + config.name}).compare.at(0).name == config.name);
  }
}

TEST_CASE("a mixture has normalised weights and a slope for each observation") {
  const TemporaryDirectory scratch;
  const Study study = load_test_study(scratch.create_file("mine.yaml", R"(
demonstrations:
  observations: {speed: {uniform: [0, 9]}, offset: {uniform: [-1, 1]}}
  mixture:
    - {weight: 3, mean: -20, sd: 5}
    - {weight: 0, mean: 0, sd: 5}
    - {mean: 20, sd: 4, log_weight_slope: {offset: 2}, mean_slope: {speed: -1}}
  density: {components: 2}
)"));
  const Scenario& scenario = study.points[0].scenario;
  CHECK(scenario.title == "mine");
  CHECK(get_known_mixture(scenario).components ==
        std::vector<KnownMixture::LinearComponent>{{{0.75, -20, 5}, {0, 0}, {0, 0}},
                                                   {{0.25, 20, 4}, {-1, 0}, {0, 2}}});
  CHECK(scenario.density == DensityOptions{.fitted = true, .components = std::vector{2}});
  CHECK(scenario.compare.at(1).name == "e-projection");
  check_round_trip(study);
}

TEST_CASE("paths are relative to the defining file, or to the working directory for --set") {
  const TemporaryDirectory scratch;
  const Path directory = canonical(scratch.path());
  scratch.create_file("sub/policy.safetensors", "");
  scratch.create_file("configs/wide.yaml", "base: narrow.yaml\npolicy: {hidden: [9]}");
  scratch.create_file("configs/narrow.yaml",
                      "objective: alpha\npolicy: {hidden: 2, activation: relu}");
  const Path file = scratch.create_file("sub/mine.yaml", R"(
demonstrations: {file: [logs\*.csv, b.csv], action: 4, observations: [a, lidar_*], scale: 25}
collision: {between: [-1, 1], action: 4, when: ahead}
compare: [../configs/wide.yaml, {name: old, saved: policy.safetensors}]
)");
  const Scenario scenario = load_test_scenario(file);
  CHECK(std::get<FileSource>(scenario.demonstrations) ==
        FileSource{.base_directory = directory / "sub",
                   .files = {"logs/*.csv", "b.csv"},
                   .action = {"4"},
                   .observations = {"a", "lidar_*"},
                   .when = "ahead",
                   .scale = {25}});
  CHECK(scenario.density.fitted);
  CHECK(scenario.compare[0] == Config{"wide",
                                      {"alpha", {{"alpha", 0.5}}},
                                      {.hidden = {9}, .activation = Activation::relu}});
  CHECK(scenario.compare[1].saved == directory / "sub/policy.safetensors");
  CHECK(std::get<FileSource>(load_test_scenario(file, {"demonstrations.file=x.csv"}).demonstrations)
            .base_directory == std::filesystem::current_path());

  check_round_trip(load_test_study(file, {"training.steps=7"}));
  check_round_trip(load_test_study(file, {"sweep={demonstrations.file: [a.csv, b.csv]}"}));
  check_round_trip(load_test_study(scratch.create_file("swept.yaml", minimal_scenario + R"(
compare: [{name: a, base: mse}, alpha]
sweep: {compare.a.base: [configs/wide.yaml, mse], compare.2: [configs/narrow.yaml, alpha]}
)")));
}

TEST_CASE("a new objective or head drops the keys that it does not accept") {
  const auto load_config = [](const std::string& entry, const Overrides& extra_overrides = {}) {
    Overrides overrides = extra_overrides;
    overrides.push_back("compare=[" + entry + "]");
    return load_test_scenario("obstacle", overrides).compare.at(0);
  };
  CHECK(load_config("{base: e-projection, objective: {type: alpha}}").objective ==
        ObjectiveOptions{"alpha", {{"alpha", 0.5}}});
  CHECK(load_config("e-projection", {"objective.alpha=0.25", "objective.type=alpha"}).objective ==
        ObjectiveOptions{"alpha", {{"alpha", 0.25}}});
  CHECK(load_config("{base: mixture-m-projection, policy: {head: gaussian}}").policy ==
        Architecture{});
  CHECK(load_config("alpha", {"policy.head=mixture"}).policy.components == 2);
  CHECK(load_config("m-projection", {"objective=mse"}).policy.head == heads::deterministic);
}

TEST_CASE("an override can set any key") {
  const Scenario scenario = load_test_scenario(
      "objectives",
      {"compare.alpha.training.steps=5", "training.steps=9", "objective.entropy_weight=2",
       "policy.components=3", "compare.1.policy.hidden.2=8", "collision.between.2=7",
       "compare.4.name=j.s", "compare.j.s.training.start={mean: -3, sd: 1}", "resample=yes",
       "seed=18446744073709551615", "demonstrations.count=2e3", "demonstrations.density=fitted"});
  CHECK(scenario.compare[1].training.steps == 9);
  CHECK(scenario.compare[2].training.steps == 5);
  CHECK(scenario.compare[4].objective.number("entropy_weight") == 2);
  CHECK(scenario.compare[4].policy.components == 1);
  CHECK(scenario.compare[6].policy.components == 3);
  CHECK(scenario.compare[0].policy.hidden == std::vector{64, 8});
  CHECK(scenario.compare[3].training.start == StartOptions{StartOptions::Kind::given, {-3}, {1}});
  CHECK(scenario.collision->between == Interval{-5, 7});
  CHECK(scenario.seed == UINT64_MAX);
  CHECK(get_known_mixture(scenario).sample_count == 2000);
  CHECK((scenario.resample && scenario.density.fitted));

  const Scenario reduced = load_test_scenario(
      "obstacle", {"collision=null", "compare.m-projection=null", "demonstrations.two_peaks=null",
                   "demonstrations.mixture=[{mean: 1, sd: 2}]", "demonstrations.mixture.1.sd=3"});
  CHECK_FALSE(reduced.collision);
  CHECK(reduced.compare.size() == 2);
  CHECK(get_known_mixture(reduced).components.at(0).intercept == Component{1, 1, 3});
}

TEST_CASE("a sweep is a grid that --set can change, fix or remove") {
  const std::string gap = "demonstrations.two_peaks.gap";
  const Study study = load_test_study("gap-sweep");
  REQUIRE(study.points.size() == 51);
  CHECK(study.points[3].sweep.dump() == "{\"" + gap + "\":3.3}");
  CHECK(get_known_mixture(study.points[50].scenario).components[1].intercept.mean == 4);
  CHECK(get_known_mixture(study.make_scenario(4.8245)).components[1].intercept.mean == 4.8245 / 2);

  for (const std::string& argument :
       Overrides{"sweep=null", "sweep={}", gap + "=6", "sweep." + gap + "=null",
                 "demonstrations.two_peaks={gap: 6, sd: 1}"}) {
    const Study unswept = load_test_study("gap-sweep", {argument});
    REQUIRE(unswept.points.size() == 1);
    CHECK(unswept.points[0].sweep == Json::object());
  }
  CHECK(load_test_study("gap-sweep", {"sweep." + gap + ".step=1"}).points.size() == 6);
  CHECK(load_test_study("gap-sweep", {"sweep.seeds=[1, 2]"}).points.size() == 102);

  const Study grid =
      load_test_study("obstacle", {"sweep={policy.head: [gaussian, mixture], training.steps: "
                                   "{from: 300000, to: 100000, step: -100000}}"});
  REQUIRE(grid.points.size() == 6);
  CHECK(grid.points[4].sweep.dump() == R"({"policy.head":"mixture","training.steps":200000})");
  CHECK(grid.points[4].scenario.compare[2].training.steps == 200000);
  CHECK_FALSE(grid.make_scenario);
  check_round_trip(grid);
}

TEST_CASE("decimal ranges have no rounding error and include their end") {
  RandomStream random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const int exponent = static_cast<int>(random.draw_index(12)) - 8;
    const int from = static_cast<int>(random.draw_index(200)) - 100;
    const int step = 1 + static_cast<int>(random.draw_index(30));
    const int steps = static_cast<int>(random.draw_index(20));
    const auto format_decimal = [&](int units) { return fmt::format("{}e{}", units, exponent); };
    const Study study = load_test_study(
        "unequal-peaks",
        {fmt::format("sweep={{demonstrations.mixture.1.mean: {{from: {}, to: {}, step: {}}}}}",
                     format_decimal(from), format_decimal(from + steps * step),
                     format_decimal(step))});
    REQUIRE(std::ssize(study.points) == steps + 1);
    for (int index = 0; index <= steps; ++index) {
      REQUIRE(study.points[index].sweep.front() == std::stod(format_decimal(from + index * step)));
    }
  }
}

TEST_CASE("arbitrary strings round-trip through the resolved scenario") {
  const std::vector<std::string> fragments = {"a",  " ", ": ", "#",    "\"", "\\",   "'",
                                              "[",  "}", ",",  "?",    "-",  "null", "1",
                                              "조", "~", "*",  "true", "😀"};
  RandomStream random(2);
  for (int trial = 0; trial < 60; ++trial) {
    std::string text = trial % 2 == 0 ? "" : "x";
    do {
      text += fragments[random.draw_index(fragments.size())];
    } while (random.draw_index(3) > 0 || text.back() == ' ');
    const std::string quoted = Json(text).dump();
    check_round_trip(load_test_study("two-peaks", {"title=" + quoted, "compare.1.name=" + quoted}));
  }
}

TEST_CASE("encodings, line endings and YAML styles give the same scenario") {
  const std::string utf8 =
      "unit: deg\ndemonstrations:\n  two_peaks: {gap: 6, sd: 1}\n  count: 20000\n";
  const std::string merged =
      "unit: deg\ndemonstrations: {<<: [{count: 20_000}], two_peaks: {<<: {gap: 1, sd: 1}, gap: "
      "6}}";
  std::string utf16 = "\xff\xfe";
  std::string windows = "\xef\xbb\xbf";
  for (const char character : utf8) {
    utf16 += {character, '\0'};
    windows += character == '\n' ? "\r\n" : std::string{character};
  }
  const TemporaryDirectory scratch;
  const std::string expected = load_test_study(scratch.create_file("a.yaml", utf8)).resolved_yaml;
  for (const std::string& text :
       Overrides{utf16, windows, "# old Mac\runit: deg\r" + minimal_scenario,
                 "# 5\xb0 in Latin-1\n---\n" + utf8 + "---\n",
                 R"({"unit": "deg", "demonstrations": {"two_peaks": {"gap": "6", "sd": +1.0}}})",
                 merged}) {
    CHECK(load_test_study(scratch.create_file("a.yaml", text)).resolved_yaml == expected);
  }
}

TEST_CASE("file format keys are passed to the source and round-trip") {
  const Study study =
      load_test_study("own-data", {"demonstrations.separator=tab", "demonstrations.decimal=comma",
                                   "demonstrations.header=none", "demonstrations.rows=episodes",
                                   "demonstrations.cap=1e-5", "demonstrations.missing=carry"});
  CHECK(std::get<FileSource>(study.points[0].scenario.demonstrations).read_options ==
        ReadOptions{.separator = "\t",
                    .decimal = ',',
                    .header = 0,
                    .rows = RowKind::episodes,
                    .cap = 1e-5,
                    .missing = MissingValues::carry});
  check_round_trip(study);
  CHECK(study.resolved_yaml.find("cap: 1.0e-05") !=
        std::string::npos);  // PyYAML: 1e-05 is a string.
}

TEST_CASE("a pattern that conflicts with YAML syntax gets a quoting hint") {
  CHECK_THROWS_WITH(load_test_study("own-data", {"demonstrations.observations=[beam_?]"}),
                    Catch::Matchers::ContainsSubstring(R"(["beam_?"])"));
}
