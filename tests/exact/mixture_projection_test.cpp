#include <algorithm>
#include <cmath>
#include <numbers>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "core/errors.hpp"
#include "core/random.hpp"
#include "data/known_mixture.hpp"
#include "exact/reverse_kl.hpp"
#include "support/projections.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Approx;

namespace {

Mixture make_two_peaks(double gap, double sd = 1) {
  return {{0.5, -gap / 2, sd}, {0.5, gap / 2, sd}};
}

Approx make_approx(double value, double margin = 1e-4) {
  return Approx(value).epsilon(0).margin(margin);
}

void check_optima(const std::vector<Projection>& actual, const std::vector<Projection>& expected) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    CHECK(actual[i].mean == make_approx(expected[i].mean));
    CHECK(actual[i].sd == make_approx(expected[i].sd));
    CHECK(actual[i].kl == make_approx(expected[i].kl, 1e-6));
    CHECK(actual[i].is_global == expected[i].is_global);
  }
}

/// Means within ±10 and sds from `min_sd` to 3.
Mixture make_random_mixture(RandomStream& random, std::size_t component_count, double min_sd) {
  KnownMixture known;
  for (std::size_t i = 0; i < component_count; ++i) {
    known.components.push_back({{std::exp(random.draw_uniform(-3, 0)), random.draw_uniform(-10, 10),
                                 std::exp(random.draw_uniform(std::log(min_sd), std::log(3)))}});
  }
  return known.get_conditional();
}

/// KL(from‖to) by the trapezoid rule.
double compute_trapezoid_kl(const Mixture& from, const Mixture& to) {
  constexpr double step = 0.004;
  double sum = 0;
  for (int i = -10000; i <= 10000; ++i) {
    const double log_from = compute_log_density(from, i * step);
    sum += step * std::exp(log_from) * (log_from - compute_log_density(to, i * step));
  }
  return sum;
}

/// Minimises KL(q‖p) from `q` without derivatives.
Gaussian run_compass_search(const Mixture& p, Gaussian q) {
  double best = compute_reverse_kl(p, q).value;
  for (double step = 0.25; step > 1e-6;) {
    const double previous_best = best;
    for (const auto& [u, t] : {std::pair{step, 0.0}, {-step, 0.0}, {0.0, step}, {0.0, -step}}) {
      const Gaussian candidate{q.mean + q.sd * u, q.sd * std::exp(t)};
      if (const double value = compute_reverse_kl(p, candidate).value; value < best) {
        best = value;
        q = candidate;
      }
    }
    if (best == previous_best) step /= 2;
  }
  return q;
}

}  // namespace

TEST_CASE("the obstacle's projections and collision rates match the reference values") {
  const Mixture p = make_two_peaks(40, 5);
  CHECK(compute_band_probabilities(p, {-5, 5}).inside == make_approx(0.0013496, 1e-7));
  check_optima({compute_m_projection(p)}, {{0, 20.61553, 0.723553}});
  check_optima(compute_e_projections(p), {{-19.99801, 5.00398, 0.693053},
                                          {0, 17.36363, 1.871197, false},
                                          {19.99801, 5.00398, 0.693053}});
}

TEST_CASE("two equal peaks break symmetry at the known gaps") {
  check_optima(compute_e_projections(make_two_peaks(3)), {{0, 1.713999, 0.074234}});
  check_optima(compute_e_projections(make_two_peaks(5)), {{-2.386094, 1.136456, 0.666463, false},
                                                          {0, 2.390589, 0.481062},
                                                          {2.386094, 1.136456, 0.666463, false}});
  check_optima(compute_e_projections(make_two_peaks(6)), {{-2.984306, 1.023369, 0.688769},
                                                          {0, 2.743769, 0.840621, false},
                                                          {2.984306, 1.023369, 0.688769}});
  CHECK(compute_e_projections(make_two_peaks(4.82445)).size() == 1);
  CHECK(compute_e_projections(make_two_peaks(4.82447)).size() == 3);
  CHECK(compute_e_projections(make_two_peaks(5.60015))[1].is_global);
  CHECK_FALSE(compute_e_projections(make_two_peaks(5.60017))[1].is_global);
}

TEST_CASE("the global optimum is the peak with the larger weight, not the larger density") {
  check_optima(compute_e_projections({{0.7, -20, 5}, {0.3, 20, 5}}),
               {{-19.9987, 5.0026, 0.356615}, {19.9970, 5.0059, 1.203826, false}});
  check_optima(compute_e_projections({{0.4, -20, 2}, {0.6, 20, 6}}),
               {{-20, 2, 0.916290, false}, {20, 6.0001, 0.510824}});
}

