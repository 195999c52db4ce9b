// The log density of mixtures of Gaussians, and its gradient.
#include "kernels/mixture.hpp"
#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/log_prob.cpp"
#include <hwy/foreach_target.h>

#include "kernels/column_block_inl.hpp"

#undef ALWAYS_INLINE
#define ALWAYS_INLINE HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace policyfit::kernels::HWY_NAMESPACE {
namespace {

constexpr float half_log_two_pi = 0.918938533F;

/// One vector per action: in registers if `StaticActionCount` > 0, otherwise in `buffer`.
template <Index StaticActionCount>
class ActionVectors {
 public:
  explicit ActionVectors(float* buffer) : buffer_(buffer) {}
  HWY_INLINE Vector operator[](Index a) const {
    if constexpr (StaticActionCount > 0) return registers_[a];
    return load_vector(buffer_ + a * lane_count);
  }
  HWY_INLINE void set_vector(Index a, Vector value) {
    if constexpr (StaticActionCount > 0) registers_[a] = value;
    if constexpr (StaticActionCount == 0) store_vector(value, buffer_ + a * lane_count);
  }

 private:
  Vector registers_[StaticActionCount + 1];
  float* buffer_;
};

/// Evaluates the mixture density on one column block. For few actions the loop overhead exceeds the
/// arithmetic, so `StaticActionCount` fixes their count at compile time; 0 means dynamic.
template <Index StaticActionCount, bool Correlated>
class DensityEvaluator {
  using Vectors = ActionVectors<StaticActionCount>;

 public:
  explicit DensityEvaluator(MixtureLayout layout)
      : action_count_(layout.action_count),
        layout_(layout),
        stride_((1 + 2 * action_count_ + layout.pair_count()) * lane_count),
        table_(get_scratch_buffer(layout.component_count * (stride_ + lane_count) +
                                  3 * action_count_ * lane_count)),
        terms_(table_ + layout.component_count * stride_),
        buffer_(terms_ + layout.component_count * lane_count) {}

  HWY_INLINE void log_prob(const ColumnBlock& block, const float* x, float* result) const {
    const Vectors sample = read_sample(block, x);
    Vectors residuals(buffer_ + action_count() * lane_count);
    for (Index k = 0; k < layout_.component_count; ++k) {
      store_vector(compute_log_joint(k, sample, residuals), terms_ + k * lane_count);
    }
    const auto get_term = [&](Index k) HWY_ATTR { return load_vector(terms_ + k * lane_count); };
    block.write_row(result, 0, compute_log_sum_exp(layout_.component_count, get_term));
  }

  HWY_INLINE void backward(const ColumnBlock& block, const float* x, Vector result, Vector gradient,
                           float* packed_gradient, float* x_gradient) const {
    const Vectors sample = read_sample(block, x);
    Vectors residuals(buffer_ + action_count() * lane_count);
    Vectors mean_sums(buffer_ + 2 * action_count() * lane_count);  // −∂/∂x.
    for_each_action([&](Index a) ALWAYS_INLINE { mean_sums.set_vector(a, broadcast(0)); });
    // Split the gradient between the components by their responsibilities for the sample.
    for (Index k = 0; k < layout_.component_count; ++k) {
      store_vector(layout_.component_count > 1
                       ? gradient * compute_exp(compute_log_joint(k, sample, residuals) - result)
                       : gradient,
                   terms_ + k * lane_count);
    }
    for (Index k = 0; k < layout_.component_count; ++k) {
      const Vector joint_gradient = load_vector(terms_ + k * lane_count);
      const auto add_gradient = [&](Index row, Vector value) ALWAYS_INLINE {
        if (packed_gradient != nullptr) block.add_to_parameter(packed_gradient, row, value);
      };
      const auto add_mean_gradient = [&](Index a, Vector value) ALWAYS_INLINE {
        mean_sums.set_vector(a, mean_sums[a] + value);
        add_gradient(layout_.get_mean_row(k, a), value);
      };
      if (layout_.component_count > 1) add_gradient(layout_.get_log_weight_row(k), joint_gradient);
      for_each_action([&](Index a) ALWAYS_INLINE {
        const Vector z = compute_noise(k, a, sample, residuals);
        const Vector mean_gradient = joint_gradient * z * get_inverse_sd(k, a);
        add_mean_gradient(a, mean_gradient);
        for_each_coupled_action(a, [&](Index b) ALWAYS_INLINE {
          add_mean_gradient(b, hn::Neg(mean_gradient * get_coupling(k, a, b)));
          add_gradient(layout_.get_coupling_row(k, a, b), mean_gradient * residuals[b]);
        });
        add_gradient(layout_.get_log_sd_row(k, a),
                     hn::MulSub(joint_gradient * z, z, joint_gradient));
      });
    }
    if (x_gradient == nullptr) return;
    for_each_action([&](Index a)
                        ALWAYS_INLINE { block.add_to_row(x_gradient, a, hn::Neg(mean_sums[a])); });
  }

