#pragma once

#include "data/demonstrations.hpp"
#include "data/window.hpp"

// A window of steps is flattened into one row. Its observations are the current ones, followed by
// the observations and actions of each preceding step, most recent first. Its actions are the
// current ones, followed by those of each later step. Names carry the offset: `x@-1`, `a@+2`.
//
// A window does not cross an episode boundary or a skipped row. Before the start it is padded with
// the first observations and zero actions; after the end, with the last actions.

namespace policyfit {

/// Fills `past` and `future`. `data` must be in time order, with `rows_per_step` rows per step.
/// Throws InputError past `max_values` or `max_columns`.
void add_context(Demonstrations& data, Window window, int rows_per_step = 1);

/// Drops the columns of `past` and `future` that `window` does not need.
void trim_context(Demonstrations& data, Window window);

/// Appends `past` to the observations and `future` to the actions. Both must cover `window`.
Demonstrations apply_window(Demonstrations data, Window window);

std::vector<std::string> make_windowed_names(std::span<const std::string> observations,
                                             std::span<const std::string> actions, Window window);

/// Writes the padded `past` of an episode's first step.
void initialise_history(std::span<double> past, std::span<const double> observations,
                        std::size_t action_count);
/// Shifts `past` by one step and inserts the latest `observations` and `actions`.
void push_history(std::span<double> past, std::span<const double> observations,
                  std::span<const double> actions);

}  // namespace policyfit
