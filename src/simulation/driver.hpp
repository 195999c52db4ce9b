#pragma once

#include "simulation/vehicle_environment.hpp"

// The scripted driver. The side on which it intends to pass an obstacle is not observable, which
// makes its demonstrations multimodal.

namespace policyfit {

struct DriverRollouts {
  RolloutSummary summary;
  Demonstrations trajectories;  ///< All episodes, including failed ones.
};

DriverRollouts run_driver(const World& world, const Driver& driver, RandomStream random,
                          std::optional<DecisionBand> band = {});

/// [rows, actions]: the driver's action on taking control in each of `states`. It passes the next
/// obstacle on the side for which the vehicle is heading, and samples a side if that is ambiguous.
Matrix compute_driver_labels(const World& world, const Driver& driver, const Matrix& states,
                             RandomStream random);

}  // namespace policyfit
