#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace policyfit {

/// A head's name and capabilities, as plain data. Callers test a capability, never the name.
struct HeadDefinition {
  std::string_view name;        ///< A string literal, as configs and saved policies spell it.
  bool is_selectable = true;    ///< `policy.head` accepts the name.
  bool is_stochastic = true;    ///< Samples differ from the deterministic action.
  bool has_density = true;      ///< `Distribution::log_prob` is defined.
  bool has_closed_form = true;  ///< It unpacks into Gaussians; otherwise metrics use samples.
  /// The network's outputs follow `MixtureLayout`, as calibration and warm starts require.
  bool has_gaussian_outputs = false;
  bool is_gaussian = false;    ///< One unconstrained Gaussian, the exact solver's family.
  bool is_mixture = false;     ///< It takes `policy.components`, and reports each component.
  bool is_multimodal = false;  ///< It can cover several modes, so its mean may be a poor action.
  bool has_gate = false;       ///< It selects one of its components, and trains on the gate loss.
  bool has_velocity = false;   ///< The network also reads a position and a time, for `flow_steps`.
  bool operator==(const HeadDefinition&) const = default;
};

namespace heads {

constexpr HeadDefinition gaussian{
    .name = "gaussian", .has_gaussian_outputs = true, .is_gaussian = true};
constexpr HeadDefinition mixture{
    .name = "mixture", .has_gaussian_outputs = true, .is_mixture = true, .is_multimodal = true};
/// A Gaussian's outputs, of which only the mean is used.
constexpr HeadDefinition deterministic{.name = "deterministic",
                                       .is_selectable = false,
                                       .is_stochastic = false,
                                       .has_density = false,
                                       .has_gaussian_outputs = true};
/// A mixture's outputs, of which only the component with the largest weight is used.
constexpr HeadDefinition gated{
    .name = "gated", .is_selectable = false, .has_gaussian_outputs = true, .has_gate = true};
constexpr HeadDefinition flow{.name = "flow",
                              .has_density = false,
                              .has_closed_form = false,
                              .is_multimodal = true,
                              .has_velocity = true};

/// For results, which store only a name. Any other name gets the default capabilities.
inline HeadDefinition find_built_in(std::string_view name) {
  constexpr std::array all = {gaussian, mixture, deterministic, gated, flow};
  const auto found = std::ranges::find(all, name, &HeadDefinition::name);
  return found != all.end() ? *found : HeadDefinition();
}

}  // namespace heads
}  // namespace policyfit
