#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <tbb/task_arena.h>

#include "core/errors.hpp"
#include "simulation/agents.hpp"
#include "simulation/arc.hpp"
#include "simulation/driver.hpp"
#include "simulation/world_json.hpp"
#include "support/angles.hpp"

using namespace policyfit;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
using Names = std::vector<std::string>;

namespace {

using testing::degree, testing::make_constant_agent, testing::run_agent;
constexpr DecisionBand band{{-5, 5}};

World make_road() {
  return {.obstacles = {{9, 0, 1.8}}, .edges = Interval{-6, 6}, .goal = {Goal::Axis::x, 15}};
}

RolloutSummary run_single_episode(World world, const std::vector<double>& action) {
  world.rollouts = 1;
  return run_agent(world, make_constant_agent(action)).summary;
}

Outcome get_outcome(const World& world, const std::vector<double>& action) {
  return run_single_episode(world, action).paths.at(0).outcome;
}

void check_equal_summaries(const RolloutSummary& actual, const RolloutSummary& expected) {
  CHECK(actual.rollouts == expected.rollouts);
  CHECK(actual.success_rate == expected.success_rate);
  CHECK(actual.collision_rate == expected.collision_rate);
  CHECK(actual.off_road_rate == expected.off_road_rate);
  CHECK(actual.first_decision_rate == expected.first_decision_rate);
  CHECK(actual.routes == expected.routes);
  CHECK(actual.clearance.value() == Approx(expected.clearance.value()).epsilon(1e-9));
}

}  // namespace

TEST_CASE("a bicycle with no steering covers speed × time in a straight line") {
  const World world{
      .start = {.heading = Interval{30, 30}}, .goal = {.coordinate = 99}, .max_steps = 10};
  const EpisodePath path = run_single_episode(world, {0}).paths.at(0);
  CHECK(path.outcome == Outcome::time_out);
  CHECK(path.points.size() == 11);
  CHECK(path.points.back()[0] == Approx(16 * std::cos(30 * degree)).epsilon(1e-12));
  CHECK(path.points.back()[1] == Approx(8).epsilon(1e-12));
}

TEST_CASE("a bicycle turns on a radius of wheelbase / tan(steering), at any time step") {
  const double steering = GENERATE(20.0, -3.0, 80.0);
  const double time_step = GENERATE(0.01, 0.2, 1e3);
  const World world{.goal = {.coordinate = 1e3}, .time_step = time_step, .max_steps = 7};
  const double radius = 2.7 / std::tan(std::min(steering, 45.0) * degree);
  const double turn = 7 * 8 * time_step / radius;
  const auto [x, y] = run_single_episode(world, {steering}).paths.at(0).points.back();
  CHECK(x == Approx(radius * std::sin(turn)).epsilon(1e-9));
  CHECK(y == Approx(radius * (1 - std::cos(turn))).epsilon(1e-9));
}

TEST_CASE("a straight path collides exactly when it touches an obstacle, at any speed") {
  const double speed = GENERATE(1.0, 8.0, 1e12);
  const double gap = GENERATE(-1e-9, 1e-9);
  World world = make_road();
  world.obstacles[0].y = -1.8 - gap;
  world.vehicle = Bicycle{.speed = speed};
  const RolloutSummary bicycle_summary = run_single_episode(world, {0});
  world.vehicle = PointMover{};
  for (const RolloutSummary& summary : {bicycle_summary, run_single_episode(world, {speed, 0})}) {
    CHECK(summary.collision_rate == (gap < 0 ? 1 : 0));
    if (gap < 0) continue;
    CHECK(summary.clearance.value() == Approx(gap).epsilon(1e-3));
    CHECK(summary.routes.at("L") == 1);
  }
}

