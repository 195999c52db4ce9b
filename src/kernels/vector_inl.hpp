// Float vectors and their scratch memory. Highway includes this file once per instruction set.
#if defined(POLICYFIT_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef POLICYFIT_VECTOR_INL
#undef POLICYFIT_VECTOR_INL
#else
#define POLICYFIT_VECTOR_INL
#endif

#include <cstddef>
#include <cstdint>

#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace policyfit::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Index = std::ptrdiff_t;
using Vector = hn::Vec<hn::ScalableTag<float>>;
constexpr hn::ScalableTag<float> float_tag;
using Int32Vector = hn::Vec<hn::ScalableTag<std::int32_t>>;
constexpr hn::ScalableTag<std::int32_t> int32_tag;
constexpr hn::ScalableTag<std::int16_t> int16_tag;
constexpr Index lane_count = hn::MaxLanes(float_tag);

HWY_INLINE Vector broadcast(float value) { return hn::Set(float_tag, value); }
HWY_INLINE Vector load_vector(const float* source) { return hn::LoadU(float_tag, source); }
HWY_INLINE void store_vector(Vector vector, float* destination) {
  hn::StoreU(vector, float_tag, destination);
}

/// This thread's aligned scratch buffer, valid until the next call. Reuse keeps it in cache.
inline float* get_scratch_buffer(Index float_count) {
  thread_local hwy::AlignedVector<float> memory;
  if (std::ssize(memory) < float_count) memory.resize(float_count);
  return memory.data();
}

}  // namespace policyfit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
