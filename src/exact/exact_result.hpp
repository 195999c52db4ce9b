#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/run_description.hpp"
#include "exact/projections.hpp"

namespace policyfit {

/// One optimum and its reported metrics.
struct ExactProjection {
  double mean = 0;
  double sd = 0;
  double kl = 0;
  OptionalMetric collision_rate;
  bool is_global = true;
  bool is_forward_kl = false;  ///< Whether `kl` is KL(p‖q) rather than KL(q‖p).
  double objective = 0;
  OptionalMetric mean_reward{};
  Gaussian unsquashed{};  ///< For a reward, `mean` and `sd` are this Gaussian's after the squash.
};

/// The approximate distance between two optima, in sds.
double compute_optimum_distance(const ExactProjection& a, const ExactProjection& b);

/// The inputs that determine the optima.
struct ExactProblem : KnownTarget {
  Divergence divergence{};  ///< The objective of the e-projections.
  bool operator==(const ExactProblem&) const = default;
};

/// Both projections of a known target at one sweep point.
struct ExactPoint : ExactProblem {
  Json sweep = Json::object();
  std::optional<Interval> collision_band;
  Gaussian moments;  ///< Of the target, as are `collision_rate` and `mean_reward`.
  OptionalMetric collision_rate;
  OptionalMetric mean_reward;
  ExactProjection m_projection;
  std::vector<ExactProjection> e_projections;  ///< Every local optimum, by ascending mean.
};

/// A value of the swept key at which the e-projections change.
struct Transition {
  std::string kind;  ///< "optima": their count changes. "global": the best one changes.
  double sweep_value = 0;
};

/// One e-projection at one value of the swept key.
struct BranchPoint : ExactProjection {
  double sweep_value = 0;
};

/// One optimum by ascending `sweep_value`, from where it appears to where it vanishes. It includes
/// points between the sweep's values, so it extends to the transitions.
using Branch = std::vector<BranchPoint>;

struct ExactResult : RunDescription {
  std::vector<ExactPoint> results;
  /// `transitions`, `branches` and `marks` are empty unless one numeric key is swept.
  std::vector<Transition> transitions;  ///< Ascending.
  std::vector<Branch> branches;
  std::vector<double> marks;  ///< The scenario's marks that lie within the swept range.
  std::vector<std::string> inactive_keys{};  ///< Swept keys removed for having no effect.
};

/// The minima of `surface`, with collision rates if `band` is set.
std::vector<ExactProjection> find_exact_optima(const ObjectiveSurface& surface,
                                               std::optional<Interval> band);

ExactPoint solve_exact(const ExactProblem& problem, std::optional<Interval> band);

}  // namespace policyfit
