#pragma once

#include "training/row_batches.hpp"

namespace policyfit::testing {

/// The fused kernels' rows and noise, cast to the dtype and device of `policies`. The unfused path
/// uses a different random generator, so comparing the two numerically needs this adapter.
class CastingBatchSource final : public BatchSource {
 public:
  CastingBatchSource(std::span<TrainingState> fits, const PolicyStack& policies,
                     std::int64_t batch_size)
      : policies_(policies),
        float_policies_(fits[0].policy),
        source_(fits, float_policies_, batch_size) {}

  void advance_batch() override { source_.advance_batch(); }
  Tensor observations() override { return cast_tensor(source_.observations()); }
  Tensor actions() override { return cast_tensor(source_.actions()); }
  Distribution target() override {
    const Distribution p = source_.target();
    return p.replace_parameters(cast_tensor(p.parameters()));
  }
  Tensor log_p(const Tensor& x, const Tensor& observations = {}) override {
    return observations.defined() ? source_.log_p(x, observations) : target().log_prob(x);
  }
  Distribution policy(const Tensor& observations) override { return policies_(observations); }
  Tensor draw(const Distribution& q) override {
    return q.draw(noise(q.component_count() * q.action_count())
                      .unflatten(2, {q.component_count(), -1})
                      .squeeze(1));
  }
  Tensor noise(std::int64_t count) override { return cast_tensor(source_.noise(count)); }
  Tensor choose(const Distribution& q) override { return source_.choose(q); }
  Tensor states() override { return source_.states(); }
  Paths step(const Tensor& states, const Tensor& actions) override {
    return source_.step(states, actions);
  }
  Tensor support_deficit(const Tensor& observations, double quantile) override {
    return source_.support_deficit(observations, quantile);
  }

 private:
  Tensor cast_tensor(const Tensor& values) const {
    return values.to(policies_.parameters().options());
  }

  const PolicyStack& policies_;
  PolicyStack float_policies_;
  RowBatches source_;
};

}  // namespace policyfit::testing
