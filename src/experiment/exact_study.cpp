#include "experiment/exact_study.hpp"

#include <algorithm>
#include <ranges>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "exact/branches.hpp"
#include "objectives/objective.hpp"
#include "sources/source.hpp"

namespace policyfit {
namespace {

KnownTarget require_exact_target(const Scenario& scenario, const std::string& name) {
  if (KnownTarget target = make_source(scenario.demonstrations)->get_exact_target();
      !target.empty())
    return target;
  const SourceCapabilities capabilities = get_capabilities(scenario.demonstrations);
  if (capabilities.has_known_density) {
    throw InputError(
        "{}: demonstrations.mixture: exact answers need a mixture that does not depend on "
        "observations; remove mean_slope and log_weight_slope, or use `policyfit run`",
        name);
  }
  throw InputError(
      "{}: demonstrations: exact answers need a known mixture, and these come from {}; give "
      "two_peaks, mixture or reward, or use `policyfit run`",
      name, capabilities.description);
}

/// The index in `compare` of the config whose objective is solved: one whose objective the sweep
/// changes, or else the first that is not an m-projection. Without one, the reverse KL is solved.
std::optional<std::size_t> find_solved_config(const Study& study) {
  const std::vector<Config>& first = study.points[0].scenario.compare;
  std::optional<std::size_t> unswept;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const std::optional<Divergence> divergence = get_divergence(first[i]);
    for (const SweepPoint& point : study.points) {
      const std::vector<Config>& configs = point.scenario.compare;
      if (configs.size() != first.size()) return std::nullopt;
      if (get_divergence(configs[i]) != divergence) return i;
    }
    if (!unswept && divergence && !divergence->is_forward_kl()) unswept = i;
  }
  return unswept;
}

ExactProblem make_exact_problem(const Scenario& scenario, std::optional<std::size_t> config,
                                const std::string& name) {
  const KnownTarget target = require_exact_target(scenario, name);
  const std::optional<Divergence> divergence =
      config ? get_divergence(scenario.compare[*config]) : Divergence();
  if (divergence) return {target, *divergence};
  throw InputError(
      "{}: {}: exact answers exist for the m-projection, alpha, and the e-projection with an "
      "entropy_weight above 0; sweep among those, or use `policyfit run`",
      name, scenario.compare[*config].name);
}

}  // namespace

std::optional<Divergence> get_divergence(const Config& config) {
  if (config.saved || config.objective.type.empty()) return std::nullopt;
  return find_objective(config.objective.type).get_divergence(config.objective);
}

ExactResult solve_exact(const Study& study) {
  const std::optional<std::size_t> config = find_solved_config(study);
  ExactResult exact;
  exact.title = study.points.front().scenario.title;
  exact.unit = study.points.front().scenario.unit;
  exact.scenario = study.resolved_yaml;
  for (const SweepPoint& point : study.points) {
    exact.results.push_back({make_exact_problem(point.scenario, config, study.name)});
  }
  parallel_for(study.points.size(), [&](std::size_t i) {
    const auto& band = study.points[i].scenario.collision;
    exact.results[i] =
        solve_exact(exact.results[i], band ? std::optional(band->between) : std::nullopt);
    exact.results[i].sweep = study.points[i].sweep;
  });
  if (study.make_scenario) {
    exact.marks = study.points.front().scenario.marks.value_or(std::vector<double>());
    const auto get_swept_value = [](const SweepPoint& point) {
      return point.sweep.front().get<double>();
    };
    const auto [lowest, highest] =
        std::ranges::minmax(study.points | std::views::transform(get_swept_value));
    std::erase_if(exact.marks, [&](double mark) { return mark < lowest || mark > highest; });
    trace_branches(exact, [&](double value) {
      return make_exact_problem(study.make_scenario(value), config, study.name);
    });
  }
  return exact;
}

}  // namespace policyfit