TEST_CASE("collisions in a turn are tested on the arc, not on its chord") {
  // One step is many laps of the circle of radius 2.7 around (0, 2.7).
  World world{.time_step = 100, .max_steps = 1};
  const double gap = GENERATE(-1e-9, 1e-9);
  world.obstacles =
      GENERATE(std::vector<Obstacle>{{0, 2.7, 2.7}}, std::vector<Obstacle>{{-4, 5.7, 2.3}});
  world.obstacles[0].radius -= gap;
  CHECK(get_outcome(world, {45}) == (gap < 0 ? Outcome::collision : Outcome::time_out));
  world.obstacles.clear();
  world.edges = {-1, 5.4 + gap};
  CHECK(get_outcome(world, {45}) == (gap < 0 ? Outcome::off_road : Outcome::time_out));
}

TEST_CASE("arc queries agree with dense sampling") {
  RandomStream random(0);
  for (int trial = 0; trial < 300; ++trial) {
    const double heading = random.draw_uniform(-4, 4);
    const double curvature = random.draw_uniform(-0.7, 0.7);
    const Vector2 centre{random.draw_uniform(-3, 3), random.draw_uniform(-3, 3)};
    const HalfPlane half_plane{make_unit_vector(random.draw_uniform(-4, 4)),
                               random.draw_uniform(0, 2)};
    const Arc arc = Arc::from_length({}, make_unit_vector(heading), curvature, 4);

    double min_distance = compute_norm(centre);
    std::optional<Vector2> in_disc;
    std::optional<Vector2> in_half_plane;
    for (int i = 0; i <= 2000; ++i) {
      const Vector2 turned =
          make_unit_vector(heading) - make_unit_vector(heading + curvature * i / 500);
      const Vector2 point = 1 / curvature * rotate_left(turned);
      min_distance = std::min(min_distance, compute_norm(point - centre));
      if (!in_disc && min_distance <= 1) in_disc = point;
      if (!in_half_plane && dot(half_plane.normal, point) >= half_plane.level)
        in_half_plane = point;
    }
    CHECK(arc.compute_distance(centre) == Approx(min_distance).margin(1e-3));
    for (const auto& [tau, sampled] : {std::pair{arc.find_entry(centre, 1), in_disc},
                                       std::pair{arc.find_entry(half_plane), in_half_plane}}) {
      REQUIRE(tau.has_value() == sampled.has_value());
      if (tau) CHECK(compute_norm(arc.get_point(*tau) - *sampled) <= 2e-3);
    }
  }
}

TEST_CASE("the first event within a step determines the outcome") {
  World world = make_road();
  world.vehicle = PointMover{};
  CHECK(run_single_episode(world, {100, 0}).paths.at(0).points.back()[0] == Approx(7.2));
  CHECK(get_outcome(world, {100, 30}) == Outcome::success);
  CHECK(get_outcome(world, {100, 50}) == Outcome::off_road);
  CHECK(get_outcome(world, {0, 0}) == Outcome::time_out);
  world.goal.coordinate = 7;
  CHECK(get_outcome(world, {100, 0}) == Outcome::success);
  world.vehicle = PointMover{.max_step = 0.05};
  CHECK(run_single_episode(world, {100, 0}).paths.at(0).points.back()[0] == Approx(5));
}

TEST_CASE("actions that are not finite never succeed") {
  const double non_finite = GENERATE(std::nan(""), std::numeric_limits<double>::infinity());
  World world{.goal = {.coordinate = 0.1}};
  CHECK(get_outcome(world, {non_finite}) == Outcome::time_out);
  world.vehicle = PointMover{.max_step = 1};
  CHECK(get_outcome(world, {non_finite, 0}) == Outcome::time_out);
  world.vehicle = PointMover{};
  CHECK(get_outcome(world, {-1e308, 1e308}) == Outcome::time_out);
  CHECK_THROWS_AS(run_single_episode(world, {1}), std::invalid_argument);
}

TEST_CASE("rates over a range of starts equal the geometric fractions") {
  World world = make_road();
  world.start.y = {-4, 5};
  world.rollouts = 20000;
  const RolloutSummary summary = run_agent(world, make_constant_agent({0}), {.band = band}).summary;
  CHECK(summary.rollouts == 20000);
  CHECK(summary.collision_rate == Approx(3.6 / 9).margin(0.014));
  CHECK(summary.success_rate + summary.collision_rate == Approx(1));
  CHECK(summary.routes.at("L") == Approx(3.2 / 5.4).margin(0.018));
  CHECK(summary.route_entropy.value() == Approx(0.9751).margin(0.01));
  CHECK(summary.clearance.value() == Approx((3.2 * 1.6 + 2.2 * 1.1) / 5.4).margin(0.03));
  CHECK(summary.first_decision_rate == 1);
  CHECK(summary.paths.size() == max_recorded_paths);
}