TEST_CASE("a Gaussian is its own projection, also as a degenerate mixture") {
  for (const Mixture& p : {Mixture{{1, 3, 2}}, Mixture{{0.25, 3, 2}, {0.75, 3, 2}, {0, 9, 1}}}) {
    check_optima(compute_e_projections(p), {{3, 2, 0}});
    check_optima({compute_m_projection(p)}, {{3, 2, 0}});
  }
}

TEST_CASE("distant, narrow and low-weight peaks each have an optimum") {
  // Between far peaks at ±a the centre optimum has sd → a·√(2/π), in a basin that shrinks with a.
  const double gap = GENERATE(30.0, 1e3, 1e5);
  const auto optima = compute_e_projections(make_two_peaks(gap));
  REQUIRE(optima.size() == 3);
  check_optima({optima[0], optima[2]}, {{-gap / 2, 1, std::log(2)}, {gap / 2, 1, std::log(2)}});
  CHECK(optima[1].sd == Approx(gap / std::sqrt(2 * std::numbers::pi)).epsilon(10 / gap / gap));

  check_optima(compute_e_projections({{1, 0, 1}, {1e-100, 2 * gap, 1}}),
               {{0, 1, 0}, {2 * gap, 1, 100 * std::log(10), false}});
}

TEST_CASE("a narrow peak on a wide peak's slope has a separate optimum") {
  const auto spike = compute_e_projections({{0.6, 0, 1}, {0.4, 0.5, 1e-10}});
  check_optima(spike, {{0, 1, -std::log(0.6)}, {0.5, 0, -std::log(0.4), false}});
  CHECK(spike[1].sd == Approx(1e-10).epsilon(1e-3));
}

TEST_CASE("peaks at the limit of double precision are found or rejected") {
  const auto optima = compute_e_projections({{0.3, -1, 1e-20}, {0.7, 1, 1e-20}});
  check_optima(optima, {{-1, 0, -std::log(0.3), false}, {1, 0, -std::log(0.7)}});
  CHECK_THROWS_AS(compute_e_projections(make_two_peaks(1, 1e-200)), InputError);
}

TEST_CASE("sixty-four separate peaks give an optimum each") {
  Mixture p;
  for (int i = 0; i < 64; ++i) p.push_back({1.0 / 64, 20.0 * i, 1});
  CHECK(find_mixture_modes(p).size() == 64);
  const auto optima = compute_e_projections(p);
  CHECK(std::ranges::count_if(optima, [](const Projection& optimum) {
          return optimum.is_global && optimum.kl == make_approx(std::log(64));
        }) == 64);
}

TEST_CASE("projections do not depend on the unit or the origin") {
  const auto [unit, origin] = GENERATE(std::pair{1e-200, 0.0}, std::pair{1e200, 0.0},
                                       std::pair{std::numbers::pi / 180, 1.0}, std::pair{1.0, 1e9});
  RandomStream random(1);
  const Mixture p = make_random_mixture(random, 4, 0.3);
  Mixture transformed = p;
  for (Component& component : transformed)
    component = {component.weight, origin + unit * component.mean, unit * component.sd};
  const auto compute_projections = [](const Mixture& mixture) {
    std::vector<Projection> projections = compute_e_projections(mixture);
    projections.push_back(compute_m_projection(mixture));
    return projections;
  };
  std::vector<Projection> actual = compute_projections(transformed);
  for (Projection& q : actual) q = {(q.mean - origin) / unit, q.sd / unit, q.kl, q.is_global};
  check_optima(actual, compute_projections(p));
}

TEST_CASE("divergences agree with the trapezoid rule and derivatives with finite differences") {
  RandomStream random(GENERATE(range(0, 8)));
  const Mixture p = make_random_mixture(random, 2 + random.draw_index(4), 0.5);
  const Gaussian q{random.draw_uniform(-8, 8), random.draw_uniform(0.2, 4)};
  const ObjectiveDerivatives kl = compute_reverse_kl(p, q);
  CHECK(kl.value == make_approx(compute_trapezoid_kl({{1, q.mean, q.sd}}, p), 1e-8));
  const Projection m = compute_m_projection(p);
  CHECK(m.kl == make_approx(compute_trapezoid_kl(p, {{1, m.mean, m.sd}}), 1e-8));

  constexpr double h = 1e-4;
  const auto evaluate = [&](double u, double t) {
    return compute_reverse_kl(p, {q.mean + q.sd * u * h, q.sd * std::exp(t * h)}).value;
  };
  const auto make_derivative_approx = [](double value) {
    return Approx(value).epsilon(1e-5).margin(1e-4);
  };
  CHECK(kl.d_u == make_derivative_approx((evaluate(1, 0) - evaluate(-1, 0)) / (2 * h)));
  CHECK(kl.d_t == make_derivative_approx((evaluate(0, 1) - evaluate(0, -1)) / (2 * h)));
  CHECK(kl.d_uu ==
        make_derivative_approx((evaluate(1, 0) - 2 * kl.value + evaluate(-1, 0)) / (h * h)));
  CHECK(kl.d_tt ==
        make_derivative_approx((evaluate(0, 1) - 2 * kl.value + evaluate(0, -1)) / (h * h)));
  CHECK(kl.d_ut ==
        make_derivative_approx(
            (evaluate(1, 1) - evaluate(1, -1) - evaluate(-1, 1) + evaluate(-1, -1)) / (4 * h * h)));
}

