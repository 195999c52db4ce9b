// End-to-end runs against reference values computed independently by double-precision quadrature.
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "core/random.hpp"
#include "support/projections.hpp"
#include "support/runs.hpp"

using namespace policyfit;
using namespace policyfit::testing;

namespace {

std::string make_mixture_yaml(const Mixture& mixture, double scale = 1) {
  std::string yaml = "seeds: 2\ndemonstrations:\n  mixture:\n";
  for (const auto& [weight, mean, sd] : mixture) {
    yaml += fmt::format("  - {{weight: {}, mean: {}, sd: {}}}\n", weight, mean * scale, sd * scale);
  }
  return yaml + fmt::format("collision: {{between: [{}, {}]}}\n", -5 * scale, 5 * scale);
}

Mixture make_random_mixture(RandomStream& random) {
  Mixture mixture(2 + random.draw_index(3));
  double total = 0;
  for (Component& component : mixture) {
    component = {random.draw_uniform(0.2, 1), random.draw_uniform(-40, 40),
                 random.draw_uniform(1, 8)};
    total += component.weight;
  }
  for (Component& component : mixture) component.weight /= total;
  return mixture;
}

}  // namespace

TEST_CASE("every seed of the obstacle scenario converges to the exact solution") {
  const auto results = run_test_scenario("obstacle");
  REQUIRE(results.size() == 3);
  CHECK(*results[0].demonstrations.metrics["collision_rate"] ==
        make_approx_within(1e-7, 0.0013496));
  for (const ConfigResult& result : results) REQUIRE(result.seeds.size() == 8);
  for (const SeedResult& seed : results[0].seeds) {
    CHECK(seed.sd[0] == make_approx_within(0.3, 20.6));
    CHECK(*seed.metrics["collision_rate"] == make_approx_within(0.004, 0.192));
    CHECK(*seed.metrics["collision_rate_at_mean"] == 1);
    CHECK(*seed.metrics["forward_kl"] == make_approx_within(0.002, 0.723553));
  }
  for (const SeedResult& seed : results[1].seeds) {
    CHECK(std::abs(seed.mean[0]) == make_approx_within(0.2, 20));
    CHECK(seed.sd[0] == make_approx_within(0.1, 5));
    CHECK(*seed.metrics["reverse_kl"] == make_approx_within(0.005, 0.693));
    CHECK(*seed.metrics["collision_rate"] < 0.002);
    CHECK_FALSE(seed.worse_optimum);
  }
  for (const SeedGroup& group : results[1].groups)
    CHECK(std::abs(group.mean[0]) == make_approx_within(0.2, 20));
  for (const SeedResult& seed : results[2].seeds) {
    CHECK(seed.sd[0] == make_approx_within(0.3, 17.4));
    CHECK(*seed.metrics["collision_rate"] == make_approx_within(0.005, 0.227));
    CHECK(seed.worse_optimum);
  }
}

TEST_CASE("training reaches the exact global optimum of random mixtures") {
  RandomStream random(11);
  for (int trial = 0; trial < 12; ++trial) {
    const Mixture mixture = make_random_mixture(random);
    INFO(make_mixture_yaml(mixture));
    const auto results = run_yaml(make_mixture_yaml(mixture));
    const double min_kl = std::ranges::min(compute_e_projections(mixture), {}, &Projection::kl).kl;
    for (const SeedResult& seed : results[0].seeds)
      CHECK(*seed.metrics["forward_kl"] ==
            make_approx_within(0.002, compute_m_projection(mixture).kl));
    for (const SeedResult& seed : results[1].seeds)
      CHECK(*seed.metrics["reverse_kl"] == make_approx_within(0.002, min_kl));
  }
}

TEST_CASE("rates are the same in degrees and radians") {
  RandomStream random(12);
  for (int trial = 0; trial < 3; ++trial) {
    const Mixture mixture = make_random_mixture(random);
    const auto degrees = run_yaml(make_mixture_yaml(mixture));
    const auto radians = run_yaml(make_mixture_yaml(mixture, std::numbers::pi / 180));
    for (std::size_t i = 0; i < degrees.size(); ++i) {
      CHECK(*radians[i].metrics["collision_rate"] ==
            make_approx_within(1e-4, *degrees[i].metrics["collision_rate"]));
      CHECK(*radians[i].metrics["reverse_kl"] ==
            Catch::Approx(*degrees[i].metrics["reverse_kl"]).epsilon(1e-3));
    }
  }
}

TEST_CASE("the heavier mode is the global optimum, and a start on the other is a worse optimum") {
  const auto results = run_yaml(make_mixture_yaml({{0.4, -20, 2}, {0.6, 20, 6}}) + R"(
compare:
  - e-projection
  - {name: taller, base: e-projection, training: {start: {mean: -18, sd: 3}}}
  - {name: jensen-shannon, base: jensen-shannon, training: {start: {mean: -20, sd: 2}}})");
  CHECK(results[0].mean[0] == make_approx_within(0.1, 20));
  CHECK(results[0].worse_optimum_share == 0);
  CHECK(results[1].mean[0] == make_approx_within(0.1, -20));
  CHECK(*results[1].metrics["reverse_kl"] == make_approx_within(0.002, 0.916290));
  CHECK(results[1].worse_optimum_share == 1);
  CHECK(results[2].worse_optimum_share == 1);
}

