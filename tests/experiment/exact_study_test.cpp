#include "experiment/exact_study.hpp"

#include <algorithm>
#include <cmath>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "exact/exact_json.hpp"
#include "exact/landscape.hpp"
#include "exact/reverse_kl.hpp"

using namespace policyfit;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
using Values = std::vector<double>;

namespace policyfit {
// Catch2 selects LibTorch's operator<< for vectors, which needs one for the element type.
static std::ostream& operator<<(std::ostream& out, const Component& c) {
  return out << c.weight << " N(" << c.mean << ", " << c.sd << ")";
}
}  // namespace policyfit

namespace {

Mixture make_bimodal_mixture(double gap) { return {{0.5, -gap / 2, 1}, {0.5, gap / 2, 1}}; }

Study make_sweep_study(const Values& values, const std::function<Mixture(double)>& make_mixture) {
  Study study;
  study.make_scenario = [=](double value) {
    KnownMixture known;
    for (const Component& component : make_mixture(value)) known.components.push_back({component});
    return Scenario{.demonstrations = known, .collision = CollisionBand{{-1, 1}}};
  };
  for (const double value : values)
    study.points.push_back({{{"key", value}}, study.make_scenario(value)});
  return study;
}

Values make_arithmetic_sequence(double start, double step, int count) {
  Values values(count);
  for (int i = 0; i < count; ++i) values[i] = start + step * i;
  return values;
}

Values find_transition_values(const ExactResult& exact, const std::string& kind) {
  Values sweep_values;
  for (const Transition& transition : exact.transitions) {
    if (transition.kind == kind) sweep_values.push_back(transition.sweep_value);
  }
  return sweep_values;
}

/// Gradient descent with steps small enough to approximate the gradient flow.
std::vector<Gaussian> integrate_gradient_flow(const Mixture& p, Gaussian q) {
  std::vector<Gaussian> path{q};
  for (;;) {
    const ObjectiveDerivatives kl = compute_reverse_kl(p, q);
    const double gradient_norm = std::hypot(kl.d_u, kl.d_t);
    if (gradient_norm < 1e-4) return path;
    const double stiffness = std::abs(kl.d_uu) + std::abs(kl.d_ut) + std::abs(kl.d_tt);
    const double step_size = q.sd * std::min(0.01 / gradient_norm, 0.5 / stiffness);
    q = path.emplace_back(Gaussian{q.mean - step_size * kl.d_u, q.sd - step_size * kl.d_t});
  }
}

}  // namespace

TEST_CASE("both transitions are found on any grid") {
  const Values gaps = GENERATE(make_arithmetic_sequence(3, 0.1, 51), Values{3, 8}, Values{8, 0, 5},
                               Values{0, 1000});
  const ExactResult exact = solve_exact(make_sweep_study(gaps, make_bimodal_mixture));
  REQUIRE(exact.transitions.size() == 2);
  CHECK(find_transition_values(exact, "optima").at(0) == Approx(4.82446).epsilon(0).margin(1e-5));
  CHECK(find_transition_values(exact, "global").at(0) == Approx(5.60016).epsilon(0).margin(1e-5));

  REQUIRE(exact.branches.size() == 3);
  for (const BranchPoint& point : exact.branches[0]) CHECK(point.mean == Approx(0).margin(1e-5));
  CHECK(exact.branches[1].front().sweep_value == Approx(4.82446));
  CHECK(std::ranges::max(exact.branches[1], {}, &BranchPoint::mean).mean < -2);
}

TEST_CASE("transitions are found between two endpoints with equivalent optima") {
  const auto make_shifted_mixture = [](double mean) {
    return Mixture{{0.5, 0, 1}, {0.5, mean, 1}};
  };
  const ExactResult exact = solve_exact(make_sweep_study({-300, 500}, make_shifted_mixture));
  const std::vector expected{Approx(-5.60016), Approx(-4.82446), Approx(4.82446), Approx(5.60016)};
  CHECK(std::ranges::equal(exact.transitions, expected, std::equal_to(), &Transition::sweep_value));
}

TEST_CASE("the global optimum switches between unequal modes once, at equal weights") {
  const auto make_weighted_mixture = [](double weight) {
    return Mixture{{weight, -30, 2}, {1 - weight, 30, 6}};
  };
  const Values weights = GENERATE(Values{0.1, 0.5, 0.9}, Values{0.13, 0.8});
  const Values sweep_values = find_transition_values(
      solve_exact(make_sweep_study(weights, make_weighted_mixture)), "global");
  REQUIRE(sweep_values.size() == 1);
  CHECK(sweep_values[0] == Approx(0.5));
}

TEST_CASE("optima that cross or converge to a tie produce no transition") {
  const auto make_crossing_mixture = [](double mean) {
    return Mixture{{0.7, 0, 1}, {0.3, mean, 0.001}};
  };
  CHECK(solve_exact(make_sweep_study({-0.5, 0.4}, make_crossing_mixture)).transitions.empty());
  const auto make_separated_mixture = [](double gap) {
    return Mixture{{0.5, 0, 1}, {0.5, gap, 2}};
  };
  CHECK(find_transition_values(solve_exact(make_sweep_study({12, 40}, make_separated_mixture)),
                               "global")
            .empty());
}

