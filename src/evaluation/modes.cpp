#include "evaluation/modes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace policyfit {
namespace {

/// The position of a peak or valley, from the parabola through its bin and both neighbours.
double interpolate_extremum(const std::vector<double>& centres, const DensityCurve& curve,
                            std::ptrdiff_t bin) {
  if (bin == 0 || bin + 1 == std::ssize(curve)) return centres[bin];
  const double curvature = curve[bin - 1] - 2 * curve[bin] + curve[bin + 1];
  const double shift = curvature == 0 ? 0 : (curve[bin - 1] - curve[bin + 1]) / (2 * curvature);
  return centres[bin] + std::clamp(shift, -0.5, 0.5) * (centres[1] - centres[0]);
}

}  // namespace

Modes find_modes(const std::vector<double>& centres, const DensityCurve& curve) {
  // Interval i runs from cuts[i] to cuts[i + 1]. A flat valley is cut in its middle.
  std::vector<std::ptrdiff_t> cuts = {0};
  for (std::ptrdiff_t bin = 1, last_decrease = 0; bin < std::ssize(curve); ++bin) {
    if (curve[bin] < curve[bin - 1]) last_decrease = bin;
    if (curve[bin] > curve[bin - 1] && last_decrease > 0) {
      cuts.push_back((std::exchange(last_decrease, 0) + bin - 1) / 2);
    }
  }
  cuts.push_back(std::ssize(curve));
  const auto find_peak = [&](std::size_t i) {
    return std::max_element(curve.begin() + cuts[i], curve.begin() + cuts[i + 1]) - curve.begin();
  };
  const auto compute_mass = [&](std::size_t i) {
    return std::accumulate(curve.begin() + cuts[i], curve.begin() + cuts[i + 1], 0.0);
  };
  const double min_mass = 0.02 * std::accumulate(curve.begin(), curve.end(), 0.0);

  // Removes the highest valley that does not separate two prominent peaks, until none is left.
  while (true) {
    std::size_t weakest = 0;
    for (std::size_t i = 1; i + 1 < cuts.size(); ++i) {
      const bool is_prominent =
          std::min(curve[find_peak(i - 1)], curve[find_peak(i)]) > 1.25 * curve[cuts[i]] &&
          std::min(compute_mass(i - 1), compute_mass(i)) >= min_mass;
      if (!is_prominent && (weakest == 0 || curve[cuts[i]] > curve[cuts[weakest]])) weakest = i;
    }
    if (weakest == 0) break;
    cuts.erase(cuts.begin() + static_cast<std::ptrdiff_t>(weakest));
  }

  Modes modes;
  for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
    modes.peaks.push_back(interpolate_extremum(centres, curve, find_peak(i)));
    if (i > 0) modes.valleys.push_back(interpolate_extremum(centres, curve, cuts[i]));
  }
  return modes;
}

std::vector<double> Modes::compute_shares(const Marginal& action) const {
  std::vector<double> shares;
  double cumulative = 0;
  for (const double valley : valleys) {
    const double below = action.compute_probabilities({valley, valley}).below;
    shares.push_back(std::max(0.0, below - cumulative));
    cumulative = below;
  }
  shares.push_back(1 - cumulative);
  return shares;
}

bool Modes::has_switching(const Mixture& mean_actions) const {
  int visited_count = 0;
  for (std::size_t i = 0; i < peaks.size(); ++i) {
    const Interval neighbourhood{
        i > 0 ? std::midpoint(valleys[i - 1], peaks[i]) : -infinity,
        i < valleys.size() ? std::midpoint(peaks[i], valleys[i]) : infinity};
    if (compute_band_probabilities(mean_actions, neighbourhood).inside >= 0.1) ++visited_count;
  }
  return visited_count > 1;
}

}  // namespace policyfit
