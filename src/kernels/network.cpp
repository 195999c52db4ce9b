// Hidden activations are stored row-major, so that all three products of a layer (forward, weight
// gradient, input gradient) vectorise over the features and no activation is transposed. The narrow
// output layer is stored transposed instead, so that its long dimension is vectorised.
#include "kernels/network.hpp"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "kernels/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/network.cpp"
#include <hwy/foreach_target.h>

#include "kernels/quantisation_inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace policyfit::kernels::HWY_NAMESPACE {
namespace {

/// Rows pass through all layers in chunks of this size, which stay in the L1 and L2 caches.
constexpr Index chunk_row_count = 64;

/// destination[c, r] = source[r, c], in 4 × 4 blocks where they fit.
void transpose_simd(const float* source, Index source_stride, Index row_count, Index column_count,
                    float* destination, Index destination_stride) {
  const hn::FixedTag<float, 4> quad;
  const Index block_rows = row_count / 4 * 4;
  const Index block_columns = column_count / 4 * 4;
  for (Index r = 0; r < block_rows; r += 4) {
    for (Index c = 0; c < block_columns; c += 4) {
      const auto load_row = [&](Index i) HWY_ATTR {
        return hn::LoadU(quad, source + (r + i) * source_stride + c);
      };
      const auto even_low = hn::InterleaveLower(quad, load_row(0), load_row(2));
      const auto odd_low = hn::InterleaveLower(quad, load_row(1), load_row(3));
      const auto even_high = hn::InterleaveUpper(quad, load_row(0), load_row(2));
      const auto odd_high = hn::InterleaveUpper(quad, load_row(1), load_row(3));
      float* block = destination + c * destination_stride + r;
      hn::StoreU(hn::InterleaveLower(quad, even_low, odd_low), quad, block);
      hn::StoreU(hn::InterleaveUpper(quad, even_low, odd_low), quad, block + destination_stride);
      hn::StoreU(hn::InterleaveLower(quad, even_high, odd_high), quad,
                 block + 2 * destination_stride);
      hn::StoreU(hn::InterleaveUpper(quad, even_high, odd_high), quad,
                 block + 3 * destination_stride);
    }
  }
  for (Index r = block_columns < column_count ? 0 : block_rows; r < row_count; ++r) {
    for (Index c = r < block_rows ? block_columns : 0; c < column_count; ++c) {
      destination[c * destination_stride + r] = source[r * source_stride + c];
    }
  }
}

Index compute_transposed_size(const LayerLayout& layer) {
  return layer.output_count * compute_padded_size(layer.input_count);
}

/// Writes a layer's weights as [outputs, padded inputs].
void transpose_weights(const LayerLayout& layer, const float* parameters, float* destination) {
  if (layer.input_count != compute_padded_size(layer.input_count))
    std::fill_n(destination, compute_transposed_size(layer), 0.0F);
  transpose_simd(parameters + layer.offset, layer.get_row_stride(), layer.input_count,
                 layer.output_count, destination, compute_padded_size(layer.input_count));
}

/// `RowCount` outputs of one unit: the dot products of `weights` with consecutive rows of `inputs`.
template <Index RowCount>
HWY_INLINE void compute_row_dot_products(const float* inputs, Index width, const float* weights,
                                         float bias, float* outputs) {
  Vector sums[RowCount];
#pragma GCC unroll 8
  for (Vector& sum : sums) sum = broadcast(0);
  for (Index i = 0; i < width; i += lane_count) {
#pragma GCC unroll 8
    for (Index r = 0; r < RowCount; ++r) {
      sums[r] = hn::MulAdd(load_vector(inputs + r * width + i), load_vector(weights + i), sums[r]);
    }
  }
#pragma GCC unroll 8
  for (Index r = 0; r < RowCount; ++r) outputs[r] = bias + hn::ReduceSum(float_tag, sums[r]);
}

/// sums = addend + the sum of `values` [rows, width] over its rows. `addend` may be null.
void sum_rows(const float* values, Index row_count, Index width, const float* addend, float* sums) {
  for (Index c = 0; c < width; c += lane_count) {
    Vector partial_sums[4] = {addend != nullptr ? load_vector(addend + c) : broadcast(0),
                              broadcast(0), broadcast(0), broadcast(0)};
    Index r = 0;
    for (; r + 4 <= row_count; r += 4) {
#pragma GCC unroll 4
      for (Index i = 0; i < 4; ++i) partial_sums[i] += load_vector(values + (r + i) * width + c);
    }
    for (; r < row_count; ++r) partial_sums[0] += load_vector(values + r * width + c);
    store_vector((partial_sums[0] + partial_sums[1]) + (partial_sums[2] + partial_sums[3]),
                 sums + c);
  }
}

/// The size in floats of a chunk's quantised rows in the widest layer.
Index compute_quantised_size(const NetworkShape& shape) {
  Index max_width = 0;
  for (const LayerLayout& layer : shape.layers)
    max_width = std::max(max_width, compute_padded_size(layer.input_count));
  return chunk_row_count / 2 * (max_width + quantised_padding);
}

std::optional<float> get_activation_bound(const NetworkShape& shape) {
  return shape.activation == Activation::tanh ? std::optional(1.0F) : std::nullopt;
}

/// The output layer's weights are never quantised, since its units differ widely in scale.
bool should_quantise_weights(const NetworkPass& pass, const LayerLayout& layer, Index depth,
                             Index width) {
  return pass.precision == Precision::mixed && &layer != &pass.shape.layers.back() &&
         should_quantise(pass.row_count, depth, width);
}

/// Applies a narrow output layer, given its transposed weights, to one chunk of padded `inputs`.
HWY_INLINE void compute_narrow_outputs(const NetworkPass& pass, const float* inputs,
                                       Index row_count, const float* transposed_weights,
                                       float* outputs) {
  const LayerLayout& output_layer = pass.shape.layers.back();
  const Index width = compute_padded_size(output_layer.input_count);
  for (Index unit = 0; unit < output_layer.output_count; ++unit) {
    const float* weights = transposed_weights + unit * width;
    const float bias = pass.parameters[output_layer.get_bias_index(unit)];
    float* output = outputs + unit * pass.row_count;
    Index r = 0;
    for (; r + 8 <= row_count; r += 8)
      compute_row_dot_products<8>(inputs + r * width, width, weights, bias, output + r);
    for (; r < row_count; ++r)
      compute_row_dot_products<1>(inputs + r * width, width, weights, bias, output + r);
  }
}

struct BackwardBuffers {
  float* output_layer_gradient;  ///< Of the weights, transposed.
  float* delta;
  float* next_delta;
  float* quantised_rows;
  float* quantised_delta;
};

/// Partitions the scratch buffer, and fills `transposed` with the transposed weights of `layers`,
/// those that propagate a gradient to their inputs, from last to first.
HWY_INLINE BackwardBuffers prepare_backward(const NetworkPass& pass,
                                            std::span<const LayerLayout> layers,
                                            std::vector<RightOperand>& transposed) {
  Index max_width = 0;
  Index weights_size = 0;
  for (const LayerLayout& layer : layers) {
    max_width = std::max(max_width, compute_padded_size(layer.input_count));
    weights_size += compute_transposed_size(layer);
  }
  const Index gradient_size = compute_transposed_size(pass.shape.layers.back());
  const Index delta_size = chunk_row_count * max_width;
  const Index quantised_size = compute_quantised_size(pass.shape);
  float* const buffer =
      get_scratch_buffer(gradient_size + weights_size + 2 * (delta_size + quantised_size));
  float* next = buffer + gradient_size;
  transposed.clear();
  for (const LayerLayout& layer : layers | std::views::reverse) {
    transpose_weights(layer, pass.parameters, next);
    const Index column_count = compute_padded_size(layer.input_count);
    transposed.push_back(should_quantise_weights(pass, layer, layer.output_count, column_count)
                             ? quantise_right_operand(next, layer.output_count, column_count, next)
                             : RightOperand{next});
    next += compute_transposed_size(layer);
  }
  return {.output_layer_gradient = buffer,
          .delta = next,
          .next_delta = next + delta_size,
          .quantised_rows = next + 2 * delta_size,
          .quantised_delta = next + 2 * delta_size + quantised_size};
}

/// Writes the gradient of the output layer's weights and biases in the parameters' layout.
HWY_INLINE void write_output_layer_gradient(const NetworkPass& pass,
                                            const float* transposed_gradient,
                                            const float* output_gradient, float* gradient) {
  const LayerLayout& output_layer = pass.shape.layers.back();
  std::fill(gradient + output_layer.offset, gradient + output_layer.get_end_offset(), 0.0F);
  transpose_simd(transposed_gradient, compute_padded_size(output_layer.input_count),
                 output_layer.output_count, output_layer.input_count,
                 gradient + output_layer.offset, output_layer.get_row_stride());
  for (Index unit = 0; unit < output_layer.output_count; ++unit) {
    Vector sum = broadcast(0);
    for (Index r = 0; r < pass.row_count; r += lane_count) {
      sum = hn::Add(sum, hn::LoadN(float_tag, output_gradient + unit * pass.row_count + r,
                                   pass.row_count - r));
    }
    gradient[output_layer.get_bias_index(unit)] = hn::ReduceSum(float_tag, sum);
  }
}

/// Writes one chunk's `input_gradient` = `delta` · `weights`, by way of `padded_rows`.
HWY_INLINE void write_input_gradient(const LayerLayout& layer, Index row_count, StridedMatrix delta,
                                     const RightOperand& weights, float* padded_rows,
                                     float* quantised_rows, float* input_gradient) {
  const Index width = compute_padded_size(layer.input_count);
  multiply_matrices({.row_count = row_count,
                     .depth = layer.output_count,
                     .width = width,
                     .left = delta,
                     .result = padded_rows},
                    weights, quantised_rows);
  for (Index r = 0; r < row_count; ++r)
    std::copy_n(padded_rows + r * width, layer.input_count, input_gradient + r * layer.input_count);
}

}  // namespace

