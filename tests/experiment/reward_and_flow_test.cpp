// Rewards, bounds, flows and windows in end-to-end runs.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/random.hpp"
#include "model/actor.hpp"
#include "support/logs.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

void check_exact_solution(const ConfigResult& result) {
  const bool is_forward = result.objective_type == "m-projection";
  const ObjectiveSurface surface({{}, result.target.reward}, {.alpha = is_forward ? 1.0 : 0.0});
  const ExactProjection best =
      std::ranges::min(find_exact_optima(surface, {}), {}, &ExactProjection::kl);
  CAPTURE(result.name, dump_json(result.sweep));
  for (const SeedResult& seed : result.seeds) {
    CHECK(seed.mean[0] == make_approx_within(0.01, best.mean));
    CHECK(seed.sd[0] == make_approx_within(0.01, best.sd));
    CHECK(*(is_forward ? seed.metrics["forward_kl"] : seed.metrics["reverse_kl"]) ==
          make_approx_within(0.01, best.kl));
    CHECK(*seed.metrics["mean_reward"] == make_approx_within(0.05, *best.mean_reward));
  }
}

std::vector<ConfigResult> run_real_scenario(const std::string& scenario,
                                            std::vector<std::string> overrides) {
  const Path data_directory = get_real_data_path("");
  const bool is_race = scenario == "race";
  overrides.push_back("demonstrations.file=" +
                      (data_directory / (is_race ? "race_laps.csv" : "avoiding.csv")).string());
  if (is_race)
    overrides.push_back("world.track.file=" + (data_directory / "race_track.csv").string());
  return run_test_scenario(Path(POLICYFIT_SOURCE_DIR) / "tests/real" / (scenario + ".yaml"),
                           std::move(overrides));
}

}  // namespace

TEST_CASE("training on the bandit converges to the exact solutions") {
  for (const ConfigResult& result : run_test_scenario(
           "bandit", {"sweep={demonstrations.reward.temperature: [0.1, 0.4, 1]}", "seeds=4"}))
    check_exact_solution(result);
}

TEST_CASE("training on random rewards converges to the exact solutions") {
  RandomStream random(5);
  for (int trial = 0; trial < 8; ++trial) {
    std::vector<std::string> bumps;
    for (int bump = 0; bump <= trial % 3; ++bump) {
      const std::array values = {random.draw_uniform(-0.5, 2), random.draw_uniform(-1, 1),
                                 random.draw_uniform(0.05, 0.4)};
      bumps.push_back(
          fmt::format("{{height: {}, mean: {}, sd: {}}}", values[0], values[1], values[2]));
    }
    const std::string reward = fmt::format("{{bumps: [{}], temperature: {}}}",
                                           fmt::join(bumps, ", "), random.draw_uniform(0.1, 1));
    CAPTURE(reward);
    for (const ConfigResult& result :
         run_test_scenario("bandit", {"demonstrations.reward=" + reward, "seeds=2"}))
      check_exact_solution(result);
  }
}

TEST_CASE("other objectives use the squashed action of a reward target") {
  const auto results =
      run_test_scenario("bandit", {"seeds=1", "demonstrations.reward.temperature=0.4",
                                   "compare=[mse, flow-matching, alpha, {base: e-projection, "
                                   "objective: {entropy_weight: 2.5}}]"});
  const DemonstrationsResult& demonstrations = results[0].demonstrations;
  CHECK(results[0].mean[0] == make_approx_within(0.01, demonstrations.mean[0]));
  CHECK(*results[1].metrics["mean_reward"] ==
        make_approx_within(0.05, *demonstrations.metrics["mean_reward"]));
  CHECK(results[2].sd[0] == make_approx_within(0.01, results[2].groups[0].exact->sd));
  CHECK(results[3].sd[0] == make_approx_within(0.01, 0.5533));  // As at a temperature of 1.
}

