// Reported metrics must match an independent test set within their confidence intervals.
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/errors.hpp"
#include "data/csv_writer.hpp"
#include "evaluation/held_out.hpp"
#include "objectives/objective.hpp"
#include "report/tables/csv.hpp"
#include "report/terminal/terminal.hpp"
#include "simulation/driver.hpp"
#include "support/logs.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

const std::string fast_density_yaml = "density: {components: 1, max_steps: 200}";

SyntheticLog make_linear_log(int row_count, double shift = 0) {
  return {"x,a", row_count, [=](RandomStream& random, int) {
            const double x = random.draw_normal();
            return fmt::format("{},{}", x, shift + 8 * x + 6 * random.draw_normal());
          }};
}

const char* const road_yaml = R"(world:
  obstacles: [{x: 9, y: 0, radius: 1.8}]
  edges: [-6, 6]
  start: {x: 0, y: [-0.1, 0.1], heading: [-1, 1]}
  goal: {x: 15}
)";

}  // namespace

TEST_CASE("an overfitted policy's reported metrics match an independent test set") {
  const SyntheticLogRun run(
      {make_csv_header("o", 40) + ",a", 1000,
       [](RandomStream& random, int) {
         const std::vector<double> noise = sample_normal_vector(random, 40);
         return fmt::format("{:.3f},{}", fmt::join(noise, ","), sample_bimodal_steering(random));
       }},
      "action: a, observations: 'o*', density: {components: 2, max_steps: 200}",
      collision_band_yaml + "compare: [m-projection]", {"training.steps=2000", "seeds=1"});
  const ConfigResult& reported = run.results[0];
  Metrics test_metrics;
  set_held_out_metrics(score_policy(run.load_config_policy(0), run.make_test_set()), test_metrics);
  test_metrics["collision_rate"] = run.compute_test_collision_rate(0);
  CHECK(*test_metrics["held_out_coverage"] < 0.8);
  for (const char* key : {"collision_rate", "held_out_rmse", "held_out_coverage"}) {
    // Twice a 95% margin is four standard errors.
    INFO(key);
    CHECK(*reported.metrics[key] ==
          make_approx_within(reported.intervals.at(key).high - reported.intervals.at(key).low,
                             *test_metrics[key]));
  }
}

TEST_CASE("the held-out table has every config and both baselines, and reports statistical ties") {
  const SyntheticLogRun run(make_linear_log(5000),
                            "action: a, observations: x, " + fast_density_yaml,
                            "compare: [mse, m-projection]");
  for (const ConfigResult& config : run.results)
    CHECK(*config.metrics["held_out_rmse"] == make_approx_within(0.5, 6));
  CHECK_FALSE(run.results[0].metrics["held_out_log_likelihood"]);
  CHECK(*run.results[1].metrics["held_out_coverage"] == make_approx_within(0.012, 0.99));
  const std::vector<BaselineResult>& baselines = run.results[0].baselines;
  CHECK(*baselines.at(0).metrics["held_out_rmse"] == make_approx_within(0.9, 10));
  CHECK(*baselines.at(1).metrics["held_out_rmse"] == make_approx_within(0.5, 6));
  const RunResult run_result{{}, run.results};
  CHECK_THAT(render_run_text(run_result, ColourMode::plain),
             ContainsSubstring("On 1,000 rows held out") && ContainsSubstring("linear baseline") &&
                 ContainsSubstring("no more than the noise"));
  CHECK_THAT(
      format_results_csv(run_result),
      ContainsSubstring("held_out_rmse") && ContainsSubstring("constant_held_out_log_likelihood"));
}

TEST_CASE("test files are used for evaluation, and too few rows to hold out produce a note") {
  const TemporaryDirectory directory;
  const std::string test_yaml =
      "test: '" +
      directory.create_file("test.csv", make_linear_log(800, 8).generate_csv(5)).string() + "', ";
  const ConfigResult shifted =
      SyntheticLogRun(make_linear_log(1000),
                      test_yaml + "action: a, observations: x, " + fast_density_yaml,
                      "compare: [mse]")
          .results[0];
  CHECK(shifted.test_source == TestSource::files);
  CHECK(*shifted.metrics["held_out_rmse"] == make_approx_within(0.9, 10));
  CHECK_THROWS_WITH(SyntheticLogRun({"y,a", 9, make_linear_log(9).write_row},
                                    test_yaml + "action: 2, observations: 1"),
                    ContainsSubstring("demonstrations.test gives the columns [x]"));

  const ConfigResult small_log_result =
      SyntheticLogRun(make_linear_log(60), "action: a, observations: x, " + fast_density_yaml,
                      "compare: [mse]")
          .results[0];
  CHECK(small_log_result.test_source == TestSource::training);
  CHECK(contains_note(small_log_result.demonstrations.notes, "too few rows to hold any out"));
  CHECK(*small_log_result.metrics["held_out_rmse"] == make_approx_within(2.5, 6));
}

