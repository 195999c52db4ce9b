#pragma once

#include <string>
#include <vector>

#include "scenario/study.hpp"
#include "support/files.hpp"

namespace policyfit::testing {

/// Stubs for the registered objectives, which need LibTorch.
inline std::vector<ObjectiveDefinition> make_stub_objectives() {
  return {
      {"m-projection", "Forward KL."},
      {"e-projection",
       "Reverse KL.",
       {{"entropy_weight", "Weight of H(q).", 1.0, {0, 1000}},
        {"gradient", "The estimator.", "path", {}, {"path", "total"}}}},
      {.type = "path-e-projection",
       .description = "Reverse KL over paths.",
       .keys = {{"entropy_weight", "Weight of H(q).", 1.0, {0, 1000}},
                {.name = "horizon",
                 .description = "Steps.",
                 .default_value = 4.0,
                 .limits = {1, 100},
                 .is_integer = true},
                {"support_weight", "λ.", 3.0, {0, 1000}},
                {"support_quantile", "Of c.", 0.8, {0, 1}}},
       .needs_world = true},
      {"alpha", "The α-divergence.", {{"alpha", "α.", 0.5, {0, 1}}}},
      {"jensen-shannon", "Jensen–Shannon."},
      {"mse", "Squared error.", {}, ObjectiveDefinition::HeadRequirement::mean},
      {"flow-matching", "Velocities.", {}, ObjectiveDefinition::HeadRequirement::velocity},
  };
}

using Overrides = std::vector<std::string>;

inline Study load_test_study(const std::string& scenario, const Overrides& overrides = {}) {
  return load_study(scenario, overrides,
                    {make_stub_objectives(), {heads::gaussian, heads::mixture, heads::flow}});
}

inline Scenario load_test_scenario(const std::string& scenario, const Overrides& overrides = {}) {
  return load_test_study(scenario, overrides).points.at(0).scenario;
}

/// A minimal scenario on one line.
inline const std::string minimal_scenario = "demonstrations: {two_peaks: {gap: 6, sd: 1}}\n";

}  // namespace policyfit::testing
