#pragma once

#include <array>
#include <variant>

#include "data/demonstrations.hpp"
#include "data/known_mixture.hpp"
#include "data/known_reward.hpp"
#include "simulation/world.hpp"

namespace policyfit {

/// The scenario's `demonstrations`. `make_source` turns each alternative into its implementation.
using SourceOptions = std::variant<KnownMixture, FileSource, Driver, KnownReward>;

struct SourceCapabilities {
  const char* description;  ///< For error messages.
  /// The rows are independent draws of a known density, in no order.
  bool has_known_density = false;
  /// The rows are read from files, so no more can be generated.
  bool is_recorded = false;
  /// The rows are rollouts in the scenario's world. They depend on its obstacles, have its states,
  /// and only an episode's first decision counts towards the collision band.
  bool is_simulated = false;
  bool can_label_states = false;  ///< It can be DAgger's expert.
};

inline SourceCapabilities get_capabilities(const SourceOptions& options) {
  constexpr std::array<SourceCapabilities, std::variant_size_v<SourceOptions>> table = {{
      {.description = "a mixture", .has_known_density = true},
      {.description = "a file", .is_recorded = true},
      {.description = "a driver", .is_simulated = true, .can_label_states = true},
      {.description = "a reward", .has_known_density = true},
  }};
  return table[options.index()];
}

/// The interval outside which the source's density is 0, if there is one.
inline std::optional<Interval> get_action_support(const SourceOptions& options) {
  const auto* known = std::get_if<KnownReward>(&options);
  return known != nullptr ? std::optional(known->reward.bounds) : std::nullopt;
}

}  // namespace policyfit
