#pragma once

#include "core/random.hpp"
#include "core/statistics.hpp"
#include "data/demonstrations.hpp"
#include "targets/target.hpp"

namespace policyfit {

class PathSpace;

/// Standardised rows as contiguous CPU floats. `sampler` may cover a subset. Copies share the rows.
struct TrainingSet {
  Standardisation standardisation;
  Tensor observations;  ///< [N, O]
  Tensor actions;       ///< [N, A]
  RowSampler sampler{0, {}};
  std::shared_ptr<const Target> target{};    ///< Null while the target itself is being fitted.
  std::shared_ptr<const PathSpace> paths{};  ///< Null unless the rows have a world's states.

  /// [count]: row indices, by stratified sampling.
  Tensor sample_rows(std::int64_t count, RandomStream random = RandomStream(0)) const;
  /// [O]: whether each observation differs between rows.
  Tensor find_varying_observations() const;
  /// A copy whose sampler is `other`.
  TrainingSet replace_sampler(RowSampler other) const {
    return {standardisation, observations, actions, std::move(other), target, paths};
  }
};

/// One policy in training.
struct TrainingState {
  const TrainingSet* data;
  RandomStream random;  ///< For initial weights, rows and noise; training advances it.
  Policy policy{};
  std::string start_name{};      ///< The name of its start.
  bool is_warm_started = false;  ///< Whether it was initialised from the target's network.
  std::vector<double> losses{};  ///< The mean loss of each interval of `compute_logging_steps`.
  double objective = infinity;   ///< The evaluated loss; infinite if training diverged.
  double loss_sd = 0;            ///< The sd of that loss across rows.
  bool keeps_snapshots = false;
  std::vector<std::pair<int, Policy>> snapshots{};  ///< (step count, policy)

  bool has_diverged() const { return objective == infinity; }
};

/// The rows as tensors, with `density` as their target if there is one.
TrainingSet make_training_set(const Demonstrations& rows, const Standardisation& standardisation,
                              const Policy* density = nullptr);

Tensor make_index_tensor(std::span<const std::uint32_t> rows);

}  // namespace policyfit
