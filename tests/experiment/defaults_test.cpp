// Default settings on edge-case logs, evaluated on independent test sets.
#include <cmath>
#include <numbers>

#include <catch2/generators/catch_generators.hpp>

#include "evaluation/held_out.hpp"
#include "support/logs.hpp"
#include "support/policies.hpp"

using namespace policyfit;
using namespace policyfit::testing;

namespace {

Metrics compute_test_metrics(const Policy& policy, const Demonstrations& rows) {
  Metrics metrics;
  set_held_out_metrics(score_policy(policy, rows), metrics);
  return metrics;
}

/// x ~ U(−1, 1). The action has sd 5° and mean 20° if `is_positive(x)`, otherwise −20°.
SyntheticLog make_two_sided_log(int row_count, const std::function<bool(double)>& is_positive) {
  return {"x,a", row_count, [=](RandomStream& random, int) {
            const double x = random.draw_uniform(-1, 1);
            return fmt::format("{},{}", x, (is_positive(x) ? 20 : -20) + 5 * random.draw_normal());
          }};
}

const SyntheticLog striped_log =
    make_two_sided_log(16000, [](double x) { return std::sin(3 * std::numbers::pi * x) > 0; });

const SyntheticLog heteroscedastic_log{
    "x,a", 6000, [](RandomStream& random, int) {
      const double x = random.draw_uniform();
      return fmt::format("{},{}", x, 25 * std::cos(5 * x) + (0.01 + 2 * x) * random.draw_normal());
    }};

}  // namespace

TEST_CASE("pure-noise observations change neither the reported nor the test-set collision rate") {
  const int count = GENERATE(30, 360);
  const SyntheticLogRun run(
      {make_csv_header("o", count) + ",a", 1200,
       [&](RandomStream& random, int) {
         const std::vector<double> noise = sample_normal_vector(random, count);
         return fmt::format("{:.3f},{}", fmt::join(noise, ","), sample_bimodal_steering(random));
       }},
      "action: a, observations: 'o*'", collision_band_yaml);
  CHECK(*run.results[0].metrics["collision_rate"] == make_approx_within(0.005, 0.192));
  CHECK(run.compute_test_collision_rate(0) == make_approx_within(0.005, 0.192));
  CHECK(run.compute_test_collision_rate(1) < 0.004);
  CHECK(run.results[0].training->features == "none");
}

TEST_CASE("one informative observation is selected among 80") {
  const SyntheticLogRun run({make_csv_header("o", 80) + ",a", 1000,
                             [](RandomStream& random, int) {
                               const std::vector<double> observations =
                                   sample_normal_vector(random, 80);
                               return fmt::format("{:.3f},{}", fmt::join(observations, ","),
                                                  (std::abs(observations[7]) > 0.67 ? 20 : -20) +
                                                      5 * random.draw_normal());
                             }},
                            "action: a, observations: 'o*'", collision_band_yaml);
  CHECK(run.compute_test_collision_rate(0) < 0.03);
  CHECK(run.compute_test_collision_rate(1) < 0.004);
}

TEST_CASE("the density and the policies match ridge regression on a linear signal") {
  const SyntheticLogRun run(
      {make_csv_header("o", 60) + ",a", 300,
       [](RandomStream& random, int) {
         const std::vector<double> observations = sample_normal_vector(random, 60);
         return fmt::format("{:.3f},{}", fmt::join(observations, ","),
                            60 * compute_mean(observations) + 4 * random.draw_normal());
       }},
      "action: a, observations: 'o*'");
  // Least squares on 240 rows has an expected RMSE of 4 √(1 + 60 / 179) = 4.62; a constant
  // predictor has 8.72.
  for (const Policy& policy : {run.load_config_policy(0), run.load_config_policy(1),
                               run.load_output_policy(*run.results[0].target.policy)}) {
    const Metrics test_metrics = compute_test_metrics(policy, run.make_test_set());
    CHECK(*test_metrics["held_out_rmse"] < 1.1 * 4.62);
    CHECK(*test_metrics["held_out_coverage"] > 0.97);
  }
}

TEST_CASE("a strong linear signal is learned from 30 rows") {
  const SyntheticLogRun run(
      {make_csv_header("o", 6) + ",a", 30,
       [](RandomStream& random, int) {
         const std::vector<double> observations = sample_normal_vector(random, 6);
         return fmt::format("{},{}", fmt::join(observations, ","),
                            observations[0] + 0.5 * random.draw_normal());
       }},
      "action: a, observations: 'o*', density: {components: 1}", "compare: [m-projection]");
  // Expected RMSE: 0.5 √(1 + 7 / 22) = 0.57 for least squares, 1.12 for a constant predictor.
  CHECK(*compute_test_metrics(run.load_config_policy(0), run.make_test_set())["held_out_rmse"] <
        0.8);
}

