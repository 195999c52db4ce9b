#pragma once

#include "core/progress.hpp"
#include "objectives/objective.hpp"
#include "training/adam.hpp"
#include "training/row_batches.hpp"

namespace policyfit {

struct TrainerConfig {
  Loss loss;
  int steps;
  int batch_size;
  double learning_rate;
  /// Linear warm-up over the first 5% of the steps, and cosine annealing to 0.
  bool uses_annealing = true;
  torch::TensorOptions tensor_options = torch::kFloat;  ///< The device and dtype.
  double weight_decay = 0;  ///< Decoupled from the gradient, as in AdamW.
  bool natural_gradient = true;
  Loss gate_loss{};  ///< Trains a gated head, and receives all its Gaussians as a mixture.
  std::optional<double> max_gradient_norm{};
  bool mixed_precision = kernels::is_mixed_precision_faster();
  /// The caller trains other groups in parallel, so the fits need not be split to occupy the cores.
  bool is_nested = false;

  const Loss& get_training_loss(const HeadDefinition& head) const {
    return head.has_gate ? gate_loss : loss;
  }
};

/// Stochastic gradient descent on a stack of policies, each on its own loss.
class Trainer {
 public:
  /// The policies and the batches must outlive it.
  Trainer(const PolicyStack& policies, BatchSource& batches, TrainerConfig config);

  /// Updates the policies on the next batch, and returns their losses [P] before the update.
  Tensor step(double learning_rate);

 private:
  const PolicyStack& policies_;
  BatchSource& batches_;
  TrainerConfig config_;
  Adam adam_;
  Tensor ones_;
};

/// Trains each fit from its current parameters. The grouping into stacks depends only on the fits,
/// so results are independent of the thread count.
void train_policies(std::span<TrainingState> fits, const TrainerConfig& config,
                    const Progress& progress = {});

/// The steps after which a run of `steps` records its loss.
std::vector<int> compute_logging_steps(int steps);

}  // namespace policyfit
