// The exact solver on rewards, entropy weights and α-divergences.
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include "core/errors.hpp"
#include "core/random.hpp"
#include "exact/exact_result.hpp"

using namespace policyfit;
using Catch::Approx;

namespace {

KnownTarget make_bandit(double temperature) {
  return {{}, Reward{{{1, -0.5, 0.1}, {1.5, 0.5, 0.1}}, temperature}};
}

const KnownTarget obstacle{{{0.5, -20, 5}, {0.5, 20, 5}}};

void check_projections(const std::vector<ExactProjection>& actual,
                       const std::vector<ExactProjection>& expected) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    CAPTURE(i);
    CHECK(actual[i].mean == Approx(expected[i].mean).margin(1e-4));
    CHECK(actual[i].sd == Approx(expected[i].sd).margin(1e-4));
    CHECK(actual[i].kl == Approx(expected[i].kl).margin(1e-3));
    CHECK(actual[i].is_global == expected[i].is_global);
  }
}

ExactProjection find_global_optimum(const KnownTarget& target, Divergence divergence) {
  return std::ranges::min(find_exact_optima(ObjectiveSurface(target, divergence), Interval{-5, 5}),
                          {}, &ExactProjection::objective);
}

}  // namespace

TEST_CASE("the bandit's projections match the reference values") {
  const ExactPoint low_temperature = solve_exact({make_bandit(0.1)}, {});
  check_projections({low_temperature.m_projection}, {{0.4894, 0.0805, 1.0199}});
  check_projections(low_temperature.e_projections,
                    {{-0.4997, 0.0344, 4.794, {}, false}, {0.4999, 0.0272, 0.0104}});
  const ExactPoint medium_temperature = solve_exact({make_bandit(0.4)}, {});
  check_projections({medium_temperature.m_projection}, {{0.1731, 0.4649, 0.7399}});
  check_projections(medium_temperature.e_projections,
                    {{0.0733, 0.5106, 0.7543, {}, false}, {0.4969, 0.0692, 0.4558}});
  const ExactPoint high_temperature = solve_exact({make_bandit(1)}, {});
  check_projections({high_temperature.m_projection}, {{0.04, 0.5621, 0.1298}});
  check_projections(high_temperature.e_projections, {{0.026, 0.5533, 0.1102}});
}

TEST_CASE("an entropy weight on a reward multiplies its temperature") {
  const ExactProjection weighted = find_global_optimum(make_bandit(0.1), {4});
  CHECK(weighted.mean == Approx(0.4969).margin(1e-4));
  CHECK(weighted.sd == Approx(0.0692).margin(1e-4));
}

TEST_CASE("entropy weights and α-divergences give the reference optima on the obstacle") {
  struct ReferenceOptimum {
    Divergence divergence;
    double mean, sd, collision_rate;
  };
  for (const ReferenceOptimum& expected :
       std::vector<ReferenceOptimum>{{{0.25}, 20, 2.5, 0},
                                     {{4}, 0, 20.7526, 0.1904},
                                     {{1, 0.25}, 19.997, 5.006, 0.0014},
                                     {{1, 0.5}, 0, 20.067, 0.1968},
                                     {{1, 0.75}, 0, 20.426, 0.1934},
                                     {{1, 1}, 0, 20.6155, 0.1916}}) {
    CAPTURE(expected.divergence.entropy_weight, expected.divergence.alpha);
    const ExactProjection actual = find_global_optimum(obstacle, expected.divergence);
    CHECK(std::abs(actual.mean) == Approx(expected.mean).margin(1e-3));
    CHECK(actual.sd == Approx(expected.sd).margin(1e-3));
    CHECK(*actual.collision_rate == Approx(expected.collision_rate).margin(1e-4));
  }
}

TEST_CASE("on random rewards the optimum is global and derivatives match finite differences") {
  RandomStream random(1);
  for (int trial = 0; trial < 12; ++trial) {
    const double low = random.draw_uniform(-5, 5);
    const double width = random.draw_uniform(0.5, 20);
    Reward reward{{}, random.draw_uniform(0.05, 1), {low, low + width}};
    for (int bump = 0; bump <= trial % 3; ++bump)
      reward.bumps.push_back({random.draw_uniform(-1, 2),
                              low + width * random.draw_uniform(-0.1, 1.1),
                              width * random.draw_uniform(0.02, 0.3)});
    const Divergence divergence =
        std::array<Divergence, 4>{{{}, {0.5}, {1, 0.4}, {1, 1}}}[trial % 4];
    const ObjectiveSurface surface({{}, reward}, divergence);
    const double best = find_global_optimum({{}, reward}, divergence).objective;
    CAPTURE(trial);
    for (int sample = 0; sample < 150; ++sample) {
      const Gaussian q{low + width * random.draw_uniform(-0.5, 1.5),
                       width * std::exp(random.draw_uniform(-5, 0))};
      CHECK(surface.compute_objective(q) >= best - 1e-9);
    }
    const Gaussian q{low + width / 3, width / 5};
    constexpr double h = 1e-4;
    const auto differentiate_at = [&](double u, double t) {
      return surface.compute_derivatives({q.mean + u * q.sd, q.sd * std::exp(t)});
    };
    const ObjectiveDerivatives derivatives = surface.compute_derivatives(q);
    CHECK(derivatives.d_u ==
          Approx((differentiate_at(h, 0).value - differentiate_at(-h, 0).value) / (2 * h))
              .margin(1e-5));
    CHECK(derivatives.d_t ==
          Approx((differentiate_at(0, h).value - differentiate_at(0, -h).value) / (2 * h))
              .margin(1e-5));
    CHECK(
        derivatives.d_uu ==
        Approx((differentiate_at(h, 0).d_u - differentiate_at(-h, 0).d_u) / (2 * h)).margin(1e-5));
    CHECK(
        derivatives.d_ut ==
        Approx((differentiate_at(h, 0).d_t - differentiate_at(-h, 0).d_t) / (2 * h)).margin(1e-5));
    CHECK(
        derivatives.d_tt ==
        Approx((differentiate_at(0, h).d_t - differentiate_at(0, -h).d_t) / (2 * h)).margin(1e-5));
  }
}

TEST_CASE("a flat reward is uniform, and one too narrow to tabulate is rejected") {
  const RewardDensity flat({{{0, 0, 1}}, 1, {2, 6}});
  CHECK(flat.compute_quantile(0.1) == Approx(2.4).margin(1e-4));
  CHECK(flat.make_marginal().compute_moments().sd == Approx(4 / std::sqrt(12)).margin(1e-4));
  CHECK(flat.log_normaliser() == Approx(std::log(4)));
  CHECK_THROWS_AS(RewardDensity(*make_bandit(1e-9).reward), InputError);
}