TEST_CASE("on a short autocorrelated log the likelihood is no worse than the constant baseline's") {
  std::array<double, 3> state{};
  const SyntheticLogRun run(
      {"x,speed,steering", 500,
       [&](RandomStream& random, int i) {
         if (i == 0) state = {};
         state = {state[0] + random.draw_uniform(), 0.95 * state[1] + 0.5 * random.draw_normal(),
                  0.9 * state[2] + 0.15 * random.draw_normal()};
         return fmt::format("{},{},{}", state[0], 7 + state[1], std::round(2 * state[2]) / 2);
       }},
      "action: steering, observations: [x, speed]");
  const ConfigResult& result = run.results[0];
  CHECK(*result.metrics["held_out_log_likelihood"] >
        *result.baselines.at(0).metrics["held_out_log_likelihood"] - 0.02);
  Policy constant = make_zero_policy(make_identity_standardisation(2, 1), {.hidden = {}});
  get_values(constant, "layers.0.bias") = {
      static_cast<float>(result.demonstrations.mean[0]),
      static_cast<float>(std::log(result.demonstrations.sd[0]))};
  const Demonstrations test_set = run.make_test_set(2000);
  CHECK(*compute_test_metrics(run.load_config_policy(0), test_set)["held_out_log_likelihood"] >
        *compute_test_metrics(constant, test_set)["held_out_log_likelihood"] - 0.05);
}

TEST_CASE("correlated actions do not prevent the density from fitting both modes") {
  const SyntheticLogRun run(
      {"x,a," + make_csv_header("j", 5), 4000,
       [](RandomStream& random, int) {
         const std::vector<double> factors = sample_normal_vector(random, 3);
         std::vector<double> joints = sample_normal_vector(random, 5);
         for (int j = 0; j < 5; ++j)
           joints[j] =
               0.1 * joints[j] + factors[0] * std::cos(j) + factors[1] * std::sin(2 * j + 1);
         return fmt::format("{},{},{}", factors[2], sample_bimodal_steering(random),
                            fmt::join(joints, ","));
       }},
      "action: [a, 'j*'], observations: x", "collision: {between: [-5, 5], action: a}");
  CHECK(run.results[0].target.training->covariance == "full");
  CHECK(run.compute_test_collision_rate(0) == make_approx_within(0.005, 0.192));
  CHECK(run.compute_test_collision_rate(1) == make_approx_within(0.001, 0.0014));
}

TEST_CASE("on correlated actions only the diagonal e-projection underestimates the sd") {
  const auto results = run_test_scenario("correlated", {});
  for (std::size_t config = 0; config < 4; ++config) {
    INFO(results[config].name);
    CHECK(results[config].worse_optimum_share == 0);
    REQUIRE(results[config].sd.size() == 2);
    for (const double sd : results[config].sd)
      CHECK(sd == Catch::Approx(config == 1 ? 3.1225 : 10).epsilon(0.01));
  }
  CHECK(*results[1].metrics["reverse_kl"] == make_approx_within(0.02, 1.16395));
  CHECK(*results[2].metrics["forward_kl"] < 0.002);
  CHECK(*results[3].metrics["reverse_kl"] < 0.002);
}

TEST_CASE("sentinel values in an observation do not mask its signal") {
  const auto [sentinel_fraction, sentinel] =
      GENERATE(std::pair(0.02, 9999.0), std::pair(0.6, 3.4e38));
  const SyntheticLogRun run({"x,a", 4000,
                             [&](RandomStream& random, int) {
                               const double x = random.draw_uniform(-1, 1);
                               const double action = (x > 0 ? 20 : -20) + 3 * random.draw_normal();
                               return random.draw_uniform() < sentinel_fraction
                                          ? fmt::format("{},{}", sentinel,
                                                        20 + 3 * random.draw_normal())
                                          : fmt::format("{},{}", x, action);
                             }},
                            "action: a, observations: x", collision_band_yaml,
                            {sentinel_fraction > 0.5 ? "policy.activation=relu" : "seed=0"});
  CHECK(run.compute_test_collision_rate(0) < 0.01);
  CHECK(predict_moments(run.load_config_policy(1), -0.1).mean == make_approx_within(1.5, -20));
  CHECK(predict_moments(run.load_config_policy(1), 0.1).mean == make_approx_within(1.5, 20));
}

TEST_CASE("one outlier among discrete actions does not raise the collision rate") {
  for (const int outlier : {40, 50}) {
    const SyntheticLogRun run(
        {"a", 3000,
         [&](RandomStream& random, int i) {
           const int level = static_cast<int>(random.draw_index(8)) - 4;
           return std::to_string(i == 0 ? outlier : 10 * (level < 0 ? level : level + 1));
         }},
        "action: a", collision_band_yaml);
    CHECK(*run.results[1].metrics["collision_rate"] < 1e-6);
  }
}

TEST_CASE("the e-projection covers adjacent modes where that minimises the KL") {
  const std::string mixture =
      "demonstrations: {mixture: [{weight: 0.35, mean: -10, sd: 4}, {weight: 0.35, mean: 10, sd: "
      "4}, {weight: 0.3, mean: 60, sd: 4}]}";
  for (const char* density : {"true", "fitted"}) {
    const auto results = run_yaml(mixture, {"compare=[e-projection]", "seeds=2",
                                            fmt::format("demonstrations.density={}", density)});
    for (const SeedResult& seed : results[0].seeds) {
      CHECK(*seed.metrics["reverse_kl"] == make_approx_within(0.002, 0.836));
    }
  }
}