TEST_CASE("a key that does not affect the mixture is never interpolated") {
  Study study = make_sweep_study({1, 2}, [](double) { return make_bimodal_mixture(6); });
  study.make_scenario = [](double) -> Scenario { throw std::logic_error("a whole number"); };
  CHECK(solve_exact(study).transitions.empty());
}

TEST_CASE("solve_exact rejects sources without an exact solution") {
  Study study{.name = "mine", .points = {SweepPoint{}}};
  SourceOptions& source = study.points[0].scenario.demonstrations;
  source = FileSource{};
  CHECK_THROWS_WITH(solve_exact(study), ContainsSubstring("mine") && ContainsSubstring("a file"));
  source = Driver{};
  CHECK_THROWS_WITH(solve_exact(study), ContainsSubstring("a driver"));
  source = KnownMixture{{{"offset", {-1, 1}}}, {{{}, {2}, {0}}}};
  CHECK_THROWS_WITH(solve_exact(study), ContainsSubstring("mean_slope"));
  std::get<KnownMixture>(source).components[0].mean_slope = {0};
  CHECK_FALSE(solve_exact(study).results.at(0).m_projection.collision_rate);
}

TEST_CASE("the JSON has the obstacle's collision rates") {
  const Json json = make_exact_json(solve_exact(make_sweep_study({8}, make_bimodal_mixture)));
  const Json& point = json.at("results").at(0);
  const auto get_collision_rate = [](const Json& entry) {
    return Approx(entry.at("collision_rate").get<double>()).margin(1e-6);
  };
  CHECK(point.at("sweep") == Json{{"key", 8}});
  CHECK(get_collision_rate(point) == 0.0013496);
  CHECK(get_collision_rate(point.at("m_projection")) == 0.191635);
  CHECK(get_collision_rate(point.at("e_projections").at(0)) == 0.001362);
  CHECK(get_collision_rate(point.at("e_projections").at(1)) == 0.226621);
  CHECK(point.at("e_projections").at(1).at("global") == false);
  CHECK(json.at("transitions") == Json::array());
}

TEST_CASE("the explorer's descents are the gradient flow") {
  Mixture p = GENERATE(make_bimodal_mixture(5), make_bimodal_mixture(8),
                       Mixture{{0.4, -20, 2}, {0.6, 20, 6}},
                       Mixture{{0.3, -5, 0.3}, {0.5, 0, 1}, {0.2, 7, 1}});
  const Json landscape =
      make_landscape_json(solve_exact(make_sweep_study({0}, [&](double) { return p; })));
  const Json& frame = landscape.at("frames").at(0);
  const Values means = landscape.at("start_means");
  const Values sds = landscape.at("start_sds");
  const double tolerance = 0.01 * (means.back() - means.front());
  REQUIRE(frame.at("descents").size() == means.size() * sds.size());
  for (std::size_t i = 0; i < means.size() * sds.size(); ++i) {
    CAPTURE(p[0].mean, i);
    const auto flow = integrate_gradient_flow(p, {means[i % means.size()], sds[i / means.size()]});
    const Json& descent = frame["descents"][i];
    const Json& end = frame["e_projections"].at(descent.at("end").get<std::size_t>());
    CHECK(flow.back().mean == Approx(end["mean"].get<double>()).margin(0.01 * flow.back().sd));
    for (std::size_t point = 0; point < descent.at("mean").size(); ++point) {
      const Gaussian plotted{descent["mean"][point], descent["sd"][point]};
      CHECK(std::ranges::any_of(flow, [&](Gaussian q) {
        return std::hypot(q.mean - plotted.mean, q.sd - plotted.sd) < tolerance;
      }));
    }
  }
}

TEST_CASE("the explorer's grid and curves match a known Gaussian") {
  const auto make_gaussian = [](double) { return Mixture{{1, 1e6, 2}}; };
  const Json landscape = make_landscape_json(solve_exact(make_sweep_study({0}, make_gaussian)));
  const Json& frame = landscape.at("frames").at(0);
  const Values means = landscape.at("means");
  const double z = (means.at(7) - 1e6) / 2;
  const double ratio = landscape.at("sds").at(30).get<double>() / 2;
  CHECK(frame.at("kl").at(30 * means.size() + 7).get<double>() ==
        Approx((z * z + ratio * ratio - 1) / 2 - std::log(ratio)).epsilon(1e-3));
  const double action = landscape.at("actions").at(100);
  CHECK(frame.at("density").at(100).get<double>() ==
        Approx(std::exp(compute_log_density(make_gaussian(0), action))).epsilon(1e-3));
  CHECK(frame.at("e_projections").at(0).at("density") == frame.at("density"));
}

TEST_CASE("a long sweep gives a bounded explorer that keeps its endpoints and transitions") {
  const Json landscape = make_landscape_json(solve_exact(
      make_sweep_study(make_arithmetic_sequence(3, 0.0125, 401), make_bimodal_mixture)));
  CHECK(landscape.at("frames").size() <= 64);
  CHECK(landscape.at("frames").size() >= 56);  // The stride is an integer.
  CHECK(landscape["frames"].back().at("index") == 400);
  CHECK(dump_json(landscape).size() < 4'000'000);
  const Json& centre = landscape.at("branches").at(0);
  const auto first_non_global =
      std::ranges::find_if(centre, [](const Json& q) { return q["global"] == false; });
  CHECK(centre.size() <= 258);
  CHECK(first_non_global->at("at").get<double>() == Approx(5.60016));
}