  /// Tabulates each component's log weight minus log normaliser, means, 1 / sds and couplings.
  HWY_INLINE void load_parameters(const ColumnBlock& block) {
    if (block.q.column_count == 1 && block.first > 0) return;
    for (Index k = 0; k < layout_.component_count; ++k) {
      Vector offset = layout_.component_count > 1
                          ? block.read_parameter(layout_.get_log_weight_row(k))
                          : broadcast(0);
      for (Index a = 0; a < action_count(); ++a) {
        const Vector log_sd = block.read_parameter(layout_.get_log_sd_row(k, a));
        store_vector(block.read_parameter(layout_.get_mean_row(k, a)), get_entry(k, 1 + a));
        store_vector(compute_exp(hn::Neg(log_sd)), get_entry(k, 1 + action_count() + a));
        offset -= log_sd + broadcast(half_log_two_pi);
      }
      for (Index pair = 0; pair < layout_.pair_count(); ++pair) {
        store_vector(block.read_parameter(layout_.get_coupling_row(k, 0, pair)),
                     get_entry(k, 1 + 2 * action_count() + pair));
      }
      store_vector(offset, get_entry(k, 0));
    }
  }

 private:
  HWY_INLINE Index action_count() const {
    return StaticActionCount > 0 ? StaticActionCount : action_count_;
  }
  HWY_INLINE void for_each_action(auto visit) const {
#pragma GCC unroll 4
    for (Index a = 0; a < action_count(); ++a) visit(a);
  }
  static HWY_INLINE void for_each_coupled_action(Index a, auto visit) {
#pragma GCC unroll 4
    for (Index b = 0; b < (Correlated ? a : 0); ++b) visit(b);
  }

  HWY_INLINE float* get_entry(Index k, Index i) const {
    return table_ + k * stride_ + i * lane_count;
  }
  HWY_INLINE Vector get_inverse_sd(Index k, Index a) const {
    return load_vector(get_entry(k, 1 + action_count() + a));
  }
  HWY_INLINE Vector get_coupling(Index k, Index a, Index b) const {
    return load_vector(get_entry(k, 1 + 2 * action_count() + a * (a - 1) / 2 + b));
  }
  HWY_INLINE Vectors read_sample(const ColumnBlock& block, const float* x) const {
    Vectors sample(buffer_);
    for_each_action([&](Index a) ALWAYS_INLINE { sample.set_vector(a, block.read_row(x, a)); });
    return sample;
  }
  /// The ε of action `a`. Stores x − mean in `residuals[a]`, and reads the residuals of b < a.
  HWY_INLINE Vector compute_noise(Index k, Index a, const Vectors& sample,
                                  Vectors& residuals) const {
    Vector innovation = sample[a] - load_vector(get_entry(k, 1 + a));
    residuals.set_vector(a, innovation);
    for_each_coupled_action(a, [&](Index b) ALWAYS_INLINE {
      innovation = hn::NegMulAdd(get_coupling(k, a, b), residuals[b], innovation);
    });
    return innovation * get_inverse_sd(k, a);
  }
  /// log wₖ N(x; meanₖ, sdₖ).
  HWY_INLINE Vector compute_log_joint(Index k, const Vectors& sample, Vectors& residuals) const {
    Vector squared_norm = broadcast(0);
    for_each_action([&](Index a) ALWAYS_INLINE {
      const Vector z = compute_noise(k, a, sample, residuals);
      squared_norm = hn::MulAdd(z, z, squared_norm);
    });
    return hn::NegMulAdd(broadcast(0.5F), squared_norm, load_vector(get_entry(k, 0)));
  }

