// The register-blocked matrix product. Highway includes this file once per instruction set.
#if defined(POLICYFIT_MATMUL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef POLICYFIT_MATMUL_INL
#undef POLICYFIT_MATMUL_INL
#else
#define POLICYFIT_MATMUL_INL
#endif

#include <optional>

#include "kernels/vector_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace policyfit::kernels::HWY_NAMESPACE {

/// x P(x²) / Q(x²), a minimax fit on [0, 8] with an error under 4e-7 everywhere.
HWY_INLINE Vector compute_tanh(Vector value) {
  const Vector x = hn::Min(broadcast(8), hn::Max(broadcast(-8), value));
  const Vector square = hn::Mul(x, x);
  Vector numerator = hn::MulAdd(broadcast(1.142054014e-5F), square, broadcast(2.950262749e-3F));
  numerator = hn::MulAdd(numerator, square, broadcast(1.292495865e-1F));
  numerator = hn::MulAdd(numerator, square, broadcast(1));
  Vector denominator = hn::MulAdd(broadcast(2.456781006e-7F), square, broadcast(2.385632424e-4F));
  denominator = hn::MulAdd(denominator, square, broadcast(2.381243189e-2F));
  denominator = hn::MulAdd(denominator, square, broadcast(4.625818804e-1F));
  denominator = hn::MulAdd(denominator, square, broadcast(1));
  return hn::Div(hn::Mul(x, numerator), denominator);
}

/// A lower-degree fit on [0, 5], with an error under 1e-4: less than the 16-bit quantisation error.
HWY_INLINE Vector compute_fast_tanh(Vector value) {
  // Floats of one sign are ordered like their bit patterns, and an integer min does not occupy the
  // floating-point multipliers.
  const hn::RebindToUnsigned<decltype(int32_tag)> uint32_tag;
  const Int32Vector upper_clamped =
      hn::Min(hn::BitCast(int32_tag, value), hn::BitCast(int32_tag, broadcast(5)));
  const Vector x = hn::BitCast(float_tag, hn::Min(hn::BitCast(uint32_tag, upper_clamped),
                                                  hn::BitCast(uint32_tag, broadcast(-5))));
  const Vector square = hn::Mul(x, x);
  const Vector numerator =
      hn::MulAdd(broadcast(6.718300834e-4F), square, broadcast(1.024916281e-1F));
  const Vector denominator =
      hn::MulAdd(broadcast(1.283634950e-2F), square, broadcast(4.355589616e-1F));
  return hn::Div(hn::Mul(x, hn::MulAdd(numerator, square, broadcast(1))),
                 hn::MulAdd(denominator, square, broadcast(1)));
}

/// Applied to each final sum: an activation, or multiplication by the activation's derivative.
enum class Epilogue { none, tanh, fast_tanh, relu, tanh_backward, relu_backward };

/// A matrix that is read one element at a time, so both strides are arbitrary.
struct StridedMatrix {
  const float* data;
  Index row_stride;
  Index column_stride;
};

/// result = epilogue(addend + left · right). `right`, `result` and `activations` have rows of
/// `width` floats, a multiple of `lane_count`.
struct MatmulArguments {
  Index row_count;
  Index depth;
  Index width;
  StridedMatrix left;  ///< [rows, depth]
  const float* right;  ///< [depth, width]
  float* result;       ///< [rows, width]
  const float* addend = nullptr;
  Index addend_stride = 0;  ///< 0 broadcasts one row of biases.
  Epilogue epilogue = Epilogue::none;
  const float* activations = nullptr;  ///< For backward epilogues, [rows, width].
  /// If set, each float of `left` and `right` packs two 16-bit integers, which are two steps of the
  /// depth, and the integer sum is multiplied by this scale.
  std::optional<float> integer_scale{};
  Index right_padding = 0;  ///< Unused floats after each row of `right`.
};

/// Adds the products of both 16-bit halves of each float to `sum`.
HWY_INLINE void accumulate_int16_pairs(Vector left, Vector right, Vector& sum) {
  [[maybe_unused]] const auto multiply_pairs = [&]() HWY_ATTR {
    return hn::WidenMulPairwiseAdd(int32_tag, hn::BitCast(int16_tag, left),
                                   hn::BitCast(int16_tag, right));
  };
  // Without inline assembly, GCC schedules all of a tile's products before any sum, and spills.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(multiply_pairs().raw));
#else
  sum = hn::BitCast(float_tag, hn::Add(hn::BitCast(int32_tag, sum), multiply_pairs()));
#endif
}

