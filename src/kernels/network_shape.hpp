#pragma once

#include <cstddef>
#include <vector>

namespace policyfit {

enum class Activation { tanh, relu };

/// Rows of weights and activations are padded with zeros to a multiple of the widest vector.
constexpr std::ptrdiff_t compute_padded_size(std::ptrdiff_t float_count) {
  return (float_count + 15) / 16 * 16;
}

/// One layer's layout in a flat parameter buffer: a row of weights per input, then a row of biases.
/// Layer output = input · weights + biases.
struct LayerLayout {
  std::ptrdiff_t input_count;
  std::ptrdiff_t output_count;
  std::ptrdiff_t offset;

  std::ptrdiff_t get_row_stride() const { return compute_padded_size(output_count); }
  std::ptrdiff_t get_weight_index(std::ptrdiff_t input, std::ptrdiff_t output) const {
    return offset + input * get_row_stride() + output;
  }
  std::ptrdiff_t get_bias_index(std::ptrdiff_t output) const {
    return get_weight_index(input_count, output);
  }
  std::ptrdiff_t get_end_offset() const { return get_weight_index(input_count + 1, 0); }
};

/// A multilayer perceptron: activated hidden layers, then a linear one. It may have no inputs.
struct NetworkShape {
  std::vector<LayerLayout> layers;
  Activation activation;

  NetworkShape(int input_size, std::vector<int> widths, int output_size,
               Activation hidden_activation)
      : activation(hidden_activation) {
    widths.push_back(output_size);
    for (const int width : widths) {
      layers.push_back(layers.empty() ? LayerLayout{input_size, width, 0}
                                      : LayerLayout{output_count(), width, parameter_count()});
    }
  }

  std::ptrdiff_t input_count() const { return layers.front().input_count; }
  std::ptrdiff_t output_count() const { return layers.back().output_count; }
  /// The length of the flat buffer, padding included.
  std::ptrdiff_t parameter_count() const { return layers.back().get_end_offset(); }
};

}  // namespace policyfit
