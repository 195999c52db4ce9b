#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "scenario/study_helpers.hpp"
#include "simulation/driver.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

/// Loads a world with `track`, and checks that it round-trips through the resolved scenario.
World load_track_world(const TemporaryDirectory& scratch, const std::string& track) {
  const Study study = load_test_study(
      scratch.create_file("s.yaml", "demonstrations: {driver: {}}\nworld: {track: " + track + "}"));
  const Scenario scenario = study.points.at(0).scenario;
  const Scenario reloaded =
      load_test_scenario(scratch.create_file("resolved.yaml", study.resolved_yaml));
  CHECK(reloaded.world == scenario.world);
  CHECK(reloaded.demonstrations == scenario.demonstrations);
  return *scenario.world;
}

}  // namespace

TEST_CASE("a track loads from points or a file, and is closed if its ends meet or laps > 1") {
  const TemporaryDirectory scratch;
  const std::vector<Vector2> corners = {{5, 1}, {40, 1}, {40, 30.5}};
  const World open = load_track_world(scratch, "{points: [[5, 1], [40, 1], [40, 30.5]], width: 6}");
  CHECK(open.track->points == corners);
  CHECK_FALSE(open.track->closed);
  CHECK(open.start == StartRegion{{5, 5}, {1, 1}});

  scratch.create_file("loop.csv", "North;East\n1;5\n1;40\n1;40\n30,5;40\n1;5\n");
  const World loop =
      load_track_world(scratch, "{file: loop.csv, columns: [east, north], width: 6}");
  CHECK(loop.track->points == corners);
  CHECK(loop.track->closed);
  CHECK(load_track_world(scratch, "{points: [[5, 1], [40, 1], [40, 30]], width: 6, laps: 2}")
            .track->closed);
}

TEST_CASE("a track file with a missing value or unknown columns is rejected") {
  const TemporaryDirectory scratch;
  scratch.create_file("gap.csv", "x,y\n0,0\n10,\n20,0\n");
  CHECK_THROWS_WITH(load_track_world(scratch, "{file: gap.csv, width: 6}"),
                    ContainsSubstring("line 3"));
  scratch.create_file("named.csv", "east,north\n0,0\n20,0\n");
  CHECK_THROWS_WITH(load_track_world(scratch, "{file: named.csv, width: 6}"),
                    ContainsSubstring("world.track.columns"));
}

TEST_CASE("invalid track options and configs without a required world are rejected") {
  const std::vector<std::array<std::string, 3>> cases = {
      {"circuit", "world.goal={x: 5}", "track defines its own edges and goal"},
      {"circuit", "world.track.closed=false", "an open track has 1 lap"},
      {"circuit", "world.track.points=[[0, 0], [0, 0]]", "2 distinct points"},
      {"circuit", "world.track.file=line.csv", "exactly one of file and points"},
      {"circuit", "world.start.y=[0, 6]", "is off the track"},
      {"drift", "world.track.laps=2", "laps = 2 needs a closed track"},
      {"drift", "demonstrations.driver.start.y=4", "is off the track"},
      {"drift", "objective.horizon=2.5", "expected an integer"},
      {"road", "world.observe=[offset]", "add world.track"},
      {"obstacle", "compare=[path-e-projection]", "needs a world"},
      {"obstacle", "compare=[dagger]", "driver"},
  };
  for (const auto& [scenario, setting, message] : cases) {
    CAPTURE(scenario, setting);
    CHECK_THROWS_WITH(load_test_study(scenario, {setting}), ContainsSubstring(message));
  }
}

TEST_CASE("the built-in driver finishes the built-in tracks") {
  for (const auto& [name, routes] : {std::pair{"circuit", 4U}, std::pair{"drift", 0U}}) {
    const Scenario scenario = load_test_scenario(name);
    const RolloutSummary summary =
        run_driver(*scenario.world, std::get<Driver>(scenario.demonstrations), RandomStream(0))
            .summary;
    CHECK(summary.success_rate > 0.98);
    CHECK(summary.routes.size() == routes);
  }
}
