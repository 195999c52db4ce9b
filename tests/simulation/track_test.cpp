#include <algorithm>
#include <cmath>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "simulation/agents.hpp"
#include "simulation/driver.hpp"
#include "simulation/states.hpp"
#include "support/angles.hpp"

using namespace policyfit;
using Catch::Approx;

namespace {

using testing::degree;

/// A ring that starts at the origin, heads along x and turns left.
World make_ring(double radius, double width, int laps = 1) {
  Track track{.width = width, .closed = true, .laps = laps, .preview = width};
  for (int i = 0; i < 720; ++i) {
    const double angle = full_turn * i / 720;
    track.points.push_back({radius * std::sin(angle), radius * (1 - std::cos(angle))});
  }
  return {.start = {.heading = Interval{0, 0}}, .track = track, .max_steps = 1000, .rollouts = 1};
}

/// The steering that drives a circle of this radius.
double compute_steering(double radius) { return std::atan(2.7 / radius) / degree; }

Rollouts run_constant_steering(const World& world, double steering) {
  return testing::run_agent(world, testing::make_constant_agent({steering}),
                            {.record_trajectories = true});
}

Pose get_final_pose(const Trajectory& trajectory) {
  return read_pose(trajectory.states.row(trajectory.states.rows - 1));
}

double compute_polyline_distance(const std::vector<Vector2>& points, bool closed,
                                 Vector2 position) {
  double min_distance = infinity;
  for (std::size_t i = 0; i + (closed ? 0 : 1) < points.size(); ++i) {
    const Vector2 side = points[(i + 1) % points.size()] - points[i];
    const double fraction = std::clamp(dot(position - points[i], side) / dot(side, side), 0.0, 1.0);
    min_distance = std::min(min_distance, compute_norm(position - points[i] - fraction * side));
  }
  return min_distance;
}

}  // namespace

TEST_CASE("an arc leaves a random track exactly where it first is half a width from the line") {
  RandomStream random(1);
  int exit_count = 0;
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    std::vector<Vector2> points = {{0, 0}};
    for (double heading = 0; points.size() < 12; heading += random.draw_uniform(-1.5, 1.5)) {
      points.push_back(points.back() + random.draw_uniform(0.1, 3) * make_unit_vector(heading));
    }
    const bool closed = trial % 2 == 0;
    const CentreLine line(points, closed, 0.5);
    const double half_width = random.draw_uniform(0.3, 2);
    const Arc arc = Arc::from_length(
        points[random.draw_index(points.size())], make_unit_vector(random.draw_uniform(0, 7)),
        trial % 5 == 0 ? 0 : random.draw_uniform(-0.5, 0.5), random.draw_uniform(0, 5));

    const std::optional<double> exit = line.find_exit(arc, line.get_full_range(), half_width);
    const auto get_distance = [&](double tau) {
      return compute_polyline_distance(points, closed, arc.get_point(tau));
    };
    double max_distance = 0;
    for (int i = 0; i < 200; ++i) {
      max_distance = std::max(max_distance, get_distance(exit.value_or(arc.end_tau) * i / 200));
    }
    CHECK(max_distance < half_width);
    if (!exit) continue;
    CHECK(get_distance(*exit) == Approx(half_width).epsilon(1e-9));
    ++exit_count;
  }
  CHECK(exit_count > 50);
  CHECK(exit_count < 250);
}

TEST_CASE("laps end on the starting line, whatever the time step") {
  World world = make_ring(20, 4, 3);
  world.time_step = GENERATE(0.07, 0.2, 1.9);
  const Rollouts rollouts = run_constant_steering(world, compute_steering(20));
  CHECK(rollouts.summary.success_rate == 1);
  CHECK(compute_norm(get_final_pose(rollouts.trajectories.at(0)).position) < 1e-6);
  CHECK(rollouts.trajectories.at(0).actions.rows ==
        std::ceil(3 * full_turn * 20 / (8 * world.time_step)));

  // Laps in the wrong direction do not count.
  world.start.heading = {180, 180};
  CHECK(run_constant_steering(world, -compute_steering(20)).summary.time_out_rate == 1);
}

TEST_CASE("driving straight on leaves a ring at its outer edge, at any speed") {
  World world = make_ring(20, 4);
  world.vehicle = Bicycle{.speed = GENERATE(1.0, 8.0, 1e6)};
  const Rollouts rollouts = run_constant_steering(world, 0);
  CHECK(rollouts.summary.off_road_rate == 1);
  CHECK(get_final_pose(rollouts.trajectories.at(0)).position.x ==
        Approx(std::sqrt(22 * 22 - 20 * 20)).epsilon(1e-4));
}