/// Computes one tile of the result, with its accumulators in registers throughout.
template <bool Quantised, Index RowCount, Index VectorCount>
HWY_INLINE void multiply_tile(const MatmulArguments& matmul, Index row, Index column) {
  const Index width = matmul.width;
  Vector sums[RowCount][VectorCount];
  const auto for_each_sum = [&](auto visit) HWY_ATTR __attribute__((always_inline)) {
#pragma GCC unroll 8
    for (Index r = 0; r < RowCount; ++r) {
#pragma GCC unroll 4
      for (Index v = 0; v < VectorCount; ++v) visit(sums[r][v], r, v * lane_count);
    }
  };

  const auto load_addend = [&](Index r, Index c) HWY_ATTR {
    return load_vector(matmul.addend + (row + r) * matmul.addend_stride + column + c);
  };

  if (Quantised || matmul.addend == nullptr) {
    for_each_sum([](Vector& sum, Index, Index) HWY_ATTR { sum = broadcast(0); });
  } else {
    for_each_sum([&](Vector& sum, Index r, Index c) HWY_ATTR { sum = load_addend(r, c); });
  }

  const auto [left_data, row_stride, column_stride] = matmul.left;
  const float* left = left_data + row * row_stride;
  const float* right = matmul.right + column;
  const Index right_stride = width + matmul.right_padding;
  for (Index k = matmul.depth; k > 0; --k, left += column_stride, right += right_stride) {
    for_each_sum([&, stride = row_stride](Vector& sum, Index r, Index c) HWY_ATTR {
      if constexpr (Quantised) {
        accumulate_int16_pairs(broadcast(left[r * stride]), load_vector(right + c), sum);
      } else {
        sum = hn::MulAdd(broadcast(left[r * stride]), load_vector(right + c), sum);
      }
    });
  }

  if constexpr (Quantised) {
    const Vector unit = broadcast(*matmul.integer_scale);
    for_each_sum([&](Vector& sum, Index r, Index c) HWY_ATTR {
      sum = hn::MulAdd(hn::ConvertTo(float_tag, hn::BitCast(int32_tag, sum)), unit,
                       matmul.addend == nullptr ? broadcast(0) : load_addend(r, c));
    });
  }

  const Index tile_offset = row * width + column;
  float* HWY_RESTRICT result = matmul.result + tile_offset;
  const float* activations = matmul.activations;
  const auto store_tile = [&](auto epilogue) HWY_ATTR __attribute__((always_inline)) {
    for_each_sum([&](Vector& sum, Index r, Index c) HWY_ATTR __attribute__((always_inline)) {
      store_vector(epilogue(sum, tile_offset + r * width + c), result + r * width + c);
    });
  };
  switch (matmul.epilogue) {
    case Epilogue::none:
      return store_tile([](Vector sum, Index) HWY_ATTR { return sum; });
    case Epilogue::tanh:
      return store_tile([](Vector sum, Index) HWY_ATTR
                        __attribute__((always_inline)) { return compute_tanh(sum); });
    case Epilogue::fast_tanh:
      return store_tile([](Vector sum, Index) HWY_ATTR
                        __attribute__((always_inline)) { return compute_fast_tanh(sum); });
    case Epilogue::relu:
      return store_tile([](Vector sum, Index) HWY_ATTR { return hn::Max(broadcast(0), sum); });
    case Epilogue::tanh_backward:
      return store_tile([&](Vector sum, Index offset) HWY_ATTR {
        const Vector value = load_vector(activations + offset);
        return hn::Mul(sum, hn::NegMulAdd(value, value, broadcast(1)));
      });
    case Epilogue::relu_backward:
      return store_tile([&](Vector sum, Index offset) HWY_ATTR {
        return hn::IfThenElseZero(hn::Gt(load_vector(activations + offset), broadcast(0)), sum);
      });
  }
}

/// Computes all complete tiles from `row` on. Returns the first row not computed.
template <bool Quantised, Index RowCount, Index VectorCount>
HWY_NOINLINE Index multiply_tiles(const MatmulArguments& original, Index row, Index column) {
  const MatmulArguments matmul = original;  // A local copy cannot alias the result.
  for (; row + RowCount <= matmul.row_count; row += RowCount) {
    multiply_tile<Quantised, RowCount, VectorCount>(matmul, row, column);
  }
  return row;
}

template <bool Quantised, Index VectorCount>
HWY_INLINE void multiply_columns(const MatmulArguments& matmul, Index& column) {
  for (; column + VectorCount * lane_count <= matmul.width; column += VectorCount * lane_count) {
    Index row = 0;
    // Integer additions have low latency, so they need fewer independent accumulators.
    if constexpr (!Quantised && 6 * VectorCount < HWY_REGISTERS) {
      if (row + 6 <= matmul.row_count)
        row = multiply_tiles<false, 6, VectorCount>(matmul, row, column);
    }
    if constexpr (4 * VectorCount < HWY_REGISTERS) {
      if (row + 4 <= matmul.row_count)
        row = multiply_tiles<Quantised, 4, VectorCount>(matmul, row, column);
    }
    if (row + 2 <= matmul.row_count)
      row = multiply_tiles<Quantised, 2, VectorCount>(matmul, row, column);
    if (row < matmul.row_count) multiply_tiles<Quantised, 1, VectorCount>(matmul, row, column);
  }
}

template <bool Quantised>
void multiply_all_columns(const MatmulArguments& matmul) {
  Index column = 0;
  // Six rows of four vectors take 29 registers; x86 before AVX-512 has 16.
  if (HWY_REGISTERS >= 32 || matmul.row_count <= 2) multiply_columns<Quantised, 4>(matmul, column);
  multiply_columns<Quantised, 2>(matmul, column);
  if constexpr (lane_count == 16) multiply_columns<Quantised, 1>(matmul, column);
}

}  // namespace policyfit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