TEST_CASE("the e-projection switches between narrow modes") {
  // The minimum KL is E[−log(larger component weight)] = 0.2032.
  const std::string mixture = R"(demonstrations:
  observations: {x: {uniform: [-1, 1]}}
  mixture: [{weight: 0.5, mean: -20, sd: 0.2, mean_slope: {x: 1}}, {weight: 0.5, mean: 20, sd: 0.2, log_weight_slope: {x: 4}}]
)";
  for (const char* setting : {"seed=0", "demonstrations.density=fitted", "training.steps=1000"}) {
    INFO(setting);
    const ConfigResult result =
        run_yaml(mixture + collision_band_yaml, {"compare=[e-projection]", "seeds=2", setting})[0];
    CHECK(*result.metrics["reverse_kl"] == make_approx_within(0.02, 0.2032));
    CHECK(*result.metrics["collision_rate"] == 0);
    CHECK(result.training->gated);
  }
}

TEST_CASE("a high-frequency target increases the number of training steps") {
  const SyntheticLogRun run(striped_log, "action: a, observations: x", collision_band_yaml);
  CHECK(run.results[0].training->steps > 2000);
  CHECK(run.compute_test_collision_rate(0) < 0.005);
  CHECK(run.compute_test_collision_rate(1) == make_approx_within(0.0005, 0.0014));
}

// The continuous mean crosses the band at each discontinuity, so about 0.4% of samples collide.
TEST_CASE("on a high-frequency target the m-projection has the demonstrations' collision rate",
          "[!shouldfail]") {
  const SyntheticLogRun run(striped_log, "action: a, observations: x, density: {max_steps: 25}",
                            collision_band_yaml + "compare: [m-projection]");
  CHECK(run.compute_test_collision_rate(0) == make_approx_within(0.0005, 0.0014));
}

TEST_CASE("a discontinuity is located, and the sd stays bounded around it") {
  const SyntheticLogRun run({"x,y", 2500,
                             [](RandomStream& random, int) {
                               const double x = random.draw_uniform();
                               return fmt::format("{},{:d}", x, x > 0.4);
                             }},
                            "action: y, observations: x",
                            "compare: [m-projection, e-projection, mixture-m-projection]");
  for (std::size_t config = 0; config < 3; ++config) {
    CHECK(predict_moments(run.load_config_policy(config), 0.395).mean < 0.5);
    CHECK(predict_moments(run.load_config_policy(config), 0.405).mean > 0.5);
  }
  for (const double x : {-1e6, -1.0, 0.1, 0.4, 0.9, 3.0, 1e6}) {
    CHECK(predict_moments(run.load_config_policy(2), x).sd < 1.2);
    CHECK(predict_moments(run.load_output_policy(*run.results[0].target.policy), x).sd < 1.2);
  }
  CHECK(run.results[2].sd.at(0) < 0.1);
}

TEST_CASE("the sd floor does not inflate small noise") {
  const SyntheticLogRun run(heteroscedastic_log, "action: a, observations: x");
  CHECK(run.results[0].target.sd_floor[0] < 0.005);
  for (const std::size_t config : {0, 1}) {
    CAPTURE(config);
    CHECK(predict_moments(run.load_config_policy(config), 0.02).sd < 0.125);
    for (const double x : {0.1, 0.8})
      CHECK(predict_moments(run.load_config_policy(config), x).sd ==
            Catch::Approx(0.01 + 2 * x).epsilon(0.25));
  }
}

// The mean has a residual error of about 0.05 (1/500 of its range), so the fitted sd is about 0.09.
TEST_CASE("an sd of 0.05 at an action of 25 is estimated within 20%", "[!shouldfail]") {
  const SyntheticLogRun run(heteroscedastic_log,
                            "action: a, observations: x, density: {max_steps: 25}",
                            "compare: [m-projection]");
  CHECK(predict_moments(run.load_config_policy(0), 0.02).sd == Catch::Approx(0.05).epsilon(0.2));
}

TEST_CASE("explicit training options are preserved, and the result records the tuned ones") {
  const SyntheticLog log = make_two_sided_log(600, [](double x) { return x > 0; });
  const auto get_training_result = [&](const std::string& training) {
    return *SyntheticLogRun(log,
                            "action: a, observations: x, density: {components: 2, max_steps: 100}",
                            "compare: [{base: m-projection, training: " + training + "}]")
                .results[0]
                .training;
  };
  const TrainingResult explicit_steps = get_training_result("{steps: 123}");
  CHECK((!explicit_steps.chosen && explicit_steps.steps == 123 && explicit_steps.sharpness == 1 &&
         !explicit_steps.calibrated));
  const TrainingResult tuned_steps =
      get_training_result("{sharpness: 3, weight_decay: 0.05, learning_rate: 0.002}");
  CHECK((tuned_steps.chosen && tuned_steps.sharpness == 3 && tuned_steps.weight_decay == 0.05 &&
         tuned_steps.learning_rate == 0.002));
}
