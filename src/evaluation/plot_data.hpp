#pragma once

#include "evaluation/result.hpp"
#include "model/policy.hpp"

// Plots of one policy at some rows. Each function fills in its part for every action of `plots`.

namespace policyfit {

/// The action against the non-constant observations whose quantile bins have the highest mutual
/// information with its own.
void add_scatter_plots(const Policy& policy, const Demonstrations& rows, PlotData& plots);

/// `rows` are consecutive.
void add_episode_plots(const Policy& policy, const Demonstrations& rows, PlotData& plots);

void add_calibration_plots(const Policy& policy, const Demonstrations& rows, PlotData& plots);

}  // namespace policyfit
