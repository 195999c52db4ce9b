// SIMD access to a batch of mixtures. Highway includes this file once per instruction set.
#if defined(POLICYFIT_COLUMN_BLOCK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef POLICYFIT_COLUMN_BLOCK_INL
#undef POLICYFIT_COLUMN_BLOCK_INL
#else
#define POLICYFIT_COLUMN_BLOCK_INL
#endif

#include <algorithm>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/mixture.hpp"
#include "kernels/vector_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace policyfit::kernels::HWY_NAMESPACE {

/// Highway's Exp is defined up to the largest float only.
HWY_INLINE Vector compute_exp(Vector x) { return hn::Exp(float_tag, hn::Min(broadcast(88), x)); }

/// One SIMD vector of a batch's columns. Lanes past the batch read as 0 and are not written.
struct ColumnBlock {
  const MixtureBatch& q;
  Index first;
  Index count = std::min(lane_count, q.batch_size - first);

  HWY_INLINE Vector read_row(const float* rows, Index row) const {
    const float* source = rows + row * q.batch_size + first;
    return count == lane_count ? load_vector(source) : hn::LoadN(float_tag, source, count);
  }
  HWY_INLINE void write_row(float* rows, Index row, Vector value) const {
    float* destination = rows + row * q.batch_size + first;
    count == lane_count ? store_vector(value, destination)
                        : hn::StoreN(value, float_tag, destination, count);
  }
  HWY_INLINE void add_to_row(float* rows, Index row, Vector value) const {
    write_row(rows, row, read_row(rows, row) + value);
  }

  HWY_INLINE Vector read_parameter(Index row) const {
    return q.column_count == 1 ? broadcast(q.packed[row]) : read_row(q.packed, row);
  }
  HWY_INLINE void add_to_parameter(float* gradient, Index row, Vector value) const {
    if (q.column_count > 1) return add_to_row(gradient, row, value);
    gradient[row] +=
        hn::ReduceSum(float_tag, hn::IfThenElseZero(hn::FirstN(float_tag, count), value));
  }
  HWY_INLINE Vector read_weight(Index k) const {
    return q.layout.component_count > 1
               ? compute_exp(read_parameter(q.layout.get_log_weight_row(k)))
               : broadcast(1);
  }
};

/// log Σₖ exp(get_term(k)).
template <typename Term>
HWY_INLINE Vector compute_log_sum_exp(Index count, Term get_term) {
  Vector maximum = get_term(0);
  if (count == 1) return maximum;
  for (Index k = 1; k < count; ++k) maximum = hn::Max(maximum, get_term(k));
  Vector sum = broadcast(0);
  for (Index k = 0; k < count; ++k) sum += hn::Exp(float_tag, get_term(k) - maximum);
  return maximum + hn::Log(float_tag, sum);
}

}  // namespace policyfit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