TEST_CASE("rollouts do not depend on the number of threads") {
  World world = make_road();
  world.rollouts = 5000;
  const auto run_with_threads = [&](int threads) {
    return tbb::task_arena(threads).execute(
        [&] { return run_agent(world, make_constant_agent({0}, 15), {.band = band}, 3).summary; });
  };
  check_equal_summaries(run_with_threads(1), run_with_threads(2));
  CHECK(run_with_threads(1).clearance == run_with_threads(2).clearance);
}

TEST_CASE("an agent keeps state per episode, and recorded trajectories join as episodes") {
  const World world{.vehicle = PointMover{}, .start = {.x = {0, 14}}, .rollouts = 700};
  const VehicleEnvironment environment(world);
  const EnvironmentSpec& spec = environment.spec;
  REQUIRE(spec.batch_size < world.rollouts);
  const auto accelerate = [steps = std::vector<double>(spec.batch_size)](const AgentInput& input,
                                                                         RandomStream&) mutable {
    Matrix actions(input.episodes.size(), 2);
    for (std::size_t row = 0; row < actions.rows; ++row)
      actions(row, 0) = ++steps[input.episodes[row]];
    return actions;
  };
  const Demonstrations rows =
      join_trajectories(environment, spec.columns,
                        run_agent(world, accelerate, {.record_trajectories = true}).trajectories);
  REQUIRE(rows.episode_count() == 700);
  for (std::size_t row = 1; row < rows.row_count(); ++row) {
    const bool is_same_episode = rows.episodes[row] == rows.episodes[row - 1];
    const double reached = rows.observations(row - 1, 0) + rows.actions(row - 1, 0);
    REQUIRE(rows.actions(row, 0) == (is_same_episode ? rows.actions(row - 1, 0) + 1 : 1));
    REQUIRE((is_same_episode ? rows.observations(row, 0) == Approx(reached) : reached >= 15));
  }
}

TEST_CASE("pooling weighs rates by rollouts and routes by successes") {
  const std::vector<RolloutSummary> parts{
      {10, 0.1, 0.9, 0, 0, 4.0, {{"L", 1}}, 0.0, 0.5, {{Outcome::success}, {Outcome::success}}},
      {30, 0.1, 0, 0.9, 0, 8.0, {{"R", 1}}, 0.0, 0.1, {{Outcome::off_road}}}};
  const RolloutSummary all = pool_summaries(parts);
  check_equal_summaries(all, {40, 0.1, 0.225, 0.675, 0, 7.0, {{"L", 0.25}, {"R", 0.75}}, {}, 0.2});
  CHECK(all.route_entropy.value() == Approx(0.811278));
  CHECK(all.paths.at(1).outcome == Outcome::off_road);
  CHECK(pool_summaries({}).rollouts == 0);
}

TEST_CASE("the driver first steers by pure pursuit to the side that it prefers") {
  const auto [summary, recorded] =
      run_driver(make_road(), {.episodes = 4000, .left_share = 0.7}, RandomStream(0), band);
  std::vector<double> magnitudes;
  for (std::size_t row = 0; row < recorded.row_count(); ++row) {
    const bool first = row == 0 || recorded.episodes[row] != recorded.episodes[row - 1];
    if (recorded.at_risk[row] != first) FAIL("row " << row);
    if (first) magnitudes.push_back(std::abs(recorded.actions(row, 0)));
  }
  CHECK(magnitudes.size() == 4000);
  CHECK(compute_mean(magnitudes) == Approx(std::atan(2 * 2.7 * 3 / 45) / degree).margin(0.32));
  CHECK(summary.first_decision_rate.value() * 4000 ==
        Approx(std::ranges::count_if(magnitudes, [](double size) { return size <= 5; })));
  CHECK(summary.routes.at("L") == Approx(0.7).margin(0.03));
  CHECK(summary.success_rate > 0.97);
}

