#include "kernels/adam.hpp"

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/adam.cpp"
#include <hwy/foreach_target.h>

#include "kernels/vector_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace policyfit::kernels::HWY_NAMESPACE {

void apply_adam_step_simd(const AdamStep& step, Index count, const float* gradient, float* m,
                          float* v, float* parameters) {
  const Vector rate = broadcast(step.learning_rate);
  const Vector first_gain = broadcast(1 - step.beta1);
  const Vector second_gain = broadcast(1 - step.beta2);
  const Vector epsilon = broadcast(step.epsilon);
  for (Index i = 0; i < count; i += lane_count) {
    const Vector g = load_vector(gradient + i);
    const Vector first_moment = hn::MulAdd(first_gain, g - load_vector(m + i), load_vector(m + i));
    const Vector second_moment =
        hn::MulAdd(second_gain, hn::MulSub(g, g, load_vector(v + i)), load_vector(v + i));
    store_vector(first_moment, m + i);
    store_vector(second_moment, v + i);
    store_vector(hn::NegMulAdd(rate, first_moment / (hn::Sqrt(second_moment) + epsilon),
                               load_vector(parameters + i)),
                 parameters + i);
  }
}

}  // namespace policyfit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace policyfit::kernels {

HWY_EXPORT(apply_adam_step_simd);

void apply_adam_step(const AdamStep& step, std::ptrdiff_t count, const float* gradient, float* m,
                     float* v, float* parameters) {
  HWY_DYNAMIC_DISPATCH(apply_adam_step_simd)(step, count, gradient, m, v, parameters);
}

}  // namespace policyfit::kernels
#endif
