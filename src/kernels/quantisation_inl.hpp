// Products of matrices quantised to 16-bit integers, accumulated exactly in 32 bits. Highway
// includes this file once per instruction set.
#if defined(POLICYFIT_QUANTISATION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef POLICYFIT_QUANTISATION_INL
#undef POLICYFIT_QUANTISATION_INL
#else
#define POLICYFIT_QUANTISATION_INL
#endif

#include <algorithm>

#include "kernels/matmul_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace policyfit::kernels::HWY_NAMESPACE {

/// max |values[i]|, at least 1e-30. Requires `count` ≥ `lane_count`.
inline float find_max_magnitude(const float* values, Index count) {
  Vector maxima[4] = {broadcast(1e-30F), broadcast(0), broadcast(0),
                      hn::Abs(load_vector(values + count - lane_count))};
  Index i = 0;
  for (; i + 4 * lane_count <= count; i += 4 * lane_count) {
#pragma GCC unroll 4
    for (Index v = 0; v < 4; ++v)
      maxima[v] = hn::Max(maxima[v], hn::Abs(load_vector(values + i + v * lane_count)));
  }
  for (; i + lane_count < count; i += lane_count)
    maxima[0] = hn::Max(maxima[0], hn::Abs(load_vector(values + i)));
  return hn::ReduceMax(float_tag,
                       hn::Max(hn::Max(maxima[0], maxima[1]), hn::Max(maxima[2], maxima[3])));
}

/// Uniform symmetric quantisation of a matrix with `column_count` ≥ `lane_count`.
struct Quantiser {
  const float* values;
  Index row_count;
  Index column_count;
  float scale;  ///< value ≈ scale · integer.

  /// Writes [rows, columns / 2] pairs of adjacent columns. Requires an even `column_count`.
  void pack_column_pairs(float* destination) const {
    const Vector inverse_scale = broadcast(1 / scale);
    for_each_vector(row_count * column_count / 2, [&, source = values](Index i) HWY_ATTR {
      const auto pairs =
          hn::ConcatEven(int16_tag, quantise_vector(source + 2 * i + lane_count, inverse_scale),
                         quantise_vector(source + 2 * i, inverse_scale));
      store_vector(hn::BitCast(float_tag, pairs), destination + i);
    });
  }

  /// Writes [rows / 2, columns] pairs of adjacent rows, with `padding` unused floats after each
  /// row. Requires an even `row_count`.
  void pack_row_pairs(float* destination, Index padding = 0) const {
    const Vector inverse_scale = broadcast(1 / scale);
    const Index width = column_count;  // A local copy cannot alias `destination`.
    const float* source = values;
    for (Index r = row_count / 2; r > 0; --r, source += 2 * width, destination += width + padding) {
      for_each_vector(width, [&](Index i) HWY_ATTR {
        const auto pairs = hn::InterleaveEven(int16_tag, quantise_vector(source + i, inverse_scale),
                                              quantise_vector(source + width + i, inverse_scale));
        store_vector(hn::BitCast(float_tag, pairs), destination + i);
      });
    }
  }

 private:
  /// Adding 1.5 · 2²³ leaves the nearest integer in the lower half of each float.
  static HWY_INLINE hn::Vec<decltype(int16_tag)> quantise_vector(const float* source,
                                                                 Vector inverse_scale) {
    return hn::BitCast(int16_tag,
                       hn::MulAdd(load_vector(source), inverse_scale, broadcast(0x1.8p23F)));
  }

  /// The last vector may overlap the one before it.
  static HWY_INLINE void for_each_vector(Index count, auto visit) {
    for (Index i = 0; i < count - lane_count; i += lane_count) visit(i);
    visit(count - lane_count);
  }
};

/// Whether quantisation is faster, and leaves the right operand at least 512 levels.
constexpr bool should_quantise(Index row_count, Index depth, Index width) {
  return depth % 2 == 0 && std::min({row_count, depth, width}) >= 32 && depth <= 1024;
}

/// The left operand has a fixed number of levels. The right operand has as many as keep every sum
/// within 32 bits.
constexpr Index left_levels = 4095;
constexpr Index compute_right_levels(Index depth) { return (Index{1} << 19) / depth; }

/// A product's right operand, [depth, width]: floats, or int16 pairs if `scale` is set.
struct RightOperand {
  const float* data;
  std::optional<float> scale{};
};

/// Floats of padding per row, since a power-of-two stride would cause cache set conflicts.
constexpr Index quantised_padding = 16;

/// `destination` is [depth / 2, width + quantised_padding], and may alias `values`.
inline RightOperand quantise_right_operand(const float* values, Index depth, Index width,
                                           float* destination) {
  const float scale =
      find_max_magnitude(values, depth * width) / static_cast<float>(compute_right_levels(depth));
  Quantiser{values, depth, width, scale}.pack_row_pairs(destination, quantised_padding);
  return {destination, scale};
}

/// Multiplies with `right` as the right operand. If that is quantised, the left operand is
/// quantised into `buffer`, and must be contiguous, row- or column-major. A known `bound` on its
/// magnitude avoids a scan.
inline void multiply_matrices(MatmulArguments matmul, const RightOperand& right, float* buffer,
                              std::optional<float> bound = {}) {
  matmul.right = right.data;
  if (!right.scale) return multiply_all_columns<false>(matmul);

  const auto [values, row_stride, column_stride] = matmul.left;
  const bool is_row_major = column_stride == 1;
  const auto [row_count, column_count] = is_row_major ? std::pair(matmul.row_count, row_stride)
                                                      : std::pair(matmul.depth, column_stride);
  if (!bound) bound = find_max_magnitude(values, row_count * column_count);
  const Quantiser left{values, row_count, column_count, *bound / static_cast<float>(left_levels)};
  is_row_major ? left.pack_column_pairs(buffer) : left.pack_row_pairs(buffer);
  if (is_row_major) matmul.left.row_stride /= 2;
  matmul.left.data = buffer;
  matmul.depth /= 2;
  matmul.right_padding = quantised_padding;
  matmul.integer_scale = left.scale * *right.scale;
  multiply_all_columns<true>(matmul);
}

}  // namespace policyfit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
