// The training loop: one step, the schedule, and the distribution of fits over threads.
#include "training/trainer.hpp"

#include <cmath>
#include <numbers>

#include <ATen/Context.h>
#include <torch/csrc/autograd/autograd.h>

#include "core/parallel.hpp"

namespace policyfit {

Trainer::Trainer(const PolicyStack& policies, BatchSource& batches, TrainerConfig config)
    : policies_(policies),
      batches_(batches),
      config_(std::move(config)),
      adam_(policies.parameters().requires_grad_()),
      ones_(policies.parameters().new_ones(policies.parameters().size(0))) {}

Tensor Trainer::step(double learning_rate) {
  throw_if_interrupted();
  batches_.advance_batch();
  const Distribution q = policies_(batches_.observations());
  const Tensor loss =
      config_.loss(config_.natural_gradient ? q.attach_natural_gradient() : q, batches_);
  Tensor gradient = torch::autograd::grad({loss}, {policies_.parameters()}, {ones_})[0];
  if (config_.max_gradient_norm)
    gradient = gradient * (*config_.max_gradient_norm / gradient.norm(2, 1, true)).clamp_max(1);
  adam_.step(gradient, learning_rate);
  if (config_.weight_decay > 0)
    policies_.decay_weights(std::exp(-learning_rate * config_.weight_decay));
  return loss.tensor_data();
}

namespace {

double compute_learning_rate(const TrainerConfig& config, int step) {
  if (!config.uses_annealing) return config.learning_rate;
  const double warm_up = std::min(1.0, (step + 1) / (0.05 * config.steps));
  const double cosine = std::cos(std::numbers::pi * step / config.steps);
  return config.learning_rate * warm_up * (1 + cosine) / 2;
}

/// Adam's moments decay into denormal numbers, on which some processors are a hundred times slower.
struct FlushDenormalsGuard {
  FlushDenormalsGuard() { at::Context::setFlushDenormal(true); }
  FlushDenormalsGuard(const FlushDenormalsGuard&) = delete;
  FlushDenormalsGuard& operator=(const FlushDenormalsGuard&) = delete;
  ~FlushDenormalsGuard() { at::Context::setFlushDenormal(false); }
};

void train_stack(std::span<TrainingState> fits, TrainerConfig config, const Progress& progress) {
  const FlushDenormalsGuard guard;
  const HeadDefinition& head = fits[0].policy.architecture.head;
  if (!head.has_density) config.natural_gradient = false;
  config.loss = config.get_training_loss(head);
  std::vector<Policy*> policies;
  for (TrainingState& fit : fits) policies.push_back(&fit.policy);
  PolicyStack stack(policies, config.tensor_options);
  stack.mode = PolicyMode::training;
  RowBatches batches(fits, stack, config.batch_size);
  Trainer trainer(stack, batches, config);

  int step = 0;
  int interval_count = 0;
  for (const int interval_end : compute_logging_steps(config.steps)) {
    const double interval_length = interval_end - step;
    Tensor total = torch::zeros(std::ssize(fits), config.tensor_options);
    for (; step < interval_end; ++step) {
      const double learning_rate = compute_learning_rate(config, step);
      // Mixed precision rounds a weight by about 10⁻⁴, so use it only while the updates are larger.
      const bool is_mixed = config.mixed_precision && learning_rate >= 5e-4;
      stack.precision = is_mixed ? kernels::Precision::mixed : kernels::Precision::single;
      accumulate_into(total, trainer.step(learning_rate).contiguous());
    }
    total = total.to(torch::kCPU, torch::kDouble);
    for (std::size_t p = 0; p < fits.size(); ++p)
      fits[p].losses.push_back(total.const_data_ptr<double>()[p] / interval_length);
    if (std::ranges::any_of(fits, &TrainingState::keeps_snapshots) &&
        (++interval_count % 4 == 1 || step == config.steps)) {
      stack.store_parameters(policies);
      for (TrainingState& fit : fits) {
        if (fit.keeps_snapshots) fit.snapshots.emplace_back(step, fit.policy);
      }
    }
    progress.advance(interval_length / config.steps);
  }
  stack.store_parameters(policies);
}

/// A stack amortises autograd's per-step overhead, but its working set should about fit the cache.
std::size_t compute_max_stack_size(const Policy& policy, const TrainerConfig& config) {
  const std::int64_t rows = policy.input_count() > 0 ? config.batch_size : 1;
  const std::int64_t float_count = rows * policy.input_count() + 16LL * config.batch_size +
                                   make_backbone(policy)->estimate_working_set(rows);
  const bool is_cpu = config.tensor_options.device().is_cpu();
  return std::clamp<std::int64_t>((is_cpu ? 1 << 21 : 1 << 27) / float_count, 1,
                                  is_cpu ? 16 : 1024);
}

/// Fits can share a stack if their architectures and these sizes are equal.
std::array<std::int64_t, 4> get_data_shape(const TrainingState& fit) {
  const Target::Cache* cache = fit.data->target ? fit.data->target->get_cache() : nullptr;
  if (cache == nullptr) return {fit.policy.observations.input_count()};
  return {fit.policy.observations.input_count(), cache->parameters.size(1),
          cache->first_row.component_count(), cache->parameters.size(0) > 1 ? 1 : 0};
}

}  // namespace

void train_policies(std::span<TrainingState> fits, const TrainerConfig& config,
                    const Progress& progress) {
  std::vector<std::span<TrainingState>> stacks;
  for (std::span<TrainingState> remaining = fits; !remaining.empty();) {
    const auto is_stackable = [&](const TrainingState& fit) {
      return fit.policy.architecture == remaining[0].policy.architecture &&
             get_data_shape(fit) == get_data_shape(remaining[0]);
    };
    std::size_t group_size =
        std::find_if_not(remaining.begin() + 1, remaining.end(), is_stackable) - remaining.begin();
    const std::size_t limit = compute_max_stack_size(remaining[0].policy, config);
    std::size_t count = (group_size + limit - 1) / limit;
    // An even number of stacks keeps two cores equally busy. Without inputs, autograd's fixed cost
    // is most of a step, so a second stack would cost more time than it saves.
    const bool is_split = config.tensor_options.device().is_cpu() && !config.is_nested &&
                          remaining[0].policy.input_count() > 0;
    if (is_split) count = std::min(group_size, count + count % 2);
    for (; count > 0; --count) {
      stacks.push_back(remaining.first(group_size / count));
      remaining = remaining.subspan(stacks.back().size());
      group_size -= stacks.back().size();
    }
  }
  parallel_for(stacks.size(), [&](std::size_t i) {
    const double fraction =
        static_cast<double>(stacks[i].size()) / static_cast<double>(fits.size());
    train_stack(stacks[i], config, progress.make_subtask(fraction));
  });
}

std::vector<int> compute_logging_steps(int steps) {
  const int point_count = std::min(steps, 40);
  std::vector<int> ends;
  for (std::int64_t i = 1; i <= point_count; ++i)
    ends.push_back(static_cast<int>(steps * i / point_count));
  return ends;
}

}  // namespace policyfit