TEST_CASE("a temperature on a log's reward makes the m-projection reward-weighted regression") {
  // N(0, 1) · exp(−(a − 2)² / 2) is N(1, √½).
  const SyntheticLogRun run({"a,r", 20000,
                             [](RandomStream& random, int) {
                               const double a = random.draw_normal();
                               return fmt::format("{},{}", a, -(a - 2) * (a - 2));
                             }},
                            "action: a, reward: {column: r, temperature: 2}");
  for (const ConfigResult& result : run.results) {
    CHECK(result.mean[0] == make_approx_within(0.04, 1));
    CHECK(result.sd[0] == make_approx_within(0.04, std::sqrt(0.5)));
  }
}

TEST_CASE("bounded policies fit demonstrations clipped at a bound, and stay within the bounds") {
  const SyntheticLogRun run(
      {"x,a", 3000,
       [](RandomStream& random, int) {
         const double x = random.draw_uniform(-1, 1);
         return fmt::format("{},{}", x, std::clamp(12 * x + random.draw_normal(), -10.0, 10.0));
       }},
      "action: a, observations: x",
      "compare: [m-projection, e-projection, mse, mixture-m-projection, flow-matching]",
      {"policy.bounds=[-10, 10]"});
  const Demonstrations test_set = run.make_test_set();
  for (std::size_t config = 0; config < run.results.size(); ++config) {
    CAPTURE(run.results[config].name);
    CHECK(*run.results[config].metrics["held_out_rmse"] < 1.1);
    RandomStream noise(0);
    const auto [low, high] = std::ranges::minmax(
        Actor(run.load_config_policy(config)).select_actions(test_set.observations, &noise).values);
    CHECK((low >= -10 && low < -9.7 && high > 9.7 && high <= 10));
  }
  CHECK(*run.results[0].metrics["held_out_coverage"] > 0.97);
}

TEST_CASE("flow matching keeps both modes of the obstacle, and reports no density-based metrics") {
  const auto results =
      run_test_scenario("obstacle", {"compare=[flow-matching, m-projection, mse]", "seeds=4"});
  for (const SeedResult& seed : results[0].seeds) {
    CHECK(*seed.metrics["collision_rate"] < 0.01);
    CHECK(seed.band->below == make_approx_within(0.04, 0.5));
    CHECK(seed.band->above == make_approx_within(0.04, 0.5));
    CHECK_FALSE((seed.metrics["forward_kl"] || seed.metrics["reverse_kl"] ||
                 seed.metrics["held_out_log_likelihood"] || seed.metrics["coverage"]));
  }
  // The true density scores ½ E|a − a′| = (40 + 10 / √π) / 4; a point mass at 0 scores E|a|.
  CHECK(*results[0].metrics["held_out_energy_score"] == make_approx_within(0.2, 11.41));
  CHECK(*results[1].metrics["held_out_energy_score"] >
        *results[0].metrics["held_out_energy_score"] + 0.5);
  CHECK(*results[2].metrics["held_out_energy_score"] == make_approx_within(0.1, 20));
}

TEST_CASE(
    "history predicts an autoregressive action, and a chunk is evaluated on its first action") {
  // aₜ = 0.9 aₜ₋₁ + N(0, 1), whose stationary sd is 2.29.
  const auto previous_action = std::make_shared<double>();
  const SyntheticLogRun run(
      {"run,x,a", 6000,
       [previous_action](RandomStream& random, int row) {
         *previous_action = (row % 200 == 0 ? 0 : 0.9 * *previous_action) + random.draw_normal();
         return fmt::format("{},{},{}", row / 200, random.draw_normal(), *previous_action);
       }},
      "action: a, observations: x, episode: run",
      "compare: [m-projection, {name: b, base: m-projection, policy: {history: 1}},"
      " {name: c, base: m-projection, policy: {history: 2, covariance: full, chunk: {predict: 3}}},"
      " {name: d, base: e-projection, policy: {history: 1}},"
      " {name: e, base: flow-matching, policy: {history: 1, chunk: {predict: 2}}, training: "
      "{steps: 2000}}]");
  CHECK(*run.results[0].metrics["held_out_rmse"] > 1.8);
  for (const ConfigResult& result : std::span(run.results).subspan(1)) {
    CAPTURE(result.name);
    CHECK(*result.metrics["held_out_rmse"] == make_approx_within(0.08, 1));
    CHECK(result.sd == std::vector{result.sd[0]});
    CHECK(result.sd[0] == make_approx_within(0.12, 1));
  }
  Matrix observations(1, 5);
  observations(0, 2) = 2;
  CHECK(Actor(run.load_config_policy(2)).select_actions(observations)(0, 2) ==
        make_approx_within(0.4, 2 * 0.9 * 0.9 * 0.9));
}

