#pragma once

#include "model/policy_stack.hpp"
#include "objectives/objective.hpp"
#include "training/training_set.hpp"

// All policies are evaluated on the same rows and noise (common random numbers), which reduces the
// variance of their differences.

namespace policyfit {

/// The policy's loss on a stratified batch of `row_count` rows from each part.
std::vector<double> evaluate_loss(const Policy& policy, std::span<const TrainingSet> parts,
                                  const Loss& loss, int row_count,
                                  torch::TensorOptions options = torch::kFloat,
                                  PolicyMode mode = PolicyMode::evaluation);

/// The fit's loss on its training set, almost exactly.
double evaluate_loss(const TrainingState& fit, const Loss& loss,
                     torch::TensorOptions options = torch::kFloat);

/// The sd of the fit's loss across rows and noise: the scale for comparing two of its losses.
double estimate_loss_sd(const TrainingState& fit, const Loss& loss,
                        torch::TensorOptions options = torch::kFloat);

}  // namespace policyfit
