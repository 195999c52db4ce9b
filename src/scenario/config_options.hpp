#pragma once

#include "scenario/options.hpp"
#include "scenario/scenario.hpp"

namespace policyfit {

/// A config with the keys that only its YAML form has.
struct ConfigOptions : Config {
  std::string description;
  std::string base;  ///< Empty once the base is merged in.
};

/// Reads a config whose base is merged in.
yaml::Type<ConfigOptions> make_config_type(const Definitions& definitions);

/// The widths of a network's hidden layers.
yaml::Type<std::vector<int>> make_hidden_type();

/// The number of components of a mixture network.
yaml::Type<int> make_components_type();

inline auto make_covariance_type() {
  return yaml::make_enum_type<Covariance>(
      {{"diagonal", Covariance::diagonal}, {"full", Covariance::full}});
}

/// The maximum initial slope of the first layer's units.
inline auto make_sharpness_type() { return yaml::allow_auto(yaml::make_number_type(0.1, 100)); }
constexpr const char* sharpness_help =
    "How steep the network starts. Above 1 it fits finer detail, and noise too.";

/// The number of weights between hidden layers, plus an estimate for the input and output layers.
double count_weights(const std::vector<int>& hidden);

/// The keys that objective `type` takes, `type` included.
std::vector<std::string> list_objective_keys(const std::vector<ObjectiveDefinition>& objectives,
                                             const std::string& type);

}  // namespace policyfit
