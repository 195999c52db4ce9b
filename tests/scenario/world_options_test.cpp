#include <numbers>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "scenario/study_helpers.hpp"
#include "simulation/driver.hpp"
#include "simulation/world_json.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("the built-in driver rarely collides on the built-in roads") {
  for (const auto& [name, routes] : {std::pair{"road", 2U}, std::pair{"slalom", 8U}}) {
    const Scenario scenario = load_test_scenario(name);
    const RolloutSummary summary =
        run_driver(*scenario.world, std::get<Driver>(scenario.demonstrations), RandomStream(0),
                   DecisionBand{scenario.collision->between})
            .summary;
    CHECK(scenario.density.fitted);
    CHECK(summary.success_rate > 0.98);
    CHECK(summary.routes.size() == routes);
    CHECK(summary.first_decision_rate.value() < 0.01);
  }
  const Study distances = load_test_study("road-distance");
  for (const auto& [sweep, scenario] : distances.points) {
    const Obstacle obstacle = scenario.world->obstacles.at(0);
    CHECK(obstacle.x == sweep.front().get<double>());
    CHECK(obstacle.x + obstacle.radius < scenario.world->goal.coordinate);
  }
}

TEST_CASE("defaults depend on the vehicle, and round-trip through resolved YAML and JSON") {
  const TemporaryDirectory scratch;
  const auto load_world_and_driver = [&](const std::string& world) {
    const Study study = load_test_study(
        scratch.create_file("s.yaml", "demonstrations: {driver: {}}\nworld: " + world));
    const Scenario scenario = study.points.at(0).scenario;
    const Scenario reloaded =
        load_test_scenario(scratch.create_file("resolved.yaml", study.resolved_yaml));
    CHECK(reloaded.world == scenario.world);
    CHECK(reloaded.demonstrations == scenario.demonstrations);
    return std::pair{*scenario.world, std::get<Driver>(scenario.demonstrations)};
  };
  CHECK(load_world_and_driver("{goal: {x: 15}}") == std::pair{World{}, Driver{}});

  const auto [bicycle_world, bicycle_driver] =
      load_world_and_driver("{goal: {y: -3}, vehicle: {angles: radians}}");
  CHECK(std::get<Bicycle>(bicycle_world.vehicle).max_steering == Approx(std::numbers::pi / 4));
  CHECK(bicycle_driver.noise == Approx(std::numbers::pi / 36));

  const auto [point_world, point_driver] = load_world_and_driver(
      "{goal: {y: 3}, vehicle: {type: point, max_step: 2}, start: {x: [1, 2], y: -1}, observe: y, "
      "columns: {y: height}}");
  CHECK(point_world.start == StartRegion{{1, 2}, {-1, -1}});
  CHECK(get_observation_names(point_world) == std::vector<std::string>{"height"});
  CHECK(point_driver.noise == Approx(0.15));
  CHECK(Json(point_world).get<World>() == point_world);
}

TEST_CASE("an invalid world is rejected with the key and a hint") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"world=null", "demonstrations.driver: a driver needs a world"},
      {"world.vehicle=point", "write {type: point}"},
      {"world.vehicle.type=bicicle", "did you mean bicycle?"},
      {"world.vehicle.angles=radians", "max_steering is 45 radians"},
      {"world.vehicle.max_steering=90", "must be less than 90"},
      {"world.vehicle.speed=0", "speed: must be greater than 0"},
      {"world.vehicle={type: point}", "a point has no heading"},
      {"world.obstacles.1.radius=-1", "radius: must be greater than 0"},
      {"world.obstacles.1.x=1", "overlaps the start region"},
      {"world.goal.y=3", "exactly one of x and y"},
      {"world.goal.x=0", "reaches the goal line at 0"},
      {"world.edges=[0, 6]", "not between the edges, which limit y"},
      {"world.start.y=[1, -1]", "expected low < high"},
      {"world.observe=[x, headign]", "did you mean heading?"},
      {"world.observe=[x, x]", "duplicate name"},
      {"world.columns={x: Y}", "duplicate name"},
      {"world.columns={step_x: dx}", "choose from x, y, heading, steering"},
      {"world.max_steps=100000", "lower episodes or world.max_steps"},
      {"demonstrations.driver.left_share=70", "must be at most 1"},
  };
  for (const auto& [setting, message] : cases) {
    CAPTURE(setting);
    CHECK_THROWS_WITH(load_test_study("road", {setting}), ContainsSubstring(message));
  }
}

TEST_CASE("the recorded robot paths pass their cylinders by all 24 routes") {
  const Scenario scenario =
      load_test_scenario(get_source_path("tests/real/avoiding.yaml"),
                         {"demonstrations.file=" + get_real_data_path("avoiding.csv").string()});
  const Demonstrations recorded =
      load_demonstrations(std::get<FileSource>(scenario.demonstrations));
  CHECK_NOTHROW(check_observations(*scenario.world, recorded.observation_names));
  const RolloutSummary summary = replay_log(*scenario.world, recorded).value();
  CHECK(summary.rollouts == 74);
  CHECK(summary.success_rate == 1);
  CHECK(summary.routes.size() == 24);
}