void forward_simd(const NetworkPass& pass, float* outputs) {
  const NetworkShape& shape = pass.shape;
  const LayerLayout& output_layer = shape.layers.back();
  const Index width = compute_padded_size(output_layer.input_count);
  // A wide output layer uses the general matrix product, and only its result is transposed.
  const bool is_wide = output_layer.output_count >= 8;
  const Epilogue tanh = pass.precision == Precision::mixed ? Epilogue::fast_tanh : Epilogue::tanh;
  const Epilogue activation = shape.activation == Activation::tanh ? tanh : Epilogue::relu;
  const Index output_scratch_size = is_wide ? chunk_row_count * output_layer.get_row_stride()
                                            : compute_transposed_size(output_layer);
  const Index chunk_size = compute_activation_size(shape, chunk_row_count);
  float* output_scratch = get_scratch_buffer(
      output_scratch_size + chunk_size + compute_quantised_size(shape) + shape.parameter_count());
  if (!is_wide) transpose_weights(output_layer, pass.parameters, output_scratch);
  float* const quantised_rows = output_scratch + output_scratch_size + chunk_size;
  float* quantised_weights = quantised_rows + compute_quantised_size(shape);
  thread_local std::vector<RightOperand> layer_weights;
  layer_weights.clear();
  for (const LayerLayout& layer : shape.layers) {
    RightOperand& weights = layer_weights.emplace_back(pass.parameters + layer.offset);
    if (!should_quantise_weights(pass, layer, layer.input_count, layer.get_row_stride())) continue;
    weights = quantise_right_operand(weights.data, layer.input_count, layer.get_row_stride(),
                                     quantised_weights);
    quantised_weights += layer.input_count / 2 * (layer.get_row_stride() + quantised_padding);
  }

  for (Index first = 0; first < pass.row_count; first += chunk_row_count) {
    const Index row_count = std::min(chunk_row_count, pass.row_count - first);
    float* next = pass.activations != nullptr
                      ? pass.activations + compute_activation_size(shape, first)
                      : output_scratch + output_scratch_size;
    StridedMatrix input{pass.inputs + first * shape.input_count(), shape.input_count(), 1};
    for (const LayerLayout* layer = shape.layers.data(); layer != &output_layer; ++layer) {
      RightOperand weights = layer_weights[layer - shape.layers.data()];
      std::optional<float> bound = get_activation_bound(shape);
      if (weights.scale && layer == shape.layers.data()) {
        // An outlier among the inputs would leave too few quantisation levels for the others.
        constexpr float max_input_magnitude = 16;
        bound = find_max_magnitude(input.data, row_count * layer->input_count);
        if (*bound > max_input_magnitude) weights = {pass.parameters + layer->offset};
      }
      multiply_matrices({.row_count = row_count,
                         .depth = layer->input_count,
                         .width = layer->get_row_stride(),
                         .left = input,
                         .result = next,
                         .addend = pass.parameters + layer->get_bias_index(0),
                         .epilogue = activation},
                        weights, quantised_rows, bound);
      input = {next, layer->get_row_stride(), 1};
      next += row_count * layer->get_row_stride();
    }
    if (shape.layers.size() == 1) {  // The output layer needs padded rows.
      std::fill_n(next, row_count * width, 0.0F);
      for (Index r = 0; r < row_count; ++r) {
        std::copy_n(input.data + r * output_layer.input_count, output_layer.input_count,
                    next + r * width);
      }
      input.data = next;
    }
    if (is_wide) {
      multiply_matrices({.row_count = row_count,
                         .depth = output_layer.input_count,
                         .width = output_layer.get_row_stride(),
                         .left = {input.data, width, 1},
                         .result = output_scratch,
                         .addend = pass.parameters + output_layer.get_bias_index(0)},
                        layer_weights.back(), quantised_rows);
      transpose_simd(output_scratch, output_layer.get_row_stride(), row_count,
                     output_layer.output_count, outputs + first, pass.row_count);
    } else {
      compute_narrow_outputs(pass, input.data, row_count, output_scratch, outputs + first);
    }
  }
}

