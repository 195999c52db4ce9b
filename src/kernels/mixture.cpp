#include "kernels/mixture.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mixture.cpp"
#include <hwy/foreach_target.h>

#include "kernels/column_block_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace policyfit::kernels::HWY_NAMESPACE {

void apply_head_simd(MixtureLayout layout, const float* sd_limits, Index column_count,
                     float* outputs) {
  const MixtureBatch q{layout, outputs, column_count, column_count};
  for (Index a = 0; a < layout.action_count; ++a) {
    const Vector log_floor = broadcast(std::log(std::max(sd_limits[a], 1e-37F)));
    const Vector log_ceiling = broadcast(std::log(sd_limits[layout.action_count + a]));
    for (Index k = 0; k < layout.component_count; ++k) {
      for (Index first = 0; first < column_count; first += lane_count) {
        const ColumnBlock block{q, first};
        const Vector raw = block.read_row(outputs, layout.get_log_sd_row(k, a));
        const Vector excess = hn::Log1p(float_tag, compute_exp(hn::Neg(hn::Abs(raw - log_floor))));
        block.write_row(outputs, layout.get_log_sd_row(k, a),
                        hn::Min(log_ceiling, hn::Max(log_floor, raw) + excess));
      }
    }
  }
  if (layout.component_count == 1) return;
  for (Index first = 0; first < column_count; first += lane_count) {
    const ColumnBlock block{q, first};
    const Vector total = compute_log_sum_exp(layout.component_count, [&](Index k) HWY_ATTR {
      return block.read_row(outputs, layout.get_log_weight_row(k));
    });
    for (Index k = 0; k < layout.component_count; ++k) {
      block.add_to_row(outputs, layout.get_log_weight_row(k), hn::Neg(total));
    }
  }
}

void apply_head_backward_simd(const MixtureBatch& q, const float* sd_limits, float* gradient) {
  const MixtureLayout layout = q.layout;
  for (Index a = 0; a < layout.action_count; ++a) {
    const Vector log_ceiling = broadcast(std::log(sd_limits[layout.action_count + a]));
    for (Index k = 0; k < layout.component_count; ++k) {
      for (Index first = 0; first < q.batch_size; first += lane_count) {
        const ColumnBlock block{q, first};
        // ∂ log sd / ∂ raw = 1 − floor / sd below the ceiling, and 0 at it.
        const Index row = layout.get_log_sd_row(k, a);
        const Vector log_sd = block.read_parameter(row);
        const Vector slope = broadcast(1) - broadcast(sd_limits[a]) * compute_exp(hn::Neg(log_sd));
        block.write_row(
            gradient, row,
            hn::IfThenZeroElse(hn::Ge(log_sd, log_ceiling), block.read_row(gradient, row) * slope));
      }
    }
  }
  for (Index first = 0; layout.component_count > 1 && first < q.batch_size; first += lane_count) {
    const ColumnBlock block{q, first};
    Vector total = broadcast(0);
    for (Index k = 0; k < layout.component_count; ++k)
      total += block.read_row(gradient, layout.get_log_weight_row(k));
    for (Index k = 0; k < layout.component_count; ++k) {
      block.add_to_row(gradient, layout.get_log_weight_row(k),
                       hn::Neg(total * block.read_weight(k)));
    }
  }
}

void scale_gradient_by_variance_simd(const MixtureBatch& q, float* gradient) {
  for (Index a = 0; a < q.layout.action_count; ++a) {
    Vector total = broadcast(0);
    for (Index k = 0; k < q.layout.component_count; ++k) {
      for (Index first = 0; first < q.batch_size; first += lane_count) {
        const ColumnBlock block{q, first};
        const Vector variance =
            compute_exp(broadcast(2) * block.read_parameter(q.layout.get_log_sd_row(k, a)));
        total +=
            hn::IfThenElseZero(hn::FirstN(float_tag, block.count), block.read_weight(k) * variance);
        block.write_row(gradient, q.layout.get_mean_row(k, a),
                        block.read_row(gradient, q.layout.get_mean_row(k, a)) * variance);
      }
    }
    const Vector factor =
        broadcast(static_cast<float>(q.batch_size) / hn::ReduceSum(float_tag, total));
    for (Index k = 0; k < q.layout.component_count; ++k) {
      for (Index first = 0; first < q.batch_size; first += lane_count) {
        const ColumnBlock block{q, first};
        block.write_row(gradient, q.layout.get_mean_row(k, a),
                        block.read_row(gradient, q.layout.get_mean_row(k, a)) * factor);
      }
    }
  }
}

