#include "evaluation/evaluator.hpp"

#include "data/subsets.hpp"
#include "evaluation/held_out.hpp"
#include "evaluation/plot_data.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_plot_rows = 2000;
constexpr std::size_t max_flow_rows = 512;
constexpr std::size_t max_plotted_actions = 24;

std::vector<ReferenceMarginal> make_references(const TestSet& test, const Demonstrations& rows,
                                               const CollisionCriteria& collision) {
  if (test.reward) return {{0, test.reward->density().make_marginal(), collision.band}};
  const ActionProfile profile(test.reference, rows);
  std::vector<ReferenceMarginal> all = {
      {collision.action, profile.get_marginal(collision.action), collision.band}};
  for (std::size_t a = 0; a < rows.actions.columns && all.size() < max_plotted_actions; ++a) {
    if (a != collision.action) all.emplace_back(a, profile.get_marginal(a), std::nullopt);
  }
  return all;
}

}  // namespace

Evaluator::Evaluator(const TestSet& test_set, CollisionCriteria criteria)
    : test(test_set),
      collision(criteria),
      plot_rows(subsample_rows(test.at_risk ? *test.at_risk : test.rows, max_plot_rows)),
      references(make_references(test, plot_rows, collision)),
      overlap_(test.reference, test.reward.get(), test.rows) {}

SeedResult Evaluator::evaluate_policy(const Policy& policy, BlockScores& scores) const {
  const auto& [action, band, has_world] = collision;
  const HeadDefinition& head = policy.architecture.head;
  SeedResult result;
  // A flow is evaluated by a fixed number of draws, so fewer rows get more draws each.
  const ActionProfile profile =
      head.has_closed_form ? ActionProfile(policy, test.rows)
                           : ActionProfile(policy, subsample_rows(test.rows, max_flow_rows));
  std::tie(result.mean, result.sd) = profile.compute_moments();
  if (head.is_mixture) result.components = profile.compute_components();
  result.metrics = overlap_.estimate_metrics(policy);
  scores = score_policy(policy, test.rows);
  set_held_out_metrics(scores, result.metrics);
  result.metrics["coverage"] = result.metrics["held_out_coverage"];

  const ActionProfile plot_profile(policy, plot_rows);
  if (test.at_risk && !test.rows.at_risk.empty())
    std::tie(result.mean_at_risk, result.sd_at_risk) = plot_profile.compute_moments();
  result.mode_shares = references[0].modes.compute_shares(plot_profile.get_marginal(action));
  const std::vector<Mixture> mean_actions = collect_mean_actions(policy, plot_rows);
  result.switches.resize(test.rows.actions.columns);
  for (const ReferenceMarginal& reference : references) {
    result.switches[reference.action] =
        !head.is_multimodal && reference.modes.has_switching(mean_actions[reference.action]);
  }
  result.switches_side = result.switches[action];
  if (!band || !test.at_risk) return result;

  const ActionProfile at_risk = test.rows.at_risk.empty() && head.has_closed_form
                                    ? profile
                                    : ActionProfile(policy, *test.at_risk);
  result.band = at_risk.get_marginal(action).compute_probabilities(*band);
  result.band_at_mean =
      compute_band_probabilities(collect_mean_actions(policy, *test.at_risk)[action], *band);
  if (!has_world && test.rows.observations.columns > 0) {
    scores.by_metric["collision_rate"] =
        compute_block_means(at_risk.compute_row_probabilities(action, *band), *test.at_risk);
  }
  if (!head.is_multimodal &&
      std::min(result.band_at_mean->below, result.band_at_mean->above) >= 0.1)
    result.switches[action] = result.switches_side = true;
  return result;
}

std::optional<BandProbabilities> Evaluator::compute_band_shares(const Policy& policy) const {
  if (!collision.band || !test.at_risk) return std::nullopt;
  return ActionProfile(policy, *test.at_risk)
      .get_marginal(collision.action)
      .compute_probabilities(*collision.band);
}

std::optional<BandProbabilities> Evaluator::compute_reference_band_shares() const {
  return test.reward && collision.band
             ? references[0].marginal.compute_probabilities(*collision.band)
             : compute_band_shares(test.reference);
}

PlotData Evaluator::make_plot_data(const Demonstrations& demonstrations, const Policy* target,
                                   std::span<const Policy> groups) const {
  PlotData plots;
  plots.other_actions.resize(references.size() - 1);
  const auto fitted =
      target != nullptr ? std::optional(ActionProfile(*target, plot_rows)) : std::nullopt;
  for (std::size_t i = 0; const auto& [action, marginal, bins, modes] : references) {
    plots.at(i++) = {
        .action = action,
        .actions = bins.get_centres(),
        .demonstrations = bins.compute_histogram(demonstrations, action),
        .target = bins.compute_density(fitted ? fitted->get_marginal(action) : marginal)};
  }
  for (const Policy& policy : groups) {
    const ActionProfile profile(policy, plot_rows);
    for (std::size_t i = 0; const auto& [action, marginal, bins, modes] : references)
      plots.at(i++).groups.push_back(bins.compute_density(profile.get_marginal(action)));
  }
  if (groups.empty() || groups[0].observations.size() == 0) return plots;
  add_scatter_plots(groups[0], plot_rows, plots);
  if (test.episode.row_count() > 1) add_episode_plots(groups[0], test.episode, plots);
  if (test.source != TestSource::training) add_calibration_plots(groups[0], test.rows, plots);
  return plots;
}

}  // namespace policyfit