TEST_CASE("a density that does not cover the test files fails its check") {
  const TemporaryDirectory directory;
  const std::string test_yaml =
      "test: '" +
      directory.create_file("test.csv", make_linear_log(300, 20).generate_csv(5)).string() + "', ";
  const ConfigResult result =
      SyntheticLogRun(make_linear_log(300),
                      test_yaml + "action: a, observations: x, " + fast_density_yaml,
                      "compare: [mse]", {"training.steps=1"})
          .results[0];
  CHECK(result.target.fails_check);
  CHECK(contains_note(result.demonstrations.notes, "holds only"));
}

TEST_CASE("folds never split an episode, even with few episodes") {
  // Observation and offset are constant per episode, so a network can only memorise episodes.
  std::array<double, 2> episode_values{};
  const SyntheticLogRun run({"episode,x,a", 1100,
                             [&](RandomStream& random, int i) {
                               if (i % 100 == 0)
                                 episode_values = {random.draw_normal(), random.draw_normal()};
                               return fmt::format("{},{},{}", i / 100, episode_values[0],
                                                  episode_values[1] + 0.05 * random.draw_normal());
                             }},
                            "action: a, observations: x, episode: episode, " + fast_density_yaml,
                            "compare: [m-projection]");
  Metrics test_metrics;
  set_held_out_metrics(score_policy(run.load_config_policy(0), run.make_test_set()), test_metrics);
  CHECK(*test_metrics["held_out_coverage"] > 0.8);
  CHECK_THAT(render_run_text({{}, run.results}, ColourMode::plain),
             ContainsSubstring("too few to tell"));
}

TEST_CASE("a rate with no held-out events has a positive upper bound") {
  const ConfigResult result =
      SyntheticLogRun(make_linear_log(150), "action: a, observations: x, " + fast_density_yaml,
                      "collision: {between: [45, 46]}\ncompare: [m-projection]")
          .results[0];
  CHECK(result.intervals.at("collision_rate").high > 0.01);
  CHECK(result.intervals.at("collision_rate_at_mean").high > 0.01);
}

TEST_CASE("resampled intervals cover the true value, on independent and on autocorrelated rows") {
  // N(0, 10) lies within ±5 with the probability 0.3829. With 95% coverage, 6 or more of 24
  // intervals miss it with probability 0.001.
  for (const double correlation : {0.0, 0.98}) {
    int covered_count = 0;
    for (std::uint64_t file = 0; file < 24; ++file) {
      double value = 0;
      const SyntheticLog log{"a", 2500, [&](RandomStream& random, int i) {
                               value = i == 0 ? random.draw_normal()
                                              : correlation * value +
                                                    std::sqrt(1 - correlation * correlation) *
                                                        random.draw_normal();
                               return fmt::to_string(10 * value);
                             }};
      const TemporaryDirectory directory;
      const Interval interval =
          run_yaml(
              make_file_scenario(directory.create_file("log.csv", log.generate_csv(100 + file)),
                                 "action: a, density: {components: 1, max_steps: 20}") +
                  collision_band_yaml,
              {"compare=[m-projection]", "resample=true", "training.steps=400"})[0]
              .intervals.at("collision_rate");
      if (interval.low < 0.3829 && 0.3829 < interval.high) ++covered_count;
    }
    CAPTURE(correlation);
    CHECK(covered_count >= 19);
  }
}