TEST_CASE("an obstacle on a track is hit, or passed on its side") {
  World world = make_ring(20, 6);
  world.obstacles = {{0, 40.5, 1}};
  CHECK(run_constant_steering(world, compute_steering(20)).summary.collision_rate == 1);
  world.obstacles = {{0, 41.5, 1}};
  const RolloutSummary summary = run_constant_steering(world, compute_steering(20)).summary;
  CHECK(summary.routes.at("L") == 1);
  CHECK(summary.clearance.value() == Approx(0.5));
}

TEST_CASE("on a ring, the offset, heading error and curvature are the circle's in every lap") {
  World world = make_ring(20, 4, 2);
  world.observe = {"offset", "heading_error", "curvature"};
  world.start.y = {1, 1};
  const Matrix observed =
      run_constant_steering(world, compute_steering(19)).trajectories.at(0).observations;
  REQUIRE(observed.rows > 140);
  for (std::size_t row = 0; row < observed.rows; ++row) {
    CHECK(observed(row, 0) == Approx(1).margin(1e-3));
    CHECK(observed(row, 1) == Approx(0).margin(0.02));
    CHECK(observed(row, 2) == Approx(1.0 / 20).epsilon(1e-3));
  }
}

TEST_CASE("a log of poses gives the track's observations that the rollout observed") {
  World world = make_ring(20, 6, 2);
  const Demonstrations poses = run_driver(world, {.episodes = 3}, RandomStream(2)).trajectories;
  world.observe = {"heading_error", "offset"};
  const Demonstrations observed = run_driver(world, {.episodes = 3}, RandomStream(2)).trajectories;
  const Demonstrations derived = convert_to_world(world, poses);
  REQUIRE(derived.observation_names == observed.observation_names);
  for (std::size_t i = 0; i < observed.observations.values.size(); ++i) {
    CHECK(derived.observations.values[i] == Approx(observed.observations.values[i]).margin(1e-9));
  }
}

TEST_CASE("the driver follows a figure of eight through its crossing, with either vehicle") {
  Track eight{.width = 6, .closed = true, .laps = 2};
  for (int i = 0; i < 100; ++i) {
    eight.points.push_back({60 * std::sin(full_turn * i / 100), 25 * std::sin(full_turn * i / 50)});
  }
  World world{.track = eight, .max_steps = 600};
  Driver driver{.episodes = 20, .noise = 2};
  if (GENERATE(false, true)) {
    world.vehicle = PointMover{};
    driver.noise = 0.1;
  }
  const DriverRollouts rollouts = run_driver(world, driver, RandomStream(3));
  CHECK(rollouts.summary.success_rate == 1);
  // A shortcut at the crossing would halve the distance.
  const double total_length = 2 * CentreLine(eight.points, true, 1).get_length();
  CHECK(1.55 * static_cast<double>(rollouts.trajectories.row_count()) / 20 ==
        Approx(total_length).epsilon(0.06));
}

TEST_CASE(
    "disturbances have their sds, and the driver may override the start and the disturbance") {
  const World world{
      .goal = {.coordinate = 99}, .disturbance = {0.3, 2}, .max_steps = 1, .rollouts = 4000};
  const Rollouts rollouts = run_constant_steering(world, 0);
  double y_squares = 0;
  double heading_squares = 0;
  for (const Trajectory& trajectory : rollouts.trajectories) {
    y_squares += std::pow(get_final_pose(trajectory).position.y, 2) / 4000;
    heading_squares += std::pow(get_final_pose(trajectory).heading / degree, 2) / 4000;
  }
  CHECK(std::sqrt(y_squares) == Approx(0.3).epsilon(0.04));
  CHECK(std::sqrt(heading_squares) == Approx(2).epsilon(0.04));

  const Driver undisturbed{
      .episodes = 2, .noise = 0, .start = StartRegion{.y = {3, 3}}, .disturbance = Disturbance()};
  CHECK(run_driver(world, undisturbed, RandomStream(0)).summary.paths.at(0).points.back()[1] ==
        Approx(3));
}

TEST_CASE("the driver's labels keep to the side for which the vehicle is heading") {
  const World world{.obstacles = {{9, 0, 1.8}}};
  const auto get_left_fraction = [&](double y, double heading) {
    Matrix states(400, state::column_count);
    for (std::size_t row = 0; row < states.rows; ++row) {
      states(row, state::x) = 2;
      states(row, state::y) = y;
      states(row, state::heading) = heading * degree;
    }
    const Matrix labels = compute_driver_labels(world, {.noise = 0}, states, RandomStream(4));
    return static_cast<double>(
               std::ranges::count_if(labels.values, [](double a) { return a > 0; })) /
           400;
  };
  CHECK(get_left_fraction(1, 0) == 1);
  CHECK(get_left_fraction(-1, 0) == 0);
  CHECK(get_left_fraction(-0.2, 12) == 1);
  CHECK(get_left_fraction(0, 0) == Approx(0.5).margin(0.08));
}
