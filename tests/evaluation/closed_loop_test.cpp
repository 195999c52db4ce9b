#include "evaluation/closed_loop.hpp"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "simulation/vehicle_environment.hpp"
#include "support/policies.hpp"
#include "support/runs.hpp"

using namespace policyfit;

namespace {

/// x ← gain · x + push, from x in [−1, 1]. The reward is −|x|.
struct IntegratorBatch final : EpisodeBatch {
  void write_observation(std::size_t episode, std::span<double> observation) const override {
    observation[0] = x[episode];
  }
  std::vector<StepResult> step(std::span<const std::size_t> episodes, const Matrix& actions,
                               RandomStream& /*random*/) override {
    std::vector<StepResult> step_results;
    for (const std::size_t i : episodes) {
      x[i] = gain * x[i] + actions(step_results.size(), 0);
      returns[i] += step_results.emplace_back(StepResult{-std::abs(x[i])}).reward;
    }
    return step_results;
  }
  EpisodeScore get_score(std::size_t episode) const override { return {returns[episode]}; }

  double gain = 1;
  std::vector<double> x, returns;
};

struct Integrator final : Environment {
  explicit Integrator(const EnvironmentOptions& options)
      : Environment({.columns = {{"x"}, {"push"}},
                     .episode_count = static_cast<std::size_t>(options.episodes),
                     .max_steps = options.max_steps}),
        gain(options.values["integrator"]["gain"]) {}

  std::unique_ptr<EpisodeBatch> reset(BatchSetup& setup) const override {
    auto batch = std::make_unique<IntegratorBatch>();
    batch->gain = gain;
    batch->returns.resize(setup.episode_count);
    while (batch->x.size() < setup.episode_count)
      batch->x.push_back(setup.starts.draw_uniform(-1, 1));
    return batch;
  }

  double gain;
};

}  // namespace

TEST_CASE("a policy runs with its columns in any order and case") {
  const World world{
      .vehicle = PointMover{}, .start = {{1, 1}, {2, 2}}, .max_steps = 1, .rollouts = 1};
  Policy policy =
      make_zero_policy(testing::make_identity_standardisation(2, 2), {heads::deterministic, 1, {}});
  policy.observations.names = {"Y", "x"};
  policy.actions.names = {"step_y", "STEP_X"};
  testing::get_values(policy, "layers.0.weight") = {10, 0, 0, 1, 0, 0, 0, 0};
  SeedResult result;
  evaluate_closed_loop(VehicleEnvironment(world), policy, {}, RandomStream(0), result);
  CHECK(result.rollouts->paths.at(0).points.back()[0] == Catch::Approx(2));
  CHECK(result.rollouts->paths.at(0).points.back()[1] == Catch::Approx(22));
}

TEST_CASE("a registered environment parses, resolves, runs in closed loop and gives returns") {
  using Catch::Matchers::ContainsSubstring;
  const EnvironmentType type{
      {{.name = "integrator", .description = "A toy.", .keys = {{"gain", "Of x.", 1.5, {0, 2}}}}},
      [](const EnvironmentOptions& options) { return std::make_unique<Integrator>(options); }};
  register_environment(type);
  CHECK_THROWS_AS(register_environment(type), std::invalid_argument);

  const testing::TemporaryDirectory scratch;
  std::string csv = "x,push\n";
  RandomStream random(0);
  for (int row = 0; row < 400; ++row) {
    const double x = random.draw_uniform(-1, 1);
    csv += fmt::format("{},{}\n", x, -1.5 * x + 0.01 * random.draw_normal());
  }
  const std::string scenario = scratch.create_file(
      "toy.yaml", testing::make_file_scenario(scratch.create_file("log.csv", csv),
                                              "observations: x, action: push") +
                      "world: {integrator: {}, episodes: 600, max_steps: 10}\n"
                      "compare: m-projection\nseeds: 1\n");
  const Path directory = scratch.path() / "out";
  const ConfigResult result = testing::run_with_output_directory(directory, scenario, {}).at(0);
  CHECK(result.environment == "integrator");
  const SeedResult& seed = result.seeds.at(0);
  CHECK_FALSE(seed.rollouts);
  CHECK(seed.returns.size() == 600);
  // The sampled action has an error of N(0, 0.01) at each of 10 steps.
  CHECK(compute_mean(seed.returns) == Catch::Approx(-10 * 0.008).epsilon(0.25));
  CHECK(compute_mean(seed.returns_at_mean) > compute_mean(seed.returns));
  CHECK(read_file(directory / seed.trajectories.value())
            .starts_with("episode,acting,step,x,push,reward\n0,sampled,0,"));
  CHECK_THAT(read_file(directory / "resolved.yaml"), ContainsSubstring("gain: 1.5"));

  const auto mismatched =
      testing::run_test_scenario(directory / "resolved.yaml", {"world.integrator.gain=0.75"});
  CHECK(compute_mean(mismatched.at(0).seeds.at(0).returns) < -1);
  CHECK_THROWS_WITH(testing::run_test_scenario(scenario, {"world.integrator.gain=3"}),
                    ContainsSubstring("gain"));
  CHECK_THROWS_WITH(testing::run_test_scenario(scenario, {"world.integrator.gian=1"}),
                    ContainsSubstring("did you mean gain"));
}
