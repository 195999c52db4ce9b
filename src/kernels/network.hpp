#pragma once

#include <cstddef>

#include "kernels/network_shape.hpp"

namespace policyfit::kernels {

/// In `mixed` precision, large matrix products quantise their operands to 16-bit integers. An
/// element's error is then at most 1/8,000 of its matrix's maximum magnitude in a layer of 64
/// units, and 1/1,000 in one of 1,024.
enum class Precision { single, mixed };

/// The arguments of one network's forward or backward pass over a batch of rows.
struct NetworkPass {
  const NetworkShape& shape;
  const float* parameters;
  const float* inputs;  ///< [rows, inputs]
  std::ptrdiff_t row_count;
  /// `compute_activation_size` floats saved for the backward pass; null for inference.
  float* activations = nullptr;
  Precision precision = Precision::single;
};

bool is_mixed_precision_faster();

std::ptrdiff_t compute_activation_size(const NetworkShape& shape, std::ptrdiff_t row_count);

/// Writes `outputs` [outputs, rows].
void forward(const NetworkPass& pass, float* outputs);

/// From `output_gradient` [outputs, rows], writes `gradient`, which is laid out as the parameters,
/// and `input_gradient` [rows, inputs]. Either may be null.
void backward(const NetworkPass& pass, const float* output_gradient, float* gradient,
              float* input_gradient = nullptr);

/// destination[c, r] = source[r, c]. The strides are in floats per row.
void transpose_matrix(const float* source, std::ptrdiff_t source_stride, std::ptrdiff_t row_count,
                      std::ptrdiff_t column_count, float* destination,
                      std::ptrdiff_t destination_stride);

}  // namespace policyfit::kernels