void backward_simd(const NetworkPass& pass, const float* output_gradient, float* gradient,
                   float* input_gradient) {
  const NetworkShape& shape = pass.shape;
  const LayerLayout* const first_layer = shape.layers.data();
  const LayerLayout& output_layer = shape.layers.back();
  const Index width = compute_padded_size(output_layer.input_count);

  thread_local std::vector<RightOperand> transposed;
  const BackwardBuffers buffers = prepare_backward(
      pass, std::span(shape.layers).subspan(input_gradient != nullptr ? 0 : 1), transposed);
  float* delta = buffers.delta;
  float* next_delta = buffers.next_delta;

  for (Index first = 0; first < pass.row_count; first += chunk_row_count) {
    const Index row_count = std::min(chunk_row_count, pass.row_count - first);
    // sum += left · right over this chunk's rows; the first chunk overwrites `sum`.
    const auto accumulate_product = [&](Index count, StridedMatrix left, const RightOperand& right,
                                        Index stride, float* sum,
                                        std::optional<float> bound = {}) HWY_ATTR {
      MatmulArguments matmul{.row_count = count, .depth = row_count, .width = stride, .left = left};
      matmul.result = sum;
      matmul.addend = first > 0 ? sum : nullptr;
      matmul.addend_stride = stride;
      multiply_matrices(matmul, right, buffers.quantised_rows, bound);
    };
    const float* activations =
        pass.activations + compute_activation_size(shape, first + row_count) - row_count * width;
    if (gradient != nullptr) {
      accumulate_product(output_layer.output_count, {output_gradient + first, pass.row_count, 1},
                         {activations}, width, buffers.output_layer_gradient);
    }

    StridedMatrix upstream_delta{output_gradient + first, 1, pass.row_count};
    auto weights = transposed.begin();
    for (const LayerLayout* next_layer = &output_layer; next_layer != first_layer;
         --next_layer, ++weights) {
      const LayerLayout& layer = next_layer[-1];
      multiply_matrices({.row_count = row_count,
                         .depth = next_layer->output_count,
                         .width = layer.get_row_stride(),
                         .left = upstream_delta,
                         .result = delta,
                         .epilogue = shape.activation == Activation::tanh ? Epilogue::tanh_backward
                                                                          : Epilogue::relu_backward,
                         .activations = activations},
                        *weights, buffers.quantised_rows);
      if (&layer != first_layer) activations -= row_count * compute_padded_size(layer.input_count);
      const StridedMatrix inputs =
          &layer == first_layer
              ? StridedMatrix{pass.inputs + first * layer.input_count, 1, layer.input_count}
              : StridedMatrix{activations, 1, compute_padded_size(layer.input_count)};
      if (gradient != nullptr) {
        const bool is_quantised =
            pass.precision == Precision::mixed &&
            should_quantise(layer.input_count, row_count, layer.get_row_stride());
        accumulate_product(layer.input_count, inputs,
                           is_quantised
                               ? quantise_right_operand(delta, row_count, layer.get_row_stride(),
                                                        buffers.quantised_delta)
                               : RightOperand{delta},
                           layer.get_row_stride(), gradient + layer.offset,
                           &layer == first_layer ? std::nullopt : get_activation_bound(shape));
        float* const biases = gradient + layer.get_bias_index(0);
        sum_rows(delta, row_count, layer.get_row_stride(), first > 0 ? biases : nullptr, biases);
      }
      upstream_delta = {delta, layer.get_row_stride(), 1};
      std::swap(delta, next_delta);
    }
    if (input_gradient == nullptr) continue;
    write_input_gradient(*first_layer, row_count, upstream_delta, *weights, delta,
                         buffers.quantised_rows, input_gradient + first * shape.input_count());
  }
  if (gradient == nullptr) return;
  write_output_layer_gradient(pass, buffers.output_layer_gradient, output_gradient, gradient);
}

}  // namespace policyfit::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace policyfit::kernels {