  Index action_count_;
  MixtureLayout layout_;
  Index stride_;
  float* table_;
  float* terms_;   ///< One vector for each component.
  float* buffer_;  ///< Three vectors for each action.
};

/// Calls `visit(evaluator, block, sample_index)` for each column block and sample.
HWY_INLINE void for_each_sample(const MixtureBatch& q, Index sample_count, auto visit) {
  const auto visit_blocks = [&](auto evaluator) HWY_ATTR __attribute__((noinline)) {
    for (Index first = 0; first < q.batch_size; first += lane_count) {
      const ColumnBlock block{q, first};
      evaluator.load_parameters(block);
      for (Index s = 0; s < sample_count; ++s) visit(evaluator, block, s);
    }
  };
  const MixtureLayout layout = q.layout;
  if (layout.action_count == 1) return visit_blocks(DensityEvaluator<1, false>(layout));
  if (!layout.correlated) return visit_blocks(DensityEvaluator<0, false>(layout));
  if (layout.action_count == 2) return visit_blocks(DensityEvaluator<2, true>(layout));
  if (layout.action_count == 3) return visit_blocks(DensityEvaluator<3, true>(layout));
  if (layout.action_count == 4) return visit_blocks(DensityEvaluator<4, true>(layout));
  visit_blocks(DensityEvaluator<0, true>(layout));
}

}  // namespace

void log_prob_simd(const MixtureBatch& q, const float* x, Index sample_count, float* result) {
  for_each_sample(q, sample_count,
                  [&](const auto& evaluator, const ColumnBlock& block, Index s) ALWAYS_INLINE {
                    evaluator.log_prob(block, x + s * q.layout.action_count * q.batch_size,
                                       result + s * q.batch_size);
                  });
}

void log_prob_backward_simd(const MixtureBatch& q, const float* x, Index sample_count,
                            const float* result, const float* result_gradient,
                            float* packed_gradient, float* x_gradient) {
  for_each_sample(
      q, sample_count, [&](const auto& evaluator, const ColumnBlock& block, Index s) ALWAYS_INLINE {
        const Index first = s * q.layout.action_count * q.batch_size;
        const Vector gradient = block.read_row(result_gradient, s);
        if (packed_gradient != nullptr) {
          return evaluator.backward(block, x + first, block.read_row(result, s), gradient,
                                    packed_gradient,
                                    x_gradient != nullptr ? x_gradient + first : nullptr);
        }
        if (x_gradient == nullptr || hn::AllTrue(float_tag, hn::Eq(gradient, broadcast(0)))) return;
        evaluator.backward(block, x + first, block.read_row(result, s), gradient, nullptr,
                           x_gradient + first);
      });
}

}  // namespace policyfit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace policyfit::kernels {

HWY_EXPORT(log_prob_simd);
HWY_EXPORT(log_prob_backward_simd);

void log_prob(const MixtureBatch& q, const float* x, std::ptrdiff_t sample_count, float* result) {
  HWY_DYNAMIC_DISPATCH(log_prob_simd)(q, x, sample_count, result);
}

void log_prob_backward(const MixtureBatch& q, const float* x, std::ptrdiff_t sample_count,
                       const float* result, const float* result_gradient, float* packed_gradient,
                       float* x_gradient) {
  HWY_DYNAMIC_DISPATCH(log_prob_backward_simd)
  (q, x, sample_count, result, result_gradient, packed_gradient, x_gradient);
}

}  // namespace policyfit::kernels
#endif
