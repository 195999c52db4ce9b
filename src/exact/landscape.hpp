#pragma once

#include "exact/exact_result.hpp"

namespace policyfit {

/// The explorer's plot data, in the user's unit. Axes are shared by all frames. Each
/// holds the centres of equal cells, and a grid is flattened row-major from the lowest sd, so that
/// cell (mean i, sd j) is at j × means + i.
///
///   mean_range, sd_range    [low, high] of the landscape; sd starts at 0
///   means, sds              the landscape's axes
///   start_means, start_sds  the axes of the coarser grid of starts, over the same ranges
///   actions                 the axis of the density curves, each a mean over its cell
///   frames                  one per sweep point, in the sweep's order; of a long sweep, at most 64
///                           from `select_display_points`, and fewer for many components
///     index                 its index in `exact.results`
///     sweep, mixture, between, collision_rate      as in `make_exact_json`
///     density               the density of p
///     m_projection          as in `make_exact_json`, plus `density` and `place`, its mean and sd
///                           before the squash
///     e_projections         a list of the same
///     kl                    the objective's grid; minus its minimum, if that may be negative
///     descents              the grid of starts: [{end, mean: [...], sd: [...]}], the gradient flow
///                           from the start to e_projections[end] as a polyline. `end` is null
///                           if the flow stalls at a saddle. A polyline may leave the ranges.
///     close_up              where an optimum is narrower than a cell: a frame with separate axes
///   branches                [[{at, mean, sd, kl, global}]], a line for each optimum by ascending
///                           value of the swept key; empty unless one numeric key is swept
Json make_landscape_json(const ExactResult& exact);

}  // namespace policyfit
