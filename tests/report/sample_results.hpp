#pragma once

#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "evaluation/result.hpp"
#include "exact/exact_result.hpp"

// Synthetic results for the report tests: a two-peak target of sd 5, and given Gaussian policies.

namespace policyfit::testing {

constexpr Interval sample_band{-5, 5};

inline Mixture make_two_peak_mixture(double gap = 40) {
  return {{0.5, -gap / 2, 5}, {0.5, gap / 2, 5}};
}

inline DensityCurve make_sample_curve(const Mixture& mixture, const std::vector<double>& actions) {
  DensityCurve curve;
  curve.reserve(actions.size());
  for (const double action : actions)
    curve.push_back(std::exp(compute_log_density(mixture, action)));
  return curve;
}

/// A config with one seed group for each of `gaussians`.
inline ConfigResult make_sample_config(const std::string& name,
                                       const std::vector<Gaussian>& gaussians,
                                       int seeds_per_group = 4) {
  ConfigResult config;
  config.name = config.objective_type = name;
  config.actions = {"steering"};
  config.collision_band = sample_band;
  const BandProbabilities target_band =
      compute_band_probabilities(make_two_peak_mixture(), sample_band);
  config.demonstrations = {.row_count = 20000, .mean{0}, .sd{20.6155}, .band = target_band};
  config.demonstrations.metrics["collision_rate"] = target_band.inside;
  config.target = {.component_count = 2, .modes{-20, 20}, .mode_shares{0.5, 0.5}};
  PlotData& plots = config.plot_data;
  for (int bin = 0; bin < 200; ++bin) plots.actions.push_back(-69.65 + 0.7 * bin);
  plots.demonstrations = plots.target = make_sample_curve(make_two_peak_mixture(), plots.actions);
  plots.steps = {100, 200, 300};

  for (const Gaussian gaussian : gaussians) {
    const Mixture policy{{1, gaussian.mean, gaussian.sd}};
    const BandProbabilities band = compute_band_probabilities(policy, sample_band);
    const double left = compute_band_probabilities(policy, {0, 0}).below;
    PolicySummary summary{
        .mean{gaussian.mean}, .sd{gaussian.sd}, .band = band, .mode_shares{left, 1 - left}};
    summary.metrics["forward_kl"] = 0.7236;
    summary.metrics["reverse_kl"] = 0.6931;
    summary.metrics["collision_rate"] = band.inside;
    summary.metrics["collision_rate_at_mean"] = std::abs(gaussian.mean) <= 5 ? 1 : 0;
    SeedGroup group{summary, std::vector<int>(seeds_per_group)};
    std::iota(group.seeds.begin(), group.seeds.end(), static_cast<int>(config.seeds.size()));
    config.groups.push_back(group);
    config.seeds.insert(config.seeds.end(), seeds_per_group, SeedResult{summary});
    plots.groups.push_back(make_sample_curve(policy, plots.actions));
    plots.losses.insert(plots.losses.end(), seeds_per_group, {2.5, 1.25, 0.75});
    static_cast<PolicySummary&>(config) = summary;
  }
  if (const OptionalMetric rate = config.metrics["collision_rate"])
    config.intervals["collision_rate"] = {*rate * 0.99, *rate * 1.01};
  return config;
}

inline void add_failed_seed(ConfigResult& config, const std::string& reason) {
  config.seeds.push_back({.failure = reason});
  config.plot_data.losses.emplace_back();
}

inline RunResult make_obstacle_run() {
  RunResult run{{"Left or right around an obstacle", "deg", "policyfit run obstacle", "seeds: 8\n"},
                {make_sample_config("m-projection", {{0, 20.6155}}, 8),
                 make_sample_config("e-projection", {{-19.998, 5.004}, {19.998, 5.004}}),
                 make_sample_config("e-projection from the centre", {{0, 17.3636}}, 8)}};
  for (ConfigResult& config : run.results) {
    for (SeedGroup& group : config.groups) {
      group.worse_optimum = &config == &run.results.back();
      for (const int seed : group.seeds) config.seeds[seed].worse_optimum = group.worse_optimum;
      group.exact = {group.mean[0], group.sd[0], 0.6931, group.metrics["collision_rate"],
                     !group.worse_optimum};
    }
  }
  return run;
}

/// Over gaps 0, 1, …, the e-projection moves from the centre to the peaks at `jump_index`.
inline RunResult make_sweep_run(int point_count, int jump_index) {
  RunResult run{{"Gaps", "deg"}};
  const ConfigResult wide = make_sample_config("m-projection", {{0, 20}});
  const ConfigResult centred = make_sample_config("e-projection", {{0, 17}});
  const ConfigResult split = make_sample_config("e-projection", {{-20, 5}, {20, 5}});
  for (int point = 0; point < point_count; ++point) {
    for (const ConfigResult* config : {&wide, point < jump_index ? &centred : &split}) {
      run.results.push_back(*config);
      run.results.back().sweep = {{"demonstrations.two_peaks.gap", point}};
    }
  }
  return run;
}

inline ExactResult make_obstacle_exact_result() {
  return {{"The obstacle", "deg"}, {solve_exact({{make_two_peak_mixture()}}, sample_band)}};
}

}  // namespace policyfit::testing
