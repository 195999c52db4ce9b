// Runs whose target has to be fitted to the demonstrations.
#include <cmath>
#include <numbers>

#include <fmt/ranges.h>

#include "core/random.hpp"
#include "model/actor.hpp"
#include "support/logs.hpp"

using namespace policyfit;
using namespace policyfit::testing;

namespace {

/// Runs two seeds on a CSV file whose rows `write_row` generates.
std::vector<ConfigResult> run_synthetic_log(const char* header, int row_count,
                                            const RowWriter& write_row, const std::string& columns,
                                            const std::string& extra_yaml = "") {
  return SyntheticLogRun({header, row_count, write_row}, columns, extra_yaml).results;
}

void check_results_finite(const std::vector<ConfigResult>& results) {
  for (const ConfigResult& result : results) {
    INFO(result.name);
    CHECK(result.target.fitted);
    REQUIRE(result.failed_share == 0);
    for (const SeedResult& seed : result.seeds) {
      CHECK(std::isfinite(seed.mean[0] + seed.sd[0] + *seed.metrics["forward_kl"] +
                          *seed.metrics["reverse_kl"]));
    }
  }
}

/// The mean return of Gymnasium's Pendulum-v1 with mean actions, over a grid of initial states.
double compute_pendulum_return(const Policy& policy) {
  constexpr std::size_t episode_count = 500;
  Matrix states(episode_count, 2);
  for (std::size_t i = 0; i < episode_count; ++i) {
    states(i, 0) = std::numbers::pi * ((2 * static_cast<double>(i) + 1) / episode_count - 1);
    states(i, 1) = static_cast<double>(i % 5) * 0.4 - 0.8;
  }
  double total = 0;
  for (int step = 0; step < 200; ++step) {
    Matrix observations(episode_count, 3);
    for (std::size_t i = 0; i < episode_count; ++i)
      std::ranges::copy(std::array{std::cos(states(i, 0)), std::sin(states(i, 0)), states(i, 1)},
                        observations.row(i).begin());
    const Matrix torques = Actor(policy).select_actions(observations);
    for (std::size_t i = 0; i < episode_count; ++i) {
      const double torque = std::clamp(torques(i, 0), -2.0, 2.0);
      double& angle = states(i, 0);
      double& speed = states(i, 1);
      total -= std::pow(std::remainder(angle, 2 * std::numbers::pi), 2) + 0.1 * speed * speed +
               0.001 * torque * torque;
      speed = std::clamp(speed + (15 * std::sin(angle) + 3 * torque) * 0.05, -8.0, 8.0);
      angle += speed * 0.05;
    }
  }
  return total / episode_count;
}

}  // namespace

TEST_CASE("20,000 rows of the obstacle give the known rates") {
  const auto results = run_synthetic_log(
      "steering", 20000,
      [](RandomStream& random, int) { return fmt::to_string(sample_bimodal_steering(random)); },
      "action: steering", "collision: {between: [-5, 5]}");
  CHECK(results[0].target.component_count == 2);
  CHECK(*results[0].target.held_out_log_likelihood == make_approx_within(0.03, -3.7215));
  CHECK(*results[0].metrics["held_out_log_likelihood"] == make_approx_within(0.03, -4.4450));
  CHECK(*results[0].metrics["collision_rate"] == make_approx_within(0.005, 0.192));
  CHECK(*results[1].metrics["collision_rate"] < 0.003);
  // Only the m-projection samples low-density actions, and only the e-projection drops a mode.
  CHECK(*results[0].metrics["rare_share"] > 0.2);
  CHECK(*results[0].metrics["coverage"] > 0.99);
  CHECK(*results[1].metrics["rare_share"] < 0.02);
  CHECK(*results[1].metrics["coverage"] == make_approx_within(0.02, 0.5));
}

