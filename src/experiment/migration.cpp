#include "experiment/migration.hpp"

#include <numeric>

// Format 1 has an early form, without `plan.build`, and a late one, which only added keys.

namespace policyfit {
namespace {

/// The early form has about one point per step.
void add_path_steps(Json& rollouts) {
  if (rollouts.is_null()) return;
  for (Json& path : rollouts.at("paths")) {
    std::vector<int> steps(path.at("points").size());
    std::iota(steps.begin(), steps.end(), 0);
    path.emplace("steps", steps);
  }
}

void migrate_block_scores(Json& blocks) {
  const Json by_metric = {{"held_out_rmse", blocks.at("squared_error")},
                          {"held_out_energy_score", blocks.at("energy_score")},
                          {"held_out_log_likelihood", blocks.at("log_likelihood")},
                          {"held_out_coverage", blocks.at("coverage")},
                          {"collision_rate", blocks.at("collision_rate")}};
  blocks["by_metric"] = by_metric;
}

void migrate_early_result(Json& result) {
  result.at("pictures")["action"] = result.at("shown_action");
  // It has exact optima for the two projections only.
  for (Json& group : result.at("groups")) {
    if (Json& exact = group.at("exact"); !exact.is_null())
      exact.emplace("forward", result.at("objective_type") == "m-projection");
  }
  add_path_steps(result.at("demonstrations").at("rollouts"));
  add_path_steps(result.at("rollouts"));
  add_path_steps(result.at("rollouts_at_mean"));
  // Its only baseline is the fitted density, with one metric.
  const Json log_likelihood = result.at("target").at("held_out_log_likelihood");
  const Json density = {{"name", "fitted density"}, {"held_out_log_likelihood", log_likelihood}};
  result["references"] = log_likelihood.is_null() ? Json::array() : Json::array({density});
}

}  // namespace

void migrate_plan(Json& file) {
  if (file.at("format") > 1) return;
  const bool is_early = !file.at("plan").contains("build");
  file["plan"]["has_checksums"] = !is_early;
}

void migrate_unit(Json& file, const RunPlan& plan, const std::string& stamp) {
  if (file.at("format") > 1) return;
  if (!plan.has_checksums) file.emplace("stamp", stamp);
  Json& result = file.at("result");
  if (!result.contains("references")) return migrate_early_result(result);
  migrate_block_scores(result.at("blocks"));
  for (Json& baseline : result["references"]) migrate_block_scores(baseline.at("blocks"));
}

}  // namespace policyfit
