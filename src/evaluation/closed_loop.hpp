#pragma once

#include "evaluation/result.hpp"
#include "model/policy.hpp"
#include "simulation/rollout.hpp"

namespace policyfit {

enum class ActionMode { sampled, mean };

/// The columns of a single step, without history or chunks.
ColumnNames get_step_columns(const Policy& policy);

Agent make_agent(const Environment& environment, const Policy& policy, ActionMode mode);

/// A few of `policy`'s episodes in each action mode, as CSV.
std::string sample_trajectories(const Environment& environment, const Policy& policy,
                                RandomStream random);

/// Runs `policy` in both action modes, and sets the summaries and returns that the episodes give.
void evaluate_closed_loop(const Environment& environment, const Policy& policy,
                          std::optional<DecisionBand> band, RandomStream random,
                          SeedResult& result);

}  // namespace policyfit
