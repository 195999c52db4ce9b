#include "simulation/motion_check.hpp"

#include <functional>
#include <numbers>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "data/subsets.hpp"
#include "simulation/driver.hpp"
#include "support/angles.hpp"
#include "support/files.hpp"

using namespace policyfit;
using Catch::Matchers::ContainsSubstring;

namespace {

using testing::degree;

/// Checks the driver's log after applying `modify` to each row's observations and actions.
void check_modified_log(const World& world,
                        const std::function<void(std::span<double>, std::span<double>)>& modify) {
  const double noise = std::holds_alternative<Bicycle>(world.vehicle) ? 5 : 0.15;
  Demonstrations log =
      run_driver(world, {.episodes = 40, .noise = noise}, RandomStream(0)).trajectories;
  for (std::size_t row = 0; row < log.row_count(); ++row)
    modify(log.observations.row(row), log.actions.row(row));
  check_motion(world, log);
}

}  // namespace

TEST_CASE("a bicycle's log in another unit, sign or compass is rejected with the cause") {
  World world{.obstacles = {{9, 0, 1.8}}};
  CHECK_NOTHROW(check_modified_log(world, [](auto, auto) {}));
  CHECK_NOTHROW(check_modified_log(
      world, [](auto observation, auto) { observation[2] += observation[2] < 0 ? 360 : 0; }));
  CHECK_NOTHROW(
      check_modified_log(world, [random = RandomStream(1)](auto observation, auto action) mutable {
        observation[2] += 3 * random.draw_normal();
        action[0] = 1.4 * action[0] + 8 * random.draw_normal();
      }));
  CHECK_THROWS_WITH(check_modified_log(world, [](auto, auto action) { action[0] *= -1; }),
                    ContainsSubstring("scale by -1"));
  CHECK_THROWS_WITH(check_modified_log(world, [](auto, auto action) { action[0] *= degree; }),
                    ContainsSubstring("likely in radians") && ContainsSubstring("by 57"));
  CHECK_THROWS_WITH(
      check_modified_log(world, [](auto observation, auto) { observation[2] *= degree; }),
      ContainsSubstring("world.vehicle.angles: radians"));
  CHECK_THROWS_WITH(check_modified_log(world, [](auto observation,
                                                 auto) { observation[2] = 90 - observation[2]; }),
                    ContainsSubstring("clockwise from the y axis"));
  world.observe = {"x", "y"};
  CHECK_NOTHROW(check_modified_log(world, [](auto, auto) {}));
  CHECK_THROWS_WITH(check_modified_log(world, [](auto, auto action) { action[0] *= -1; }),
                    ContainsSubstring("scale by -1"));
}

TEST_CASE(
    "a point's actions may span several rows, but not be flipped, swapped or in another unit") {
  const World world{.vehicle = PointMover{}, .obstacles = {{9, 0, 1.8}}};
  CHECK_NOTHROW(check_modified_log(world, [](auto, auto step) { step[0] *= 8, step[1] *= 8; }));
  CHECK_THROWS_WITH(check_modified_log(world, [](auto, auto step) { step[1] *= -1; }),
                    ContainsSubstring("'step_y'") && ContainsSubstring("flipped sign"));
  CHECK_THROWS_WITH(
      check_modified_log(world, [](auto, auto step) { step[0] *= 100, step[1] *= 100; }),
      ContainsSubstring("another unit"));
  CHECK_THROWS_WITH(check_modified_log(world, [](auto, auto step) { std::swap(step[0], step[1]); }),
                    ContainsSubstring("Swap them"));
}

TEST_CASE("unordered rows pass the motion check") {
  const World world{.obstacles = {{9, 0, 1.8}}};
  const Demonstrations log = run_driver(world, {.episodes = 100}, RandomStream(0)).trajectories;
  RowIndices order = get_complement_rows({}, log.row_count());
  RandomStream(1).shuffle(std::span(order));
  Demonstrations shuffled = select_rows(log, order);
  shuffled.episodes.clear();
  CHECK_NOTHROW(check_motion(world, shuffled));
}

TEST_CASE("a real race car moves as a bicycle once its steering is scaled") {
  const World world{.vehicle = Bicycle{0.101, 1.95, 10}};
  FileSource source{.files = {testing::get_real_data_path("race_laps.csv")},
                    .action = {"steering"},
                    .observations = {"x", "y", "heading"},
                    .episode = "lap"};
  CHECK_THROWS_WITH(check_motion(world, load_demonstrations(source)),
                    ContainsSubstring("demonstrations.scale"));
  source.scale = {10};
  CHECK_NOTHROW(check_motion(world, load_demonstrations(source)));
}
