#pragma once

#include <map>
#include <span>

#include "model/policy_stack.hpp"
#include "objectives/batch.hpp"
#include "training/path_space.hpp"
#include "training/training_set.hpp"

namespace policyfit {

/// `independent` is for training. One large `stratified` batch evaluates a loss almost exactly.
enum class RowSampling { independent, stratified };

/// Random numbers for the LibTorch path: B for each of P fits, generated on the fits' device.
class DeviceSampler {
 public:
  /// The seed comes from the fits' streams, which advance.
  DeviceSampler(std::span<TrainingState> fits, std::int64_t size, torch::TensorOptions options);

  /// [P, B]: rows of each fit's set, as by `RowSampler::draw_stratified` or `draw_rows`.
  Tensor draw_rows(RowSampling sampling);
  /// [P, 1, count, B]: N(0, 1), stratified along B as by `RandomStream::fill_stratified`.
  Tensor draw_normal(std::int64_t count);
  /// [P, 1, B]: uniform on [0, 1).
  Tensor draw_uniform() { return at::rand({fit_count_, 1, size_}, generator_, options_); }

 private:
  std::int64_t fit_count_, size_;
  torch::TensorOptions options_;
  at::Generator generator_;
  /// The rows and CDFs of the distinct samplers, concatenated. The k-th CDF spans [2k, 2k + 1].
  Tensor rows_, cdf_;
  Tensor cdf_offsets_;  ///< [P, 1]: each fit's 2k.
  Tensor strata_;       ///< [B]: 0 … B − 1.
};

/// A trainer's source of batches. It represents the current batch until `advance_batch` is called.
class BatchSource : public Batch {
 public:
  virtual void advance_batch() = 0;
};

/// Batches of rows from each fit's training set. The sets and the random numbers are on the device
/// of `policies`, and only what a loss requests is gathered. Paths are stepped on the CPU.
class RowBatches final : public BatchSource {
 public:
  /// The fits' sets differ in shape only by N. `fits` and `policies` must outlive the source.
  RowBatches(std::span<TrainingState> fits, const PolicyStack& policies, std::int64_t size,
             RowSampling sampling = RowSampling::independent);

  void advance_batch() override;
  Tensor observations() override;
  Tensor actions() override { return gather_rows(actions_, Layout::transposed).unsqueeze(1); }
  Distribution target() override;
  Tensor log_p(const Tensor& x, const Tensor& observations = {}) override;
  Distribution policy(const Tensor& observations) override { return policies_(observations); }
  Tensor draw(const Distribution& source) override;
  Tensor noise(std::int64_t count) override;
  Tensor choose(const Distribution& source) override;
  Tensor states() override;
  Paths step(const Tensor& states, const Tensor& actions) override;
  Tensor support_deficit(const Tensor& observations, double quantile) override;

 private:
  enum class Layout { row_major, transposed };  ///< [P, B, width] or [P, width, B]
  /// One group of columns of the fits' training sets.
  struct RowTable {
    std::vector<Tensor> per_fit;  ///< Each is [N, width], on the CPU.
    Tensor joined;                ///< LibTorch path: the distinct ones concatenated, on the device.
    Tensor first_rows;            ///< [P, 1]: where each fit's rows begin in `joined`.
  };

  std::span<const std::uint32_t> get_rows(std::size_t fit);
  const Tensor& get_device_rows();
  Tensor gather_rows(RowTable& table, Layout layout);
  void check_has_states() const;

  std::span<TrainingState> fits_;
  const PolicyStack& policies_;
  std::int64_t size_;
  RowSampling sampling_;
  RowTable observations_, actions_, targets_;
  std::vector<std::uint32_t> rows_;
  std::optional<DeviceSampler> device_;  ///< For the LibTorch path.
  Tensor device_rows_;
  std::vector<Dynamics::PolicyContext> contexts_;
  std::optional<Distribution> support_;
  std::map<double, Tensor> support_levels_;  ///< [P, 1, 1] for each quantile.
};

}  // namespace policyfit