TEST_CASE("results are invariant to rotating the world and to the unit of angle") {
  const RolloutSummary baseline = run_driver(make_road(), {}, RandomStream(0)).summary;
  World world = make_road();
  Driver driver;
  SECTION("radians") {
    world.vehicle = Bicycle{.max_steering = 45 * degree, .radians = true};
    driver.noise = 5 * degree;
  }
  SECTION("rotated") {
    const auto [axis, x, y] =
        GENERATE(std::tuple{Goal::Axis::y, 0, 1}, std::tuple{Goal::Axis::y, 0, -1},
                 std::tuple{Goal::Axis::x, -1, 0});
    world.obstacles = {{9.0 * x, 9.0 * y, 1.8}};
    world.goal = {axis, 15.0 * (x + y)};
  }
  check_equal_summaries(run_driver(world, driver, RandomStream(0)).summary, baseline);
}

TEST_CASE("replaying the driver's demonstrations gives the driver's results") {
  World world = make_road();
  world.obstacles.push_back({24, 1, 1.8});
  world.goal.coordinate = 30;
  Driver driver{.episodes = 600};
  if (GENERATE(false, true)) {
    world.vehicle = PointMover{};
    driver.noise = 0.4;
  }
  auto [summary, recorded] = run_driver(world, driver, RandomStream(0), band);
  CHECK(summary.collision_rate > 0);
  CHECK(summary.routes.size() == 4);
  check_equal_summaries(replay_log(world, recorded, band).value(), summary);

  recorded.observation_names[1] = "sideways";
  CHECK_FALSE(replay_log(world, recorded));
  world.columns = {{"y", "sideways"}};
  CHECK(replay_log(world, recorded));
  recorded.episodes.clear();
  CHECK_FALSE(replay_log(world, recorded));
}

TEST_CASE("columns match in any order and case, or the error names both lists") {
  World world{.vehicle = PointMover{}};
  CHECK_NOTHROW(check_observations(world, Names{"Y", " x"}));
  CHECK(get_action_indices(world, Names{"step_y", "%STEP_X"}) == std::vector<std::size_t>{1, 0});

  CHECK_THROWS_WITH(check_observations(world, Names{"x", "speed"}),
                    ContainsSubstring("[x, speed]") && ContainsSubstring("[x, y]"));
  CHECK_THROWS_AS(check_observations(world, Names{"x", "X"}), InputError);
  CHECK_THROWS_AS(check_observations(world, Names{"x"}), InputError);
  CHECK_THROWS_AS(get_action_indices(world, Names{"steering"}), InputError);
  world.observe = {"y"};
  world.columns = {{"y", "offset"}, {"step_x", "dx"}};
  CHECK_NOTHROW(check_observations(world, Names{"offset"}));
  CHECK(get_action_indices(world, Names{"step_y", "dx"}).front() == 1);
}

TEST_CASE("a world round-trips through JSON exactly") {
  const World world =
      GENERATE(World{}, World{.vehicle = PointMover{}}, World{.vehicle = PointMover{0.1}},
               World{.track = Track{{{0, 0}, {1, 0}, {0.1, 1.0 / 3}}, 0.5, true, 3, 0.7}},
               World{.vehicle = Bicycle{1.0 / 3, 2, 0.5, true},
                     .obstacles = {{1, 2, 3}, {4, 5, 6}},
                     .edges = Interval{-1, 2},
                     .start = {{1, 2}, {3, 4}, Interval{5, 6}},
                     .goal = {Goal::Axis::y, 0.35},
                     .disturbance = {0.1, 2},
                     .time_step = 0.1,
                     .max_steps = 62,
                     .rollouts = 7,
                     .observe = {"y", "x"},
                     .columns = {{"x", "a"}}});
  CHECK(Json::parse(dump_json(world)).get<World>() == world);
}
