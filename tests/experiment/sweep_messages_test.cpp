// Report messages for exact and trained sweeps.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "exact/sweep_selection.hpp"
#include "experiment/exact_study.hpp"
#include "objectives/objective.hpp"
#include "report/sentences.hpp"
#include "report/sweep_changes.hpp"
#include "report/tables/exact_summary.hpp"
#include "report/tables/held_out_tables.hpp"
#include "support/runs.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

ExactResult solve_sweep(const std::string& scenario, const std::vector<std::string>& overrides) {
  return solve_exact(load_study(scenario, overrides, list_definitions()));
}

ExactProjection find_global_optimum(const ExactPoint& point) {
  return std::ranges::min(point.e_projections, {}, &ExactProjection::objective);
}

std::string join_messages(const std::vector<std::string>& texts) {
  return fmt::format("{}", fmt::join(texts, "\n"));
}

}  // namespace

TEST_CASE("exact solutions depend on the entropy weight and α") {
  const auto weights =
      solve_sweep("obstacle", {"sweep={objective.entropy_weight: [1, 4]}"}).results;
  CHECK(find_global_optimum(weights[0]).sd == make_approx_within(1e-3, 5.004));
  CHECK(find_global_optimum(weights[1]).sd == make_approx_within(0.005, 20.75));
  CHECK(find_global_optimum(weights[1]).collision_rate.value() == make_approx_within(0.005, 0.19));

  const auto alphas =
      solve_sweep("obstacle", {"compare=alpha", "sweep={objective.alpha: [0.25, 0.5, 0.75]}"})
          .results;
  CHECK(find_global_optimum(alphas[0]).sd == make_approx_within(1e-3, 5.006));
  CHECK(find_global_optimum(alphas[1]).sd == make_approx_within(1e-3, 20.067));
  CHECK(find_global_optimum(alphas[2]).sd == make_approx_within(1e-3, 20.426));
}

TEST_CASE("a swept key that affects no exact solution is reported and removed") {
  const ExactResult result =
      remove_inactive_keys(solve_sweep("obstacle", {"sweep={seeds: [1, 2, 3]}"}));
  CHECK(result.results.size() == 1);
  CHECK_THAT(join_messages(describe_inactive_keys(result)),
             ContainsSubstring("seeds changes no exact answer"));
}

TEST_CASE("a component whose weight grows from 0 adds one optimum at a time") {
  const std::string text = join_messages(describe_transitions(solve_sweep(
      "unequal-peaks", {"sweep={demonstrations.mixture.1.weight: [0, 0.1, 0.2, 0.3]}"})));
  CHECK_THAT(text, ContainsSubstring("appears") && !ContainsSubstring("2 local optima appear"));
}

TEST_CASE("a sweep has held-out tables only for metrics that some config has") {
  RunResult flow_sweep;
  flow_sweep.results =
      run_test_scenario("obstacle", {"compare=flow-matching", "seeds=1", "training.steps=60",
                                     "sweep={policy.flow_steps: [1, 2]}"});
  std::vector<std::string> headings;
  for (const TextTable& table :
       make_held_out_sweep_tables(flow_sweep, std::array<std::size_t, 2>{0, 1}))
    headings.push_back(table.columns[0].group);
  const std::vector<std::string> expected = {"held-out RMSE", "held-out energy"};
  CHECK(headings == expected);
}

TEST_CASE("an error metric's interval is clamped at 0") {
  CHECK(make_non_negative_cell(29.5, Interval{-1.9, 60.9}).interval == "(0–60.9)");
  CHECK(make_non_negative_cell(29.5, Interval{28.5, 30.5}).interval == "±1.0");
}

TEST_CASE("a warning that applies to one sweep point names that point") {
  const auto results =
      run_test_scenario("obstacle", {"compare=m-projection", "seeds=2", "training.steps=60",
                                     "sweep={training.learning_rate: [0.001, 1e9]}"});
  CHECK_THAT(join_messages(collect_warnings(results)),
             ContainsSubstring("This is at learning_rate = 1"));
}

TEST_CASE("no optimum change is reported when only the target's mode count changes") {
  RunResult sweep;
  sweep.results =
      run_test_scenario("bandit", {"compare=e-projection", "seeds=1",
                                   "sweep={demonstrations.reward.temperature: [0.1, 0.4, 1]}"});
  CHECK_THAT(join_messages(describe_optimum_changes(group_by_sweep_point(sweep))),
             !ContainsSubstring("0.1 and 0.4") && ContainsSubstring("0.4 and 1"));
}