void draw_samples_simd(const MixtureBatch& q, const float* noise, float* x) {
  const Index mean_row_count = q.layout.get_log_sd_row(0, 0);
  for (Index row = 0; row < mean_row_count; ++row) {
    for (Index first = 0; first < q.batch_size; first += lane_count) {
      const ColumnBlock block{q, first};
      const Vector sd = compute_exp(block.read_parameter(mean_row_count + row));
      block.write_row(x, row,
                      hn::MulAdd(sd, block.read_row(noise, row), block.read_parameter(row)));
    }
  }
}

void draw_samples_backward_simd(const MixtureBatch& q, const float* noise, const float* x_gradient,
                                float* packed_gradient) {
  const Index mean_row_count = q.layout.get_log_sd_row(0, 0);
  for (Index row = 0; row < mean_row_count; ++row) {
    for (Index first = 0; first < q.batch_size; first += lane_count) {
      const ColumnBlock block{q, first};
      const Vector gradient = block.read_row(x_gradient, row);
      const Vector deviation =
          compute_exp(block.read_parameter(mean_row_count + row)) * block.read_row(noise, row);
      block.add_to_parameter(packed_gradient, row, gradient);
      block.add_to_parameter(packed_gradient, mean_row_count + row, gradient * deviation);
    }
  }
}

float compute_expectation_simd(const MixtureBatch& q, const float* values) {
  Vector sum = broadcast(0);
  for (Index first = 0; first < q.batch_size; first += lane_count) {
    const ColumnBlock block{q, first};
    for (Index k = 0; k < q.layout.component_count; ++k) {
      sum = hn::MulAdd(block.read_weight(k), block.read_row(values, k), sum);
    }
  }
  return hn::ReduceSum(float_tag, sum) / static_cast<float>(q.batch_size);
}

void compute_expectation_backward_simd(const MixtureBatch& q, const float* values,
                                       float result_gradient, float* packed_gradient,
                                       float* values_gradient) {
  const Vector per_column = broadcast(result_gradient / static_cast<float>(q.batch_size));
  for (Index first = 0; first < q.batch_size; first += lane_count) {
    const ColumnBlock block{q, first};
    for (Index k = 0; k < q.layout.component_count; ++k) {
      const Vector value_gradient = per_column * block.read_weight(k);
      if (values_gradient != nullptr) block.add_to_row(values_gradient, k, value_gradient);
      if (packed_gradient == nullptr) continue;
      block.add_to_parameter(packed_gradient, q.layout.get_log_weight_row(k),
                             value_gradient * block.read_row(values, k));
    }
  }
}

}  // namespace policyfit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace policyfit::kernels {

HWY_EXPORT(apply_head_simd);
HWY_EXPORT(apply_head_backward_simd);
HWY_EXPORT(scale_gradient_by_variance_simd);
HWY_EXPORT(draw_samples_simd);
HWY_EXPORT(draw_samples_backward_simd);
HWY_EXPORT(compute_expectation_simd);
HWY_EXPORT(compute_expectation_backward_simd);

void apply_head(MixtureLayout layout, const float* sd_limits, std::ptrdiff_t column_count,
                float* outputs) {
  HWY_DYNAMIC_DISPATCH(apply_head_simd)(layout, sd_limits, column_count, outputs);
}

void apply_head_backward(const MixtureBatch& q, const float* sd_limits, float* gradient) {
  HWY_DYNAMIC_DISPATCH(apply_head_backward_simd)(q, sd_limits, gradient);
}

void scale_gradient_by_variance(const MixtureBatch& q, float* gradient) {
  HWY_DYNAMIC_DISPATCH(scale_gradient_by_variance_simd)(q, gradient);
}

void draw_samples(const MixtureBatch& q, const float* noise, float* x) {
  HWY_DYNAMIC_DISPATCH(draw_samples_simd)(q, noise, x);
}

void draw_samples_backward(const MixtureBatch& q, const float* noise, const float* x_gradient,
                           float* packed_gradient) {
  HWY_DYNAMIC_DISPATCH(draw_samples_backward_simd)(q, noise, x_gradient, packed_gradient);
}

float compute_expectation(const MixtureBatch& q, const float* values) {
  return HWY_DYNAMIC_DISPATCH(compute_expectation_simd)(q, values);
}

void compute_expectation_backward(const MixtureBatch& q, const float* values, float result_gradient,
                                  float* packed_gradient, float* values_gradient) {
  HWY_DYNAMIC_DISPATCH(compute_expectation_backward_simd)
  (q, values, result_gradient, packed_gradient, values_gradient);
}

}  // namespace policyfit::kernels
#endif
