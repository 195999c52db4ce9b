#pragma once

#include "training/cross_validation.hpp"

namespace policyfit {

/// Temperature scaling (Guo et al., 2017) of an overconfident maximum-likelihood policy. Each
/// output becomes c + gain · (output − c) + shift, where c is its mean, and `floor` is added to the
/// sd floor. The correction is folded into the output layer.
struct Calibration {
  Tensor gain;   ///< [outputs]; undefined for the identity.
  Tensor shift;  ///< [outputs]
  Tensor floor;  ///< [A]

  void apply_correction(Policy& policy, const TrainingSet& data) const;
};

/// Minimises the out-of-fold negative log-likelihood of `fold_policies` on at most `max_rows` rows.
/// Each row's loss is clipped to `max_row_loss` nats.
Calibration fit_calibration(std::span<const Policy> fold_policies, const CrossValidation& data,
                            double max_row_loss, std::int64_t max_rows);

}  // namespace policyfit
