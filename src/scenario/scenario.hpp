#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/architecture.hpp"
#include "objectives/definition.hpp"
#include "simulation/environment.hpp"
#include "simulation/world.hpp"
#include "sources/options.hpp"
#include "training/options.hpp"

namespace policyfit {

/// How to train one row of the comparison.
struct Config {
  std::string name;
  ObjectiveOptions objective;
  Architecture policy;  ///< The head is deterministic where the objective is.
  TrainingOptions training;
  std::optional<Path> saved;  ///< A policy file to evaluate instead of training.
  bool operator==(const Config&) const = default;
};

struct CollisionBand {
  Interval between;
  std::optional<std::string> action;  ///< Needed where there are several actions.
  bool operator==(const CollisionBand&) const = default;
};

/// One problem and the configs to compare on it.
struct Scenario {
  std::string title;
  std::string unit;
  /// One per action, if several are given; `unit` then lists them.
  std::vector<std::string> units;
  SourceOptions demonstrations;
  std::optional<FileSource> test;  ///< `demonstrations.test`
  DensityOptions density;
  std::optional<CollisionBand> collision;
  std::optional<World> world;
  std::optional<EnvironmentOptions> environment;  ///< In place of a world.
  std::vector<Config> compare;                    ///< Names are unique.
  int seeds = 8;
  std::uint64_t seed = 0;
  bool resample = false;
  /// Values of the swept key that the explorer has buttons for.
  std::optional<std::vector<double>> marks;
};

}  // namespace policyfit
