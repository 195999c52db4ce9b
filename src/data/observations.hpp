#pragma once

#include "data/demonstrations.hpp"

namespace policyfit {

/// Loads the inputs of a prediction: one row per data row of the files, in order, with NaN for a
/// missing or non-finite value. Reads `source.observations`, which may be empty, and, if `history`
/// > 0, also `source.action` and `source.episode`. The observations are windowed as in
/// data/windows.hpp. A column that was selected by an alias is named by that alias.
Demonstrations load_observations(const FileSource& source, int history = 0);

}  // namespace policyfit
