// Performance bounds of the path objective and DAgger, with the built-in configs and 8 seeds.
#include <map>

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include "data/csv_writer.hpp"
#include "simulation/states.hpp"
#include "support/runs.hpp"

using namespace policyfit;
using namespace policyfit::testing;

namespace {

ConfigResult run_cylinder_scenario(const std::string& config) {
  return run_test_scenario(get_source_path("tests/real/avoiding.yaml"),
                           {"demonstrations.file=" + get_real_data_path("avoiding.csv").string(),
                            "compare=" + config})
      .at(0);
}

double compute_mean_route_entropy(const ConfigResult& result) {
  double sum = 0;
  for (const SeedResult& seed : result.seeds) sum += seed.rollouts->route_entropy.value();
  return sum / static_cast<double>(result.seeds.size());
}

/// The bytes of the first seed's policy file after a short run.
std::string train_and_read_policy(const std::string& scenario, std::vector<std::string> overrides) {
  const TemporaryDirectory directory;
  overrides.insert(overrides.end(), {"seeds=1", "training.steps=60", "world.rollouts=50",
                                     "demonstrations.density={components: 2, max_steps: 25}"});
  const auto results = run_with_output_directory(directory.path() / "out", scenario, overrides);
  return read_file(directory.path() / "out" / results.at(0).seeds.at(0).policy.value());
}

}  // namespace

TEST_CASE("the path e-projection avoids the real cylinders") {
  CHECK(*run_cylinder_scenario("path-e-projection").metrics["success_rate"] >= 0.995);
}

TEST_CASE("the path e-projection avoids the cylinders after rotation and scaling to millimetres") {
  // A 90° rotation keeps the goal line on an axis.
  const auto transform_point = [](double x, double y) { return Vector2{-1000 * y, 1000 * x}; };
  Demonstrations log = load_demonstrations({.files = {get_real_data_path("avoiding.csv")},
                                            .action = {"step_x", "step_y"},
                                            .observations = {"x", "y"},
                                            .episode = "episode"});
  for (Matrix* values : {&log.observations, &log.actions}) {
    for (std::size_t row = 0; row < log.row_count(); ++row) {
      const auto [x, y] = transform_point((*values)(row, 0), (*values)(row, 1));
      std::ranges::copy(std::array{x, y}, values->row(row).begin());
    }
  }
  const Demonstrations cylinders = load_demonstrations(
      {.files = {get_real_data_path("avoiding_obstacles.csv")}, .action = {"x", "y", "radius"}});
  std::string obstacles;
  for (std::size_t row = 0; row < cylinders.row_count(); ++row) {
    const auto [x, y] = transform_point(cylinders.actions(row, 0), cylinders.actions(row, 1));
    obstacles +=
        fmt::format("{{x: {}, y: {}, radius: {}}}, ", x, y, 1000 * cylinders.actions(row, 2) + 10);
  }
  const TemporaryDirectory directory;
  const auto results = run_test_scenario(
      get_source_path("tests/real/avoiding.yaml"),
      {"demonstrations.file=" +
           directory.create_file("turned.csv", format_demonstrations_csv(log)).string(),
       "world.obstacles=[" + obstacles + "]", "world.start={x: 280, y: 525}", "world.goal=null",
       "world.goal={x: -350}", "unit=mm", "compare=path-e-projection"});
  CHECK(*results[0].demonstrations.metrics["success_rate"] == 1);
  CHECK(*results[0].metrics["success_rate"] >= 0.98);
}

TEST_CASE("the mixture path e-projection avoids the cylinders by many routes") {
  const ConfigResult result = run_cylinder_scenario("mixture-path-e-projection");
  CHECK(*result.metrics["success_rate"] >= 0.99);
  CHECK(compute_mean_route_entropy(result) >= 3.2);
}

// The fitted density observes only the position, and its rollouts have 3.2 bits of route entropy.
TEST_CASE("the mixture path e-projection has 3.9 bits of route entropy", "[!shouldfail]") {
  CHECK(compute_mean_route_entropy(run_cylinder_scenario("mixture-path-e-projection")) >= 3.9);
}

TEST_CASE("a long horizon does not make a policy stall at the boundary of the data") {
  const auto results =
      run_test_scenario(get_source_path("tests/real/avoiding.yaml"),
                        {"demonstrations.file=" + get_real_data_path("avoiding.csv").string(),
                         "compare=path-e-projection", "objective.horizon=8", "seeds=2"});
  CHECK(results[0].rollouts->time_out_rate < 0.01);
}

TEST_CASE("cloned from human laps, the path e-projection completes three laps") {
  const auto results =
      run_test_scenario(get_source_path("tests/real/race.yaml"),
                        {"demonstrations.file=" + get_real_data_path("race_laps.csv").string(),
                         "world.track.file=" + get_real_data_path("race_track.csv").string(),
                         "compare=path-e-projection"});
  CHECK(*results[0].metrics["success_rate"] >= 0.99);
}