TEST_CASE("two actions that depend on an observation match the analytic solution") {
  // With probability 0.7 the actions are (10x + 20, 3), else (10x − 20, 1), with sds 2 and 0.2.
  const auto results = run_synthetic_log(
      "x,steering,speed", 10000,
      [](RandomStream& random, int) {
        const double x = random.draw_uniform(0, 1);
        const bool is_left = random.draw_uniform() < 0.7;
        const double steering = 10 * x + (is_left ? 20 : -20) + 2 * random.draw_normal();
        return fmt::format("{},{},{}", x, steering, (is_left ? 3 : 1) + 0.2 * random.draw_normal());
      },
      "action: [steering, speed], observations: [x]");
  CHECK(results[0].mean[0] == make_approx_within(0.6, 13));
  CHECK(results[0].sd[0] == make_approx_within(0.4, std::sqrt(4 + 0.21 * 1600)));
  CHECK(results[0].sd[1] == make_approx_within(0.02, std::sqrt(0.04 + 0.21 * 4)));
  CHECK(results[1].mean[0] == make_approx_within(0.3, 25));
  CHECK(results[1].mean[1] == make_approx_within(0.02, 3));
  CHECK(results[1].sd[0] == make_approx_within(0.1, 2));
  CHECK(results[1].sd[1] == make_approx_within(0.01, 0.2));
  CHECK(*results[1].metrics["reverse_kl"] == make_approx_within(0.03, -std::log(0.7)));
}

TEST_CASE("early stopping prevents the density from overfitting noise") {
  const auto results = run_synthetic_log(
      "a,b,c,d,steering", 300,
      [](RandomStream& random, int) {
        const std::array noise = {random.draw_normal(), random.draw_normal(), random.draw_normal(),
                                  random.draw_normal()};
        return fmt::format("{},{}", fmt::join(noise, ","), sample_bimodal_steering(random));
      },
      "action: steering, observations: [a, b, c, d]");
  CHECK(results[0].target.fold_count == 5);
  CHECK(results[0].target.component_count == 2);
  CHECK(*results[0].target.held_out_log_likelihood == make_approx_within(0.15, -3.7215));
}

TEST_CASE("one episode per mode still gives a bimodal density") {
  const auto results = run_synthetic_log(
      "drive,x,steering", 600,
      [](RandomStream& random, int i) {
        const double x = random.draw_normal();
        return fmt::format("{},{},{}", i / 300, x, (i < 300 ? -20 : 20) + 5 * random.draw_normal());
      },
      "action: steering, observations: [x], episode: drive", "collision: {between: [-5, 5]}");
  CHECK(results[0].target.component_count == 2);
  CHECK(*results[0].target.held_out_log_likelihood == make_approx_within(0.15, -3.7215));
  CHECK(results[0].notes.empty());
  CHECK(*results[1].metrics["collision_rate"] < 0.005);
}

TEST_CASE("only rows selected by collision.when can collide, and row weights apply") {
  const auto results = run_synthetic_log(
      "ahead,steering,count", 4000,
      [](RandomStream& random, int i) {
        return i % 2 == 0 ? fmt::format("1,{},1", sample_bimodal_steering(random))
                          : fmt::format("0,{},3", 5 * random.draw_normal());
      },
      "action: steering, observations: [ahead], weight: count",
      "collision: {between: [-5, 5], when: ahead}");
  CHECK(*results[0].demonstrations.metrics["collision_rate"] < 0.005);
  CHECK(*results[0].metrics["collision_rate"] == make_approx_within(0.01, 0.192));
  CHECK(results[0].sd[0] == make_approx_within(0.3, 0.25 * 20.6 + 0.75 * 5));
  CHECK(*results[1].metrics["collision_rate"] < 0.005);
}

TEST_CASE("degenerate data gives finite results and diagnostic notes") {
  const auto run_with_actions = [](int row_count, auto generate_action) {
    auto results = run_synthetic_log(
        "time,still,steering", row_count,
        [&](RandomStream& random, int i) {
          return fmt::format("{},7,{}", 1'700'000'000'000'000'000 + 100'000'000LL * i,
                             generate_action(random, i));
        },
        "action: steering, observations: [time, still]");
    check_results_finite(results);
    CHECK(contains_note(results[0].demonstrations.notes, "constant: "));
    return results;
  };
  for (const int row_count : {1, 3}) {
    CHECK(contains_note(
        run_with_actions(
            row_count, [](RandomStream& random, int) { return sample_bimodal_steering(random); })[0]
            .demonstrations.notes,
        "With only"));
  }
  CHECK(run_with_actions(50, [](RandomStream&, int) { return 4.5; })[1].mean[0] ==
        make_approx_within(1e-3, 4.5));
  const auto offset = run_with_actions(
      2000, [](RandomStream& random, int) { return 1e9 + sample_bimodal_steering(random); });
  CHECK(offset[0].sd[0] == make_approx_within(1, 20.6));
  CHECK(offset[1].sd[0] == make_approx_within(0.5, 5));
  const auto outlier = run_with_actions(2000, [](RandomStream& random, int i) {
    return i == 9 ? 9999 : sample_bimodal_steering(random);
  });
  CHECK(contains_note(outlier[0].demonstrations.notes, "1 far outlier"));
  CHECK(outlier[1].seeds[0].sd[0] == make_approx_within(1, 5));
  const auto saturated = run_with_actions(
      2000, [](RandomStream& random, int) { return std::min(1.0, 1.3 + random.draw_normal()); });
  CHECK(contains_note(saturated[1].notes, "sits on a repeated value"));
  CHECK(saturated[0].notes.empty());
}