TEST_CASE("local search from any start reaches a reported optimum, and each is a minimum") {
  const int seed = GENERATE(range(0, 24));
  CAPTURE(seed);
  RandomStream random(seed);
  const Mixture p =
      make_random_mixture(random, 2 + random.draw_index(5), seed % 2 == 0 ? 0.5 : 0.02);
  const std::vector<Projection> optima = compute_e_projections(p);
  std::vector<Gaussian> starts;
  for (const Component& component : p) starts.push_back({component.mean, component.sd});
  for (int i = 0; i < 8; ++i)
    starts.push_back({random.draw_uniform(-10, 10), random.draw_uniform(0.1, 8)});
  for (const Gaussian& start : starts) {
    const Gaussian end = run_compass_search(p, start);
    CAPTURE(end.mean, end.sd);
    CHECK(std::ranges::any_of(optima, [&](const Projection& optimum) {
      return std::hypot(optimum.mean - end.mean, optimum.sd - end.sd) < 2e-3 * end.sd;
    }));
  }
  for (const Projection& optimum : optima) {
    for (int direction = 0; direction < 16; ++direction) {
      const double angle = direction * std::numbers::pi / 8;
      CHECK(compute_reverse_kl(p, {optimum.mean + 1e-3 * optimum.sd * std::cos(angle),
                                   optimum.sd * (1 + 1e-3 * std::sin(angle))})
                .value > optimum.kl);
    }
  }
}

TEST_CASE("modes are the maxima of a fine grid search") {
  CHECK(find_mixture_modes(make_two_peaks(2)).size() == 1);
  CHECK(find_mixture_modes(make_two_peaks(2.01)).size() == 2);
  CHECK(find_mixture_modes({{0.5, 0, 1}, {0.5, 0.01, 1e-4}}).size() == 2);

  RandomStream random(GENERATE(range(0, 8)));
  const Mixture p = make_random_mixture(random, 6, 0.1);
  constexpr double step = 0.002;
  std::vector<Approx> expected_modes;
  for (int i = -5001; i <= 5001; ++i) {
    const auto evaluate = [&](int offset) { return compute_log_density(p, (i + offset) * step); };
    if (evaluate(0) > evaluate(-1) && evaluate(0) >= evaluate(1))
      expected_modes.push_back(make_approx(i * step, step));
  }
  CHECK(std::ranges::equal(find_mixture_modes(p), expected_modes, std::equal_to()));
}

TEST_CASE("band probabilities are accurate in the tails and treat sd 0 as a point mass") {
  for (const double mean : {-11.0, 11.0}) {
    CHECK(compute_band_probabilities({{1, mean, 1}}, {-1, 1}).inside == Approx(7.619853e-24));
  }
  const BandProbabilities points =
      compute_band_probabilities({{0.2, -2, 0}, {0.3, 1, 0}, {0.5, 2, 0}}, {-1, 1});
  CHECK(points.below == 0.2);
  CHECK(points.inside == 0.3);
  CHECK(points.above == 0.5);
}

TEST_CASE("samples follow a mixture that depends on the observation") {
  const KnownMixture known{.observations = {{"offset", {0, 1}}},
                           .components = {{{1, -20, 1}, {0}, {0}}, {{1, 20, 2}, {4}, {2}}}};
  const std::vector observation{0.5};
  CHECK(known.get_conditional(observation)[1].weight == Approx(1 / (1 + std::exp(-1))));
  CHECK(known.get_conditional(std::vector{1e6})[1].weight == 1);

  const Demonstrations samples = draw_demonstrations(known, RandomStream(0));
  CHECK(samples.actions == draw_demonstrations(known, RandomStream(0)).actions);
  double upper_count = 0;
  double squared_error_sum = 0;
  for (std::size_t row = 0; row < samples.row_count(); ++row) {
    if (samples.actions(row, 0) < 0) continue;
    upper_count += 1;
    squared_error_sum +=
        std::pow(samples.actions(row, 0) - 20 - 4 * samples.observations(row, 0), 2);
  }
  // ∫₀¹ dx / (1 + e⁻²ˣ) = ½ log((1 + e²) / 2); the margins are four standard errors.
  CHECK(upper_count / 20000 == make_approx(std::log((1 + std::exp(2)) / 2) / 2, 0.013));
  CHECK(std::sqrt(squared_error_sum / upper_count) == make_approx(2, 0.05));
}
