#pragma once

#include <cmath>

#include <fmt/format.h>

#include "model/policy_stack.hpp"
#include "targets/density_target.hpp"
#include "training/training_set.hpp"

namespace policyfit::testing {

/// A standardisation with mean 0 and scale 1 in every column.
inline Standardisation make_identity_standardisation(int observation_count, int action_count) {
  const auto make_scaling = [](const char* prefix, int count) {
    Scaling scaling{{}, std::vector(count, 0.0), std::vector(count, 1.0)};
    for (int i = 0; i < count; ++i) scaling.names.push_back(fmt::format("{}{}", prefix, i));
    return scaling;
  };
  return {make_scaling("o", observation_count), make_scaling("a", action_count),
          std::vector(action_count, 0.0F)};
}

/// The values of the parameter `name`.
inline std::vector<float>& get_values(Policy& policy, std::string_view name) {
  const auto found = std::ranges::find(policy.parameters, name, &Parameter::name);
  return policy.parameters.at(found - policy.parameters.begin()).values;
}

/// A policy with random parameters, whose outputs have an sd of about `gain`.
inline Policy make_random_policy(const Standardisation& standardisation,
                                 const Architecture& architecture, RandomStream& random,
                                 double gain = 1) {
  Policy policy = make_zero_policy(standardisation, architecture);
  for (std::int64_t fan_in = 0; Parameter& parameter : policy.parameters) {
    if (parameter.is_matrix()) fan_in = parameter.column_count();
    const double sd = (parameter.writes_outputs ? gain : 1) / std::sqrt(2 * fan_in + 2);
    for (float& value : parameter.values) value = static_cast<float>(sd * random.draw_normal());
  }
  return policy;
}

/// Unstandardised samples of `known`, with `known` as the target density.
inline TrainingSet sample_training_set(const KnownMixture& known) {
  const Standardisation standardisation =
      make_identity_standardisation(static_cast<int>(known.observations.size()), 1);
  const Policy density = make_mixture_policy(known, standardisation);
  return make_training_set(draw_demonstrations(known, RandomStream(1)), standardisation, &density);
}

inline TrainingSet sample_training_set(const Mixture& mixture) {
  KnownMixture known;
  for (const Component& component : mixture) known.components.push_back({component});
  return sample_training_set(known);
}

}  // namespace policyfit::testing
