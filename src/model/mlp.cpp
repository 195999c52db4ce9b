// The multilayer perceptron: activated hidden layers, then a linear output layer.
#include <fmt/format.h>

#include "model/backbone.hpp"

namespace policyfit {
namespace {

/// Each layer's weight [outputs, inputs] and bias, as in torch.nn.Linear.
std::vector<Parameter> declare_layers(const NetworkShape& shape, const HeadDefinition& head) {
  std::vector<Parameter> parameters;
  for (std::size_t index = 0; index < shape.layers.size(); ++index) {
    const LayerLayout& layer = shape.layers[index];
    const bool is_last = index + 1 == shape.layers.size();
    // A separate name keeps a reader that expects one Gaussian from misreading a gated policy.
    const std::string name = is_last && head.has_gate ? "experts" : fmt::format("layers.{}", index);
    parameters.push_back({.name = name + ".weight",
                          .shape = {layer.output_count, layer.input_count},
                          .reads_inputs = index == 0,
                          .writes_outputs = is_last});
    parameters.push_back(
        {.name = name + ".bias", .shape = {layer.output_count}, .writes_outputs = is_last});
  }
  return parameters;
}

/// Centres each unit's activation near a random row, with a slope between 1 and the sharpness, or
/// of the sharpness if that is below 1.
void initialise_input_layer(Parameter& weights, Parameter& biases,
                            const InitialisationOptions& options, RandomStream& random) {
  const auto& [observations, is_varying, sharpness] = options;
  const auto [observed, inputs] = std::pair(observations.size(1), weights.column_count());
  const auto fan_in = is_varying.sum().item<double>() + static_cast<double>(inputs - observed);
  for (std::int64_t unit = 0; unit < weights.row_count(); ++unit) {
    const double slope = std::min(sharpness, std::pow(sharpness, std::sqrt(random.draw_uniform())));
    const auto row = static_cast<std::int64_t>(random.draw_index(observations.size(0)));
    const float* centre = observations.const_data_ptr<float>() + row * observed;
    double bias = random.draw_uniform(-0.5, 0.5);
    for (std::int64_t input = 0; input < inputs; ++input) {
      // A constant observation gets no gradient, so its weights stay 0 and it has no effect.
      if (input < observed && !is_varying.const_data_ptr<bool>()[input]) continue;
      // A flow's position and time need a smaller slope than map coordinates may.
      const double gain = input < observed ? slope : std::min(slope, 2.0);
      const double weight = gain * random.draw_normal() / std::sqrt(fan_in);
      weights.values[unit * inputs + input] = static_cast<float>(weight);
      bias -= weight * (input < observed ? centre[input] : random.draw_normal());
    }
    biases.values[unit] = static_cast<float>(bias);
  }
}

/// Reuses a buffer of an earlier step that no live graph holds, since it is still in cache.
Tensor acquire_activation_buffer(std::int64_t policy_count, std::int64_t size) {
  constexpr std::size_t max_buffers = 16;
  thread_local std::vector<Tensor> buffers;
  const auto is_free = [](const Tensor& buffer) { return buffer.use_count() == 1; };
  for (const Tensor& buffer : buffers) {
    if (is_free(buffer) && buffer.size(0) == policy_count && buffer.size(1) == size) return buffer;
  }
  std::erase_if(buffers, is_free);
  if (buffers.size() == max_buffers) buffers.pop_back();
  return buffers.emplace_back(allocate_floats({policy_count, size}));
}

class Mlp final : public Backbone {
 public:
  Mlp(const NetworkShape& shape, const HeadDefinition& head)
      : Backbone(declare_layers(shape, head)), shape_(std::make_shared<NetworkShape>(shape)) {}

  void initialise_parameters(std::span<Parameter> parameters, const InitialisationOptions& options,
                             RandomStream& random) const override {
    if (parameters.size() > 2)
      initialise_input_layer(parameters[0], parameters[1], options, random);
    for (std::size_t i = 2; i + 2 < parameters.size(); i += 2) {
      // Half of LeCun's sd starts closer to a linear map.
      for (float& weight : parameters[i].values)
        weight = static_cast<float>(0.5 * random.draw_normal() /
                                    std::sqrt(parameters[i].column_count()));
    }
  }