HWY_EXPORT(forward_simd);
HWY_EXPORT(backward_simd);
HWY_EXPORT(transpose_simd);

std::ptrdiff_t compute_activation_size(const NetworkShape& shape, std::ptrdiff_t row_count) {
  std::ptrdiff_t row_size = compute_padded_size(shape.layers.back().input_count);
  for (std::size_t i = 1; i + 1 < shape.layers.size(); ++i) {
    row_size += compute_padded_size(shape.layers[i].input_count);
  }
  return row_count * row_size;
}

bool is_mixed_precision_faster() {
#if HWY_ARCH_X86
  // From Zen 3 on, detected by VAES, integers have two pipes for products and two more for sums.
  // VNNI does both in one instruction, and Highway uses it only together with VAES.
  return __builtin_cpu_supports("vaes") &&
         (__builtin_cpu_is("amd") || __builtin_cpu_supports("avx512vnni"));
#else
  return false;
#endif
}

void transpose_matrix(const float* source, std::ptrdiff_t source_stride, std::ptrdiff_t row_count,
                      std::ptrdiff_t column_count, float* destination,
                      std::ptrdiff_t destination_stride) {
  HWY_DYNAMIC_DISPATCH(transpose_simd)(source, source_stride, row_count, column_count, destination,
                                       destination_stride);
}

void forward(const NetworkPass& pass, float* outputs) {
  HWY_DYNAMIC_DISPATCH(forward_simd)(pass, outputs);
}

void backward(const NetworkPass& pass, const float* output_gradient, float* gradient,
              float* input_gradient) {
  HWY_DYNAMIC_DISPATCH(backward_simd)(pass, output_gradient, gradient, input_gradient);
}

}  // namespace policyfit::kernels
#endif
