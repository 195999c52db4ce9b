#include "exact/reverse_kl.hpp"

#include <span>

#include "exact/quadrature.hpp"

// For a mixture, the f of `HermiteMoments` is a parabola wherever one component dominates, and has
// high curvature where the dominant component changes. Panels are bisected there until a
// Gauss–Legendre rule is exact to rounding.

namespace policyfit {
namespace {

constexpr double max_z = 9;  ///< In z; the normal mass beyond it is 2e-19.
constexpr int initial_panel_count = 8;
constexpr double min_half_width = 1e-14;
constexpr double negligible_log_ratio = -36;  ///< Density ratios below e⁻³⁶ are lost to rounding.

/// One component's log-density as a parabola in z.
struct Parabola {
  double peak = 0;
  double offset = 0;  ///< q's mean minus the component's.
  double sd = 0;
  double sd_ratio = 0;  ///< q's sd divided by the component's.
  double centre = 0;    ///< The component's standard score at the current panel's centre.

  double compute_score(double dz) const { return centre + sd_ratio * dz; }
  double evaluate(double dz) const { return peak - compute_score(dz) * compute_score(dz) / 2; }
};

/// The range of `other` − `dominant` within `half_width` of the panel's centre.
Interval compute_difference_range(const Parabola& other, const Parabola& dominant,
                                  double half_width) {
  const double intercept = other.evaluate(0) - dominant.evaluate(0);
  const double slope = dominant.centre * dominant.sd_ratio - other.centre * other.sd_ratio;
  const double curvature = dominant.sd_ratio * dominant.sd_ratio - other.sd_ratio * other.sd_ratio;
  const auto evaluate_at = [&](double z) { return intercept + z * (slope + z * curvature / 2); };
  const double vertex = std::abs(slope) < std::abs(curvature) * half_width ? -slope / curvature : 0;
  const auto [low, high] =
      std::minmax({evaluate_at(-half_width), evaluate_at(vertex), evaluate_at(half_width)});
  return {low, high};
}

/// Adds centre ± half_width, in z, to `moments`. `sd` is q's. Reorders `parabolas`.
void integrate_panel(HermiteMoments& moments, std::span<Parabola> parabolas, double sd,
                     double centre, double half_width) {
  // fma rounds once, so that adjacent panels agree on the position of a narrow peak.
  for (Parabola& parabola : parabolas)
    parabola.centre = std::fma(sd, centre, parabola.offset) / parabola.sd;
  const Parabola dominant = std::ranges::max(
      parabolas, {}, [](const Parabola& parabola) { return parabola.evaluate(0); });

  bool is_smooth = true;
  std::size_t kept_count = 0;
  for (Parabola& parabola : parabolas) {
    const auto [low, high] = compute_difference_range(parabola, dominant, half_width);
    if (high < negligible_log_ratio) continue;
    // f′ has poles where two parabolas differ by ±iπ; a lower component may vary more.
    is_smooth = is_smooth && high - low <= 3 + std::max(-high, 0.0);
    std::swap(parabola, parabolas[kept_count++]);
  }
  parabolas = parabolas.first(kept_count);

  if (!is_smooth && half_width > min_half_width) {
    integrate_panel(moments, parabolas, sd, centre - half_width / 2, half_width / 2);
    integrate_panel(moments, parabolas, sd, centre + half_width / 2, half_width / 2);
    return;
  }
  for_each_panel_node(half_width, [&](double dz, double node_weight) {
    double max_value = parabolas.front().evaluate(dz);
    for (const Parabola& parabola : parabolas)
      max_value = std::max(max_value, parabola.evaluate(dz));
    double total = 0;
    double slope = 0;
    for (const Parabola& parabola : parabolas) {
      const double log_ratio = parabola.evaluate(dz) - max_value;
      const double ratio = log_ratio == 0 ? 1 : std::exp(log_ratio);
      total += ratio;
      slope += ratio * parabola.compute_score(dz) * parabola.sd_ratio;
    }
    moments.add(centre + dz, node_weight, -(max_value + std::log(total)), slope / total);
  });
}

}  // namespace

ObjectiveDerivatives compute_reverse_kl(const Mixture& p, Gaussian q) {
  std::vector<Parabola> parabolas;
  parabolas.reserve(p.size());
  for (const auto& [weight, mean, sd] : p) {
    if (weight == 0) continue;
    parabolas.push_back({.peak = std::log(weight) + std::log(q.sd / sd),
                         .offset = q.mean - mean,
                         .sd = sd,
                         .sd_ratio = q.sd / sd});
  }
  HermiteMoments moments;
  constexpr double half_width = max_z / initial_panel_count;
  for (int panel = 0; panel < initial_panel_count; ++panel)
    integrate_panel(moments, parabolas, q.sd, (2 * panel + 1) * half_width - max_z, half_width);
  return moments.get_derivatives();
}

}  // namespace policyfit
