#pragma once

#include "scenario/options.hpp"
#include "simulation/world.hpp"

namespace policyfit {

/// `world.track`. Reading it also loads the centre line from `file`, if set.
yaml::Type<Track> make_track_type();

}  // namespace policyfit