  Tensor forward(std::span<const Tensor> parameters, const Tensor& inputs) const override {
    // One policy on the CPU uses addmm, whose backward pass is twice as fast as baddbmm's.
    const bool is_single = inputs.size(0) == 1 && inputs.is_cpu();
    Tensor x = is_single ? inputs.squeeze(0) : inputs;
    for (std::size_t i = 0; i < parameters.size(); i += 2) {
      if (i > 0) x = shape_->activation == Activation::tanh ? x.tanh_() : x.relu_();
      x = is_single ? torch::addmm(parameters[i + 1].squeeze(0), x, parameters[i].squeeze(0))
                    : torch::baddbmm(parameters[i + 1], x, parameters[i]);
    }
    return is_single ? x.unsqueeze(0) : x;
  }

  /// On CPU floats the whole network is one autograd operator.
  Tensor forward_flat(const Tensor& flat, const Tensor& inputs,
                      kernels::Precision precision) const override {
    if (!is_fusable(flat) || !is_fusable(inputs))
      return Backbone::forward_flat(flat, inputs, precision);
    const Tensor x = inputs.contiguous();
    const std::int64_t rows = x.size(1);
    const Tensor activations =
        flat.requires_grad() || x.requires_grad()
            ? acquire_activation_buffer(flat.size(0),
                                        kernels::compute_activation_size(*shape_, rows))
            : Tensor();
    const auto make_pass = [shape = shape_, flat, x, rows, activations, precision](std::int64_t p) {
      return kernels::NetworkPass{.shape = *shape,
                                  .parameters = get_slice(flat, p),
                                  .inputs = get_slice(x, p),
                                  .row_count = rows,
                                  .activations = get_slice(activations, p),
                                  .precision = precision};
    };
    const Tensor outputs = allocate_floats({flat.size(0), shape_->output_count(), rows});
    for (std::int64_t p = 0; p < flat.size(0); ++p)
      kernels::forward(make_pass(p), get_slice(outputs, p));
    return attach_backward(outputs, flat, x, [flat, make_pass, x](const Tensor& gradient) {
      const std::array results = {flat.requires_grad() ? allocate_floats(flat.sizes()) : Tensor(),
                                  make_zero_gradient(x)};
      // The last policy's activations are the most likely to be in cache.
      for (std::int64_t p = flat.size(0) - 1; p >= 0; --p)
        kernels::backward(make_pass(p), get_slice(gradient, p), get_slice(results[0], p),
                          get_slice(results[1], p));
      return results;
    });
  }

  OnnxNetwork export_onnx(OnnxGraph& graph, const Policy& policy) const override {
    const std::vector<Parameter>& values = policy.parameters;
    const OnnxNetwork input_layer = export_input_layer(graph, values[0], values[1], policy);
    std::vector<OnnxLayer> layers;
    for (std::size_t i = 2; i < values.size(); i += 2)
      layers.push_back(export_linear(graph, values[i], values[i + 1]));
    const char* activation = shape_->activation == Activation::tanh ? "Tanh" : "Relu";
    return [=, &graph](const OnnxGraph::Value& position, double time) {
      OnnxGraph::Value x = input_layer(position, time);
      for (const OnnxLayer& layer : layers) x = layer(graph.add_node(activation, {x}));
      return x;
    };
  }

 private:
  std::shared_ptr<const NetworkShape> shape_;  ///< Shared with autograd graphs.
};

}  // namespace

std::shared_ptr<const Backbone> make_mlp(const Architecture& architecture, int input_count,
                                         int output_count) {
  return std::make_shared<Mlp>(
      NetworkShape(input_count, architecture.hidden, output_count, architecture.activation),
      architecture.head);
}

}  // namespace policyfit