TEST_CASE("the e-projection switches side with the observation") {
  const ConfigResult result = run_test_scenario("offset-obstacle", {"compare=[e-projection]"})[0];
  for (const SeedResult& seed : result.seeds) {
    CHECK(*seed.metrics["reverse_kl"] <= 0.37);
    CHECK(*seed.metrics["collision_rate"] < 0.005);
    CHECK(seed.switches_side);
    CHECK(seed.band->below == make_approx_within(0.05, 0.5));
  }
}

TEST_CASE("each objective reaches its optimum on the obstacle") {
  struct ExpectedOptimum {
    const char* objective;
    double mean;
    double sd;
  };
  for (const auto& [objective, mean, sd] :
       std::initializer_list<ExpectedOptimum>{{"e-projection, entropy_weight: 0.25", 20, 2.5},
                                              {"e-projection, entropy_weight: 4", 0, 20.7526},
                                              {"e-projection, gradient: total", 19.998, 5.004},
                                              {"alpha, alpha: 0", 19.998, 5.004},
                                              {"alpha, alpha: 0.25", 19.997, 5.006},
                                              {"alpha, alpha: 0.5", 0, 20.067},
                                              {"alpha, alpha: 0.75", 0, 20.426},
                                              {"alpha, alpha: 1", 0, 20.6155},
                                              {"jensen-shannon", 0, 20.424},
                                              {"mse", 0, 0}}) {
    INFO(objective);
    const auto results = run_test_scenario(
        "obstacle", {fmt::format("compare=[{{name: a, objective: {{type: {}}}}}]", objective)});
    for (const SeedResult& seed : results[0].seeds) {
      CHECK(std::abs(seed.mean.at(0)) == make_approx_within(0.5, mean));
      CHECK(seed.sd[0] == make_approx_within(0.03 * sd, sd));
      if (sd == 0) CHECK(*seed.metrics["collision_rate"] == 1);
    }
  }
}

TEST_CASE("a mixture head keeps both modes under every compatible objective") {
  for (const ConfigResult& result : run_test_scenario(
           "obstacle",
           {"policy.head=mixture",
            "compare=[mixture-m-projection, mixture-e-projection, alpha, jensen-shannon]"})) {
    INFO(result.name);
    for (const SeedResult& seed : result.seeds) {
      CHECK(*seed.metrics["collision_rate"] < 0.0025);
      CHECK(*seed.metrics["collision_rate_at_mean"] == 0);
      REQUIRE(seed.mode_shares.size() == 2);
      CHECK(seed.mode_shares[0] == make_approx_within(0.05, 0.5));
      CHECK(seed.components.at(1).mean[0] == make_approx_within(0.5, 20));
    }
  }
}

TEST_CASE("a trained gap sweep leaves the centre within 0.1 of the exact 5.60") {
  const auto results = run_test_scenario(
      "gap-sweep", {"compare=[e-projection]", "sweep={demonstrations.two_peaks.gap: [5.5, 5.7]}"});
  for (const SeedResult& seed : results[0].seeds) CHECK(std::abs(seed.mean[0]) < 0.2);
  for (const SeedResult& seed : results[1].seeds) CHECK(std::abs(seed.mean[0]) > 2.7);
}

TEST_CASE("every mode-seeking objective converges on a very narrow mode") {
  for (const ConfigResult& result :
       run_test_scenario("obstacle", {"demonstrations.two_peaks.sd=0.01", "seeds=3",
                                      "compare=[e-projection, alpha, jensen-shannon]"})) {
    INFO(result.name);
    for (const SeedResult& seed : result.seeds)
      CHECK(*seed.metrics["reverse_kl"] == make_approx_within(0.02, std::numbers::ln2));
  }
}

TEST_CASE("a policy initialised too far away to converge is flagged as a worse optimum") {
  const auto results = run_test_scenario(
      "obstacle",
      {"training.start={mean: 5000, sd: 1}", "seeds=2", "compare=[m-projection, e-projection]"});
  for (const ConfigResult& result : results) CHECK(result.worse_optimum_share == 1);
}

TEST_CASE("diverged training is a failure and has no collision rate") {
  for (const ConfigResult& result : run_test_scenario(
           "obstacle", {"training.learning_rate=1000", "training.steps=200", "seeds=2"})) {
    INFO(result.name);
    CHECK(result.failed_share == 1);
    CHECK_FALSE(result.metrics["collision_rate"]);
    CHECK_FALSE(result.seeds[0].policy);
  }
}

TEST_CASE("the fitted density keeps both modes of the first action at every distance") {
  for (const ConfigResult& result :
       run_test_scenario("road-distance", {"compare=[mse]", "seeds=1", "training.steps=1"})) {
    INFO(result.sweep.dump());
    CHECK(*result.target.collision_rate < 0.01);
    REQUIRE(result.target.modes.size() == 2);
    CHECK(result.target.modes[0] < -5);
    CHECK(result.target.modes[1] > 5);
    CHECK(result.target.mode_shares[0] == make_approx_within(0.05, 0.5));
  }
}

TEST_CASE("on the road only the e-projection matches the driver's collision rate") {
  const auto results = run_test_scenario("road", {"compare=[m-projection, e-projection]"});
  CHECK(*results[1].metrics["collision_rate"] <=
        *results[1].demonstrations.metrics["collision_rate"] + 0.01);
  CHECK(*results[0].metrics["collision_rate"] >= 5 * *results[1].metrics["collision_rate"]);
  CHECK(*results[0].metrics["collision_rate"] > 0.1);
  CHECK(results[0].intervals.at("collision_rate").low < *results[0].metrics["collision_rate"]);
}