TEST_CASE("resampled intervals do not shrink with the number of seeds") {
  const auto compute_interval_width = [](const char* seeds) {
    const Interval interval =
        run_test_scenario("obstacle", {"compare=[m-projection]", "demonstrations.count=200",
                                       "resample=true", "training.steps=400", seeds})[0]
            .intervals.at("collision_rate");
    return interval.high - interval.low;
  };
  CHECK(compute_interval_width("seeds=160") > 0.6 * compute_interval_width("seeds=16"));
}

TEST_CASE("a density that fails its check gets more components, or else flags the results") {
  const SyntheticLog multimodal_log{"a", 6000, [](RandomStream& random, int) {
                                      const double level =
                                          10 * static_cast<double>(random.draw_index(14));
                                      return fmt::to_string(level + random.draw_normal());
                                    }};
  const ConfigResult auto_components =
      SyntheticLogRun(multimodal_log, "action: a", "compare: [e-projection]").results[0];
  CHECK(auto_components.target.component_count > 8);
  CHECK_FALSE(auto_components.target.fails_check);
  const ConfigResult fixed_components =
      SyntheticLogRun(multimodal_log, "action: a, density: {components: 2}",
                      "compare: [e-projection]")
          .results[0];
  CHECK(fixed_components.target.fails_check);
  CHECK(contains_note(fixed_components.demonstrations.notes, "fails its check"));
}

TEST_CASE("headings in [0, 360] give the same rollouts as headings in [-180, 180]") {
  const World world{.obstacles = {{9, 0, 1.8}}, .start = {{0, 0}, {-0.1, 0.1}, Interval{-1, 1}}};
  Demonstrations log = run_driver(world, {.episodes = 500}, RandomStream(3)).trajectories;
  for (std::size_t row = 0; row < log.row_count(); ++row)
    log.observations(row, 2) += log.observations(row, 2) < 0 ? 360 : 0;
  const TemporaryDirectory directory;
  const std::string columns = "action: steering, observations: [x, y, heading], episode: episode";
  const auto results = run_with_output_directory(
      directory.path() / "out",
      directory.create_file(
          "s.yaml", make_file_scenario(
                        directory.create_file("log.csv", format_demonstrations_csv(log)), columns) +
                        road_yaml),
      {"seeds=2"});
  CHECK(*results[0].metrics["collision_rate"] == make_approx_within(0.06, 0.2));
  CHECK(*results[1].metrics["collision_rate"] < 0.03);
  // The saved policy accepts the log's original heading range.
  const Policy policy = load_policy(directory.path() / "out" / *results[0].seeds[0].policy);
  Metrics log_metrics;
  set_held_out_metrics(score_policy(policy, log), log_metrics);
  CHECK(*log_metrics["held_out_coverage"] > 0.97);

  CHECK(policy.angles == "degrees");
  const std::string saved_override =
      fmt::format("compare=[{{saved: '{}'}}]",
                  (directory.path() / "out" / *results[0].seeds[0].policy).string());
  CHECK_THROWS_WITH(
      run_test_scenario("road", {saved_override, "world.vehicle={angles: radians}", "unit=rad"}),
      ContainsSubstring("works in degrees"));

  for (double& steering : log.actions.values) steering = -steering;
  CHECK_THROWS_WITH(
      run_yaml(make_file_scenario(
                   directory.create_file("flipped.csv", format_demonstrations_csv(log)), columns) +
               road_yaml),
      ContainsSubstring("demonstrations.scale by -1"));
}

TEST_CASE("worse-optimum detection is invariant to the scale of the loss") {
  for (const double factor : {1e-4, 1e4}) {
    Objective scaled = make_e_projection_objective();
    scaled.definition.type = fmt::format("times-{}", factor);
    scaled.get_minimised_kl = Objective().get_minimised_kl;
    scaled.make_loss = [factor](const ObjectiveOptions& options) -> Loss {
      return
          [factor, loss = make_e_projection_objective().make_loss(options)](
              const Distribution& q, Batch& batch) { return factor * loss(q, batch) + 5 * factor; };
    };
    register_objective(scaled);
    const auto results = run_test_scenario(
        "obstacle", {"seeds=3", fmt::format("compare=[{{name: a, objective: {0}}}, {{name: b, "
                                            "objective: {0}, training: {{start: centre}}}}]",
                                            scaled.definition.type)});
    CHECK(results[0].worse_optimum_share + results[0].failed_share == 0);
    CHECK(results[1].worse_optimum_share == 1);
  }
}