TEST_CASE("windows work with DAgger, resampling and a log too short to hold out") {
  const std::vector<std::string> overrides = {
      "seeds=2",
      "training.steps=100",
      "world.rollouts=50",
      "demonstrations.driver.episodes=40",
      "demonstrations.density.max_steps=50",
      "resample=true",
      "compare=[dagger, {base: e-projection, policy: {history: 2}}]",
      "compare.1.policy.history=1",
      "compare.2.policy.chunk={predict: 4, execute: 3}"};
  for (const ConfigResult& result : run_test_scenario("road", overrides))
    CHECK(result.rollouts->rollouts == 100);
  const SyntheticLogRun short_run(
      {"x,a", 40,
       [](RandomStream& random, int row) {
         return fmt::format("{},{}", row, random.draw_normal());
       }},
      "action: a, observations: x", "",
      {"policy.history=1", "policy.chunk.predict=2", "training.steps=50"});
  for (const ConfigResult& result : short_run.results)
    CHECK(result.metrics["held_out_rmse"].has_value());
}

TEST_CASE("incompatible keys are rejected with the reason") {
  for (const auto& [scenario, setting, message] : std::vector<std::array<std::string, 3>>{
           {"bandit", "policy.bounds=[-2, 2]", "bounded by its `between`"},
           {"bandit", "policy.history=1", "independent draws"},
           {"bandit", "demonstrations.reward.temperature=1e-9", "too narrow"},
           {"obstacle", "policy.bounds=[-10, 10]", "outside policy.bounds"},
           {"own-data", "policy.bounds=[-10, 10]", "own-data.csv, line 2"},
           {"own-data", "policy.bounds=[[-90, 90], [0, 1]]", "2 pairs for 1 action"},
           {"own-data", "policy.head=flow", "cannot train a flow"},
           {"own-data", "policy.chunk.execute=2", "predict at least as many"},
           {"own-data", "demonstrations.reward=speed", "column: speed"},
           {"drift", "policy.history=1", "takes no history"},
           {"drift", "compare.dagger.policy.chunk.predict=2", "requires predict = 1"}}) {
    CAPTURE(scenario, setting);
    CHECK_THROWS_WITH(run_test_scenario(scenario, {setting}), ContainsSubstring(message));
  }
}

TEST_CASE("flow matching avoids the cylinders by many routes") {
  const ConfigResult result = run_real_scenario(
      "avoiding", {"compare=flow-matching", "demonstrations.density.max_steps=25"})[0];
  CHECK(*result.metrics["success_rate"] >= 0.88);
  double mean_route_entropy = 0;
  for (const SeedResult& seed : result.seeds)
    mean_route_entropy += *seed.rollouts->route_entropy / 8;
  CHECK(mean_route_entropy >= 3.5);
}

TEST_CASE("a bounded policy trains on the race car's steering, of which 10% is saturated") {
  const auto results = run_real_scenario(
      "race",
      {"seeds=2", "demonstrations.density.max_steps=25",
       "compare=[m-projection, {name: bounded, base: m-projection, policy: {bounds: [-10, 10]}}]"});
  CHECK(*results[1].metrics["held_out_rmse"] < 1.1 * *results[0].metrics["held_out_rmse"]);
  CHECK(*results[1].metrics["held_out_coverage"] > 0.95);
}
