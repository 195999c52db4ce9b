#pragma once

#include "report/curves.hpp"
#include "report/page/chart.hpp"

namespace policyfit {

/// The densities and the band: in one panel for up to three configs, else in one panel each.
/// `rates` maps config names ("" for the demonstrations) to collision rates for the labels.
Chart make_density_chart(const Densities& densities,
                         const std::map<std::string, OptionalMetric>& rates,
                         const std::string& axis_title, const Palette& palette);

/// The density and observation-dependent charts of `plot_data.at(plot_index)`. A scatter or episode
/// plot has at most `max_dots` points.
std::vector<Chart> make_action_charts(Point point, std::size_t plot_index, const std::string& unit,
                                      const Palette& palette, std::size_t max_dots);

/// A top view of `point`'s world, which must exist, to scale: one panel of paths and collisions for
/// the demonstrations and for each config.
Chart make_world_chart(Point point, const Palette& palette);

/// All charts for one sweep point. Their total size is bounded independently of the run's.
std::vector<Chart> make_point_charts(Point point, const std::string& unit, const Palette& palette);

/// Plots each metric against the swept key with the most values, with one panel per combination of
/// the other keys. A large sweep is subsampled, as the captions state.
std::vector<Chart> make_sweep_charts(const RunResult& run, const Palette& palette);

}  // namespace policyfit