TEST_CASE("resampling widens an interval from optimiser variance to sampling variance") {
  const auto compute_interval_width = [](const char* resample) {
    const Interval interval =
        run_test_scenario("obstacle",
                          {"compare=[m-projection]", "demonstrations.count=50", resample})[0]
            .intervals.at("collision_rate");
    return interval.high - interval.low;
  };
  CHECK(compute_interval_width("resample=true") > 3 * compute_interval_width("resample=false"));
}

TEST_CASE("on real crossings only the e-projection avoids the cylinder") {
  const auto results =
      run_yaml(make_file_scenario(get_real_data_path("avoiding_crossings.csv"), "action: offset") +
               "collision: {between: [-0.04, 0.04]}");
  CHECK(*results[0].demonstrations.metrics["collision_rate"] == 0);
  for (const SeedResult& seed : results[0].seeds)
    CHECK(*seed.metrics["collision_rate"] == make_approx_within(0.01, 0.37));
  for (const SeedResult& seed : results[1].seeds) CHECK(*seed.metrics["collision_rate"] < 0.06);
}

TEST_CASE("every real data set trains with both objectives") {
  for (const auto& [file, columns] : std::initializer_list<std::pair<const char*, const char*>>{
           {"udacity_driving_log.csv", "action: 4, observations: [7]"},
           {"donkey_tub", "action: user/angle, observations: [user/throttle]"},
           {"imitation_pendulum.npz", "action: acts, observations: [obs]"},
           {"robosuite_wipe_demo.hdf5", "action: actions, observations: [states]"},
           {"bike_hour.csv", "action: hr, observations: [workingday], weight: cnt"}}) {
    INFO(file);
    const auto results =
        run_yaml(make_file_scenario(get_real_data_path(file), columns), {"seeds=2"});
    check_results_finite(results);
    CHECK(*results[1].metrics["reverse_kl"] <= *results[0].metrics["reverse_kl"] + 0.01);
  }
}

TEST_CASE(
    "on real cylinders no demonstration collides, and under 28% of m-projection rollouts do") {
  const auto results = run_test_scenario(
      get_source_path("tests/real/avoiding.yaml"),
      {"demonstrations.file=" + get_real_data_path("avoiding.csv").string(), "policy.components=8",
       "compare=[m-projection, e-projection, mixture-m-projection]"});
  CHECK(*results[0].demonstrations.metrics["success_rate"] == 1);
  CHECK(results[0].demonstrations.rollouts->routes.size() == 24);
  CHECK(*results[0].metrics["collision_rate"] < 0.28);
  // An undertrained warm start never reaches the goal.
  CHECK(*results[1].metrics["success_rate"] > 0.7);
  CHECK(*results[1].metrics["reverse_kl"] < *results[0].metrics["reverse_kl"]);
  CHECK(*results[1].metrics["rare_share"] < *results[0].metrics["rare_share"] / 2);
  CHECK(*results[2].metrics["collision_rate"] < *results[0].metrics["collision_rate"]);
  // With one initial state, the 2,000 deterministic rollouts are identical and count as one sample.
  const Interval interval_at_mean = results[0].intervals.at("collision_rate_at_mean");
  CHECK(interval_at_mean.high - interval_at_mean.low > 0.3);
}

TEST_CASE("cloned from the Pendulum expert, both projections swing up") {
  const TemporaryDirectory directory;
  const auto result =
      run_scenario({directory.create_file(
                        "s.yaml", make_file_scenario(get_real_data_path("sb_expert_pendulum.npz"),
                                                     "action: actions, observations: obs")),
                    {"seeds=1"},
                    directory.path() / "out"})
          .result;
  for (const ConfigResult& config : result.value().results) {
    INFO(config.name);
    // The expert's mean return is −150.
    CHECK(compute_pendulum_return(load_policy(directory.path() / "out" / *config.seeds[0].policy)) >
          -170);
  }
  // Only a gated policy fits this density's narrow modes; the best single component has KL > 4.
  CHECK(*result.value().results.at(1).metrics["reverse_kl"] < 0.3);
}
