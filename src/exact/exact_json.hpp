#pragma once

#include "exact/exact_result.hpp"

namespace policyfit {

void to_json(Json& json, const Reward& reward);
void from_json(const Json& json, Reward& reward);

/// One entry of `results`: sweep, mixture, between, the demonstrations' collision_rate,
/// m_projection and e_projections.
Json make_exact_json(const ExactPoint& point);

/// What `exact --json` prints: format, title, unit, results and transitions.
Json make_exact_json(const ExactResult& exact);

}  // namespace policyfit
