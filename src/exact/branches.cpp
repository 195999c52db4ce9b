#include "exact/branches.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <tuple>

#include "core/parallel.hpp"

namespace policyfit {
namespace {

// Fractions of the swept range: the maximum gap between probes, the maximum where an optimum moves
// fast, and the gap to which a transition is bisected.
constexpr double max_gap = 1.0 / 64;
constexpr double max_moving_gap = 1.0 / 1024;
constexpr double resolution = 1e-9;
constexpr std::size_t max_added_probes = 8192;

/// The e-projections at one point of a sweep.
struct SweepSample {
  double value = 0;  ///< Of the swept key.
  /// A pointer, since sorting by value triggers a false -Wmaybe-uninitialized in GCC.
  std::shared_ptr<const ExactProblem> problem;
  std::vector<ExactProjection> optima;
};

/// Whether a transition may lie between two adjacent probes.
bool needs_bisection(const SweepSample& left, const SweepSample& right, double range) {
  const double gap = (right.value - left.value) / range;
  const double midpoint = std::midpoint(left.value, right.value);
  if (*left.problem == *right.problem || midpoint == left.value || midpoint == right.value)
    return false;
  const auto is_same_branch = [&](const ExactProjection& a, const ExactProjection& b) {
    return a.is_global == b.is_global &&
           (gap <= max_moving_gap || compute_optimum_distance(a, b) < 0.5);
  };
  return gap > max_gap ||
         (gap > resolution && !std::ranges::equal(left.optima, right.optima, is_same_branch));
}

/// Bisects gaps in parallel rounds until none needs it. Leaves `probes` sorted by `value`.
void refine_sweep_samples(std::vector<SweepSample>& probes,
                          const std::function<ExactProblem(double)>& make_problem) {
  const std::size_t max_probe_count = probes.size() + max_added_probes;
  for (std::size_t solved_count = 0; solved_count < probes.size();) {
    std::ranges::sort(probes, {}, &SweepSample::value);
    solved_count = probes.size();
    const double range = probes.back().value - probes.front().value;
    for (std::size_t i = 1; i < solved_count && probes.size() < max_probe_count; ++i) {
      if (needs_bisection(probes[i - 1], probes[i], range))
        probes.push_back({std::midpoint(probes[i - 1].value, probes[i].value)});
    }
    parallel_for(probes.size() - solved_count, [&](std::size_t i) {
      SweepSample& probe = probes[solved_count + i];
      probe.problem = std::make_shared<ExactProblem>(make_problem(probe.value));
      probe.optima =
          find_exact_optima(ObjectiveSurface(*probe.problem, probe.problem->divergence), {});
    });
  }
}

/// Greedily matches a probe's optima to the `active` branches by distance, and starts a new branch
/// for each unmatched optimum. Returns the indices of the branches that are active afterwards.
std::set<std::size_t> extend_branches(std::vector<Branch>& branches, std::set<std::size_t> active,
                                      const SweepSample& probe) {
  std::vector<std::tuple<double, std::size_t, std::size_t>> pairs;
  for (const std::size_t branch : active) {
    const BranchPoint& last = branches[branch].back();
    for (std::size_t i = 0; i < probe.optima.size(); ++i)
      pairs.emplace_back(compute_optimum_distance(last, probe.optima[i]), branch, i);
  }
  std::ranges::sort(pairs);
  std::vector<std::optional<std::size_t>> assigned_branches(probe.optima.size());
  for (const auto& [distance, branch, i] : pairs) {
    if (!assigned_branches[i] && active.erase(branch) > 0) assigned_branches[i] = branch;
  }

  std::set<std::size_t> extended;
  for (std::size_t i = 0; i < assigned_branches.size(); ++i) {
    const std::size_t branch = assigned_branches[i].value_or(branches.size());
    if (!assigned_branches[i]) branches.emplace_back();
    branches[branch].push_back({probe.optima[i], probe.value});
    extended.insert(branch);
  }
  return extended;
}

}  // namespace

void trace_branches(ExactResult& exact, const std::function<ExactProblem(double)>& make_problem) {
  std::vector<SweepSample> probes;
  probes.reserve(exact.results.size());
  for (const ExactPoint& point : exact.results)
    probes.push_back(
        {point.sweep.front(), std::make_shared<ExactProblem>(point), point.e_projections});
  refine_sweep_samples(probes, make_problem);

  // Symmetric optima appear at the same value, but rounding may separate them by a probe or two.
  const double merge_tolerance = 100 * resolution * (probes.back().value - probes.front().value);
  const auto add_transition = [&](const std::string& kind, std::size_t probe_index) {
    const double value = std::midpoint(probes[probe_index - 1].value, probes[probe_index].value);
    const auto is_duplicate = [&](const Transition& other) {
      return other.kind == kind && value - other.sweep_value <= merge_tolerance;
    };
    if (std::ranges::none_of(exact.transitions, is_duplicate))
      exact.transitions.push_back({kind, value});
  };

  std::set<std::size_t> active;
  // Branches that have been global since the last transition. A tie is not yet a transition.
  std::set<std::size_t> global_branches;
  const auto is_not_global = [&](std::size_t branch) {
    return !active.contains(branch) || !exact.branches[branch].back().is_global;
  };
  for (std::size_t i = 0; i < probes.size(); ++i) {
    active = extend_branches(exact.branches, active, probes[i]);
    if (i > 0 && probes[i].optima.size() != probes[i - 1].optima.size())
      add_transition("optima", i);
    std::erase_if(global_branches, is_not_global);
    if (!global_branches.empty()) continue;
    if (i > 0) add_transition("global", i);
    global_branches = active;
    std::erase_if(global_branches, is_not_global);
  }
}

}  // namespace policyfit