TEST_CASE("the path e-projection rarely collides in the slalom") {
  const ConfigResult result = run_test_scenario("slalom", {"compare=path-e-projection"}).at(0);
  CHECK(*result.metrics["collision_rate"] <= 0.03);
  CHECK(*result.metrics["success_rate"] >= 0.97);
}

TEST_CASE("behaviour cloning drifts, and DAgger with the same label count does not") {
  const auto results = run_test_scenario("drift", {"compare=[m-projection, dagger]"});
  CHECK(*results[0].metrics["failure_rate"] >= 0.3);
  CHECK(*results[1].metrics["failure_rate"] <= *results[0].metrics["failure_rate"] / 3);
  const std::vector<DaggerRound>& rounds = results[1].dagger_rounds;
  REQUIRE(rounds.size() == 5);
  CHECK(rounds.back().label_count == results[0].demonstrations.row_count);
  CHECK(rounds.front().rollouts.get_failure_rate() >= 0.3);
  CHECK(rounds.back().rollouts.success_rate ==
        make_approx_within(1e-12, *results[1].metrics["success_rate"]));
}

TEST_CASE("DAgger trains with any objective, and respects its label budget") {
  for (const std::string objective : {"mse", "e-projection", "path-e-projection"}) {
    CAPTURE(objective);
    const auto results = run_test_scenario(
        "drift", {"compare=[{base: dagger, objective: " + objective + "}]", "seeds=2",
                  "training.steps=300", "training.dagger={rounds: 2, labels: 1500}",
                  "demonstrations.density={components: 1, max_steps: 300}"});
    const std::vector<DaggerRound>& rounds = results[0].dagger_rounds;
    REQUIRE(rounds.size() == 3);
    CHECK(rounds[1].label_count == 1000);
    CHECK(rounds[2].rollouts.get_failure_rate() < rounds[0].rollouts.get_failure_rate() / 2);
  }
}

TEST_CASE("a path policy does not depend on the obstacles, the edges or the goal") {
  const TemporaryDirectory directory;
  run_with_output_directory(
      directory.path() / "driven", "road",
      {"compare=mse", "seeds=1", "training.steps=1", "demonstrations.driver.episodes=100"});
  const Path scenario = directory.create_file(
      "s.yaml",
      make_file_scenario(directory.path() / "driven/driver.csv",
                         "observations: [x, y, heading], action: steering, episode: episode") +
          "world: {goal: {x: 15}}\ncompare: path-e-projection");
  const std::string baseline_bytes =
      train_and_read_policy(scenario, {"world.obstacles=[{x: 9, y: 0, radius: 1.8}]"});
  CHECK((baseline_bytes ==
         train_and_read_policy(scenario, {"world.obstacles=[{x: 6, y: 2, radius: 1}]",
                                          "world.edges=[-2, 2]", "world.goal.x=7"})));
  CHECK((baseline_bytes != train_and_read_policy(scenario, {"world.vehicle.speed=9"})));
}

TEST_CASE("with horizon 1 and support_weight 0, the path objective equals the e-projection") {
  const std::string one_step_bytes = train_and_read_policy("road", {"compare=e-projection"});
  CHECK((one_step_bytes ==
         train_and_read_policy("road", {"compare=path-e-projection", "objective.horizon=1",
                                        "objective.support_weight=0"})));
  CHECK((one_step_bytes !=
         train_and_read_policy("road", {"compare=path-e-projection", "objective.horizon=1"})));
}

TEST_CASE("a run's saved trajectories end in states consistent with their outcome column") {
  const TemporaryDirectory directory;
  const auto results = run_with_output_directory(
      directory.path() / "out", "road", {"compare=m-projection", "seeds=1", "training.steps=200"});
  const Path file = directory.path() / "out" / results[0].seeds[0].trajectories.value();
  CHECK(
      read_file(file).starts_with("episode,acting,outcome,step,x,y,heading,steering\n0,sampled,"));
  const auto load_grouped_by = [&](const char* column) {
    return load_demonstrations({.files = {file}, .action = {"x", "y"}, .episode = column});
  };
  const Demonstrations rows = load_grouped_by("episode");
  const std::vector<std::uint32_t> outcomes = load_grouped_by("outcome").episodes;
  std::map<std::uint32_t, bool> is_collision;
  for (std::size_t row = 0; row < rows.row_count(); ++row) {
    if (has_next_step(rows, row)) continue;
    const Vector2 end{rows.actions(row, 0), rows.actions(row, 1)};
    const bool has_collided = compute_norm(end - Vector2{9, 0}) < 1.8001;
    CHECK(has_collided != (end.x > 14.9999));
    CHECK(is_collision.try_emplace(outcomes[row], has_collided).first->second == has_collided);
  }
  CHECK(is_collision.size() == 2);
}
