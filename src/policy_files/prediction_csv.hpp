#pragma once

#include <functional>

#include "data/demonstrations.hpp"
#include "model/policy.hpp"

namespace policyfit {

/// Warnings about the input data.
struct PredictionDiagnostics {
  std::vector<SkippedRows> skipped;  ///< Input lines that have no output row.
  std::vector<std::string> notes;
};

/// Writes CSV with one row for each row of `data`, a path or glob whose columns are matched to the
/// policy's observations by name. The columns are:
///   mean_A, sd_A            for each action A; a mixture's overall moments
///   action_A                the deterministic action of a mixture, a flow or a bounded policy
///   componentK_weight, componentK_mean_A, componentK_sd_A      a mixture's components, from 1
///   correlation_A_B, componentK_correlation_A_B      with a full covariance
///   sample_A                a draw, where there is a `seed`
/// A row with a missing observation has empty cells. The text is the same at any thread count.
/// A policy with history also reads the actions, and `episode` names the column that identifies
/// episodes. Throws InputError before it writes anything.
PredictionDiagnostics write_predictions(const Policy& policy, const std::string& data,
                                        std::optional<std::uint64_t> seed,
                                        const std::function<void(std::string_view)>& write,
                                        const ReadOptions& read_options = {},
                                        const std::optional<std::string>& episode = {});

}  // namespace policyfit
