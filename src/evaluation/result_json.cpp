#include "evaluation/result_json.hpp"

#include "evaluation/json_fields.hpp"
#include "exact/exact_json.hpp"
#include "simulation/world_json.hpp"

namespace policyfit {

NLOHMANN_JSON_SERIALIZE_ENUM(Outcome, {{Outcome::success, outcome_names[0]},
                                       {Outcome::collision, outcome_names[1]},
                                       {Outcome::off_road, outcome_names[2]},
                                       {Outcome::time_out, outcome_names[3]}})
NLOHMANN_JSON_SERIALIZE_ENUM(TestSource, {{TestSource::held_out, "held-out"},
                                          {TestSource::files, "files"},
                                          {TestSource::fresh, "fresh"},
                                          {TestSource::training, "training"}})

/// A field for each metric of the table that satisfies `predicate`.
static JsonFields list_metric_fields(Metrics& metrics, auto predicate) {
  JsonFields fields;
  for (const Metric& metric : get_metrics()) {
    if (!predicate(metric)) continue;
    fields.emplace_back(
        metric.key, [&] { return Json(std::as_const(metrics)[metric.key]); },
        [&](const Json& json) { json.get_to(metrics[metric.key]); });
  }
  return fields;
}

// The schema. These overloads are found by argument-dependent lookup.
// clang-format off
static JsonFields list_json_fields(Interval& x) { return {{"low", x.low}, {"high", x.high}}; }
static JsonFields list_json_fields(Component& x) {
  return {{"weight", x.weight}, {"mean", x.mean}, {"sd", x.sd}};
}
static JsonFields list_json_fields(ComponentResult& x) {
  return {{"weight", x.weight}, {"mean", x.mean}, {"sd", x.sd}};
}
static JsonFields list_json_fields(BandProbabilities& x) {
  return {{"below", x.below}, {"inside", x.inside}, {"above", x.above}};
}
static JsonFields list_json_fields(Divergence& x) {
  return {{"entropy_weight", x.entropy_weight}, {"alpha", x.alpha}};
}
static JsonFields list_json_fields(ExactProjection& x) {
  return {{"mean", x.mean}, {"sd", x.sd}, {"kl", x.kl}, {"collision_rate", x.collision_rate},
      {"global", x.is_global}, {"forward", x.is_forward_kl}, {"objective", x.objective},
      {"mean_reward", x.mean_reward}};
}
static JsonFields list_json_fields(SkippedRows& x) {
  return {{"file", x.file}, {"reason", x.reason}, {"count", x.count},
      {"first_lines", x.first_lines}};
}
static JsonFields list_json_fields(EpisodePath& x) {
  return {{"outcome", x.outcome}, {"points", x.points}, {"steps", x.steps}};
}
static JsonFields list_json_fields(RolloutSummary& x) {
  return {{"rollouts", x.rollouts}, {"success_rate", x.success_rate},
      {"collision_rate", x.collision_rate}, {"off_road_rate", x.off_road_rate},
      {"time_out_rate", x.time_out_rate}, {"clearance", x.clearance}, {"routes", x.routes},
      {"route_entropy", x.route_entropy}, {"first_decision_rate", x.first_decision_rate},
      {"paths", x.paths}};
}
static JsonFields list_json_fields(DemonstrationsResult& x) {
  return JsonFields{{"rows", x.row_count}, {"episodes", x.episode_count}, {"mean", x.mean}, {"sd", x.sd},
      {"mean_at_risk", x.mean_at_risk}, {"sd_at_risk", x.sd_at_risk},
      {"first_decisions", x.first_decisions}} +
      list_metric_fields(x.metrics, std::mem_fn(&Metric::for_demonstrations)) + JsonFields{
      {"band", x.band}, {"rollouts", x.rollouts}, {"skipped", x.skipped}, {"notes", x.notes}};
}
static JsonFields list_json_fields(TrainingResult& x) {
  return {{"chosen", x.chosen}, {"steps", x.steps}, {"learning_rate", x.learning_rate},
      {"sharpness", x.sharpness}, {"weight_decay", x.weight_decay}, {"features", x.features},
      {"covariance", x.covariance}, {"gated", x.gated}, {"calibrated", x.calibrated},
      {"warm_start", x.warm_start}};
}
static JsonFields list_json_fields(TargetResult& x) {
  return {{"fitted", x.fitted}, {"components", x.component_count}, {"collision_rate", x.collision_rate},
      {"folds", x.fold_count}, {"training", x.training}, {"misfit", x.misfit},
      {"fails_check", x.fails_check}, {"policy", x.policy},
      {"held_out_log_likelihood", x.held_out_log_likelihood}, {"sd_floor", x.sd_floor},
      {"modes", x.modes}, {"mode_shares", x.mode_shares}, {"mixture", x.mixture},
      {"reward", x.reward}};
}
static JsonFields list_summary_fields(PolicySummary& x) {
  JsonFields metrics = list_metric_fields(x.metrics, [](const Metric&) { return true; });
  metrics.insert(std::ranges::find(metrics, "rare_share", &JsonField::key), {"band", x.band});
  return JsonFields{{"mean", x.mean}, {"sd", x.sd}, {"mean_at_risk", x.mean_at_risk},
      {"sd_at_risk", x.sd_at_risk}} + metrics + JsonFields{{"mode_shares", x.mode_shares},
      {"switches_side", x.switches_side}, {"switches", x.switches}};
}
static JsonFields list_json_fields(BlockMeans& x) {
  return {{"means", x.means}, {"weights", x.weights}};
}
static JsonFields list_json_fields(BlockScores& x) {
  return {{"by_metric", x.by_metric}, {"rows", x.row_count}};
}
static JsonFields list_json_fields(BaselineResult& x) {
  const auto is_scored = [](const Metric& metric) { return metric.score_rows != nullptr; };
  return JsonFields{{"name", x.name}} + list_metric_fields(x.metrics, is_scored) +
      JsonFields{{"intervals", x.intervals}, {"blocks", x.blocks}};
}
static JsonFields list_json_fields(SeedResult& x) {
  return list_summary_fields(x) + JsonFields{{"failure", x.failure}, {"start", x.start},
      {"worse_optimum", x.worse_optimum}, {"components", x.components}, {"rollouts", x.rollouts},
      {"rollouts_at_mean", x.rollouts_at_mean}, {"returns", x.returns},
      {"returns_at_mean", x.returns_at_mean}, {"policy", x.policy},
      {"trajectories", x.trajectories}};
}
static JsonFields list_json_fields(SeedGroup& x) {
  return list_summary_fields(x) +
      JsonFields{{"seeds", x.seeds}, {"worse_optimum", x.worse_optimum}, {"exact", x.exact}};
}
static JsonFields list_json_fields(DaggerRound& x) {
  return {{"labels", x.label_count}, {"rollouts", x.rollouts}, {"mean_return", x.mean_return}};
}
static JsonFields list_json_fields(ScatterPlotData& x) {
  return {{"observation", x.observation}, {"demonstrations", x.demonstrations},
      {"policy", x.policy}, {"far_rows", x.outlier_count}};
}
static JsonFields list_json_fields(ActionPlotData& x) {
  return {{"action", x.action}, {"actions", x.actions}, {"demonstrations", x.demonstrations},
      {"target", x.target}, {"groups", x.groups}, {"observations", x.observations},
      {"episode", x.episode}, {"calibration", x.calibration}};
}
static JsonFields list_json_fields(PlotData& x) {
  return list_json_fields(x.at(0)) + JsonFields{{"other_actions", x.other_actions},
      {"steps", x.steps}, {"losses", x.losses}, {"held_out_losses", x.held_out_losses}};
}
static JsonFields list_json_fields(ConfigResult& x) {
  return JsonFields{{"name", x.name}, {"sweep", x.sweep}} + list_summary_fields(x) + JsonFields{
      {"objective_type", x.objective_type}, {"head", x.head}, {"divergence", x.divergence},
      {"actions", x.actions}, {"units", x.units}, {"observations", x.observations},
      {"shown_action", x.primary_action}, {"between", x.collision_band}, {"world", x.world},
      {"environment", x.environment}, {"demonstrations", x.demonstrations}, {"target", x.target},
      {"training", x.training}, {"test_source", x.test_source}, {"references", x.baselines},
      {"blocks", x.blocks}, {"rollouts", x.rollouts}, {"rollouts_at_mean", x.rollouts_at_mean},
      {"dagger_rounds", x.dagger_rounds}, {"intervals", x.intervals}, {"resampled", x.resampled},
      {"failed_share", x.failed_share}, {"worse_optimum_share", x.worse_optimum_share},
      {"groups", x.groups}, {"seeds", x.seeds}, {"notes", x.notes}, {"pictures", x.plot_data}};
}
// clang-format on

void to_json(Json& json, const ConfigResult& result) { json = write_json_fields(result); }
void from_json(const Json& json, ConfigResult& result) { read_json_fields(json, result); }

static void erase_paths(Json& parent) {
  for (const char* key : {"rollouts", "rollouts_at_mean"}) {
    if (parent.contains(key) && parent[key].is_object()) parent[key].erase("paths");
  }
}

Json make_results_json(const RunResult& run) {
  Json results = Json::array();
  for (const ConfigResult& config : run.results) {
    Json& result = results.emplace_back(config);
    result["held_out_rows"] = config.blocks.row_count;
    result.erase("pictures");
    result.erase("blocks");
    for (Json& baseline : result["references"]) baseline.erase("blocks");
    erase_paths(result);
    erase_paths(result["demonstrations"]);
    for (Json& round : result["dagger_rounds"]) erase_paths(round);
    for (Json& seed : result["seeds"]) erase_paths(seed);
  }
  return {{"format", run_format},
          {"title", run.title},
          {"unit", run.unit},
          {"results", std::move(results)}};
}

}  // namespace policyfit
