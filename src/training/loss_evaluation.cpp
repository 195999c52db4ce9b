#include "training/loss_evaluation.hpp"

#include "training/row_batches.hpp"

namespace policyfit {
namespace {

std::vector<double> compute_losses(const PolicyStack& stack,
                                   std::span<const TrainingSet* const> parts, const Loss& loss,
                                   int row_count, RowSampling sampling) {
  std::vector<TrainingState> fits;
  for (const TrainingSet* part : parts)
    fits.push_back({part, RandomStream(0).make_child("part", fits.size())});
  RowBatches batch(fits, stack, row_count, sampling);
  const Tensor losses =
      loss(stack(batch.observations()), batch).to(torch::kCPU, torch::kDouble).contiguous();
  return {losses.const_data_ptr<double>(), losses.const_data_ptr<double>() + losses.numel()};
}

}  // namespace

std::vector<double> evaluate_loss(const Policy& policy, std::span<const TrainingSet> parts,
                                  const Loss& loss, int row_count, torch::TensorOptions options,
                                  PolicyMode mode) {
  std::vector<const TrainingSet*> pointers;
  for (const TrainingSet& part : parts) pointers.push_back(&part);
  PolicyStack stack(policy, options);
  stack.mode = mode;
  return compute_losses(stack, pointers, loss, row_count, RowSampling::stratified);
}

double evaluate_loss(const TrainingState& fit, const Loss& loss, torch::TensorOptions options) {
  return evaluate_loss(fit.policy, {fit.data, 1}, loss, 16384, options).at(0);
}

double estimate_loss_sd(const TrainingState& fit, const Loss& loss, torch::TensorOptions options) {
  constexpr int sample_count = 128;
  const std::vector parts(sample_count, fit.data);
  const PolicyStack stack(fit.policy, options);
  const Estimate estimate =
      estimate_mean(compute_losses(stack, parts, loss, 1, RowSampling::independent));
  // Where q matches p, log q − log p is 0 at every draw, and losses differ only by rounding.
  constexpr double rounding_error = 1e-4;
  return std::max(estimate.standard_error * std::sqrt(sample_count), rounding_error);
}

}  // namespace policyfit
