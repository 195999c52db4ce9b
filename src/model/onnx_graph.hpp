#pragma once

#include <functional>
#include <variant>

#include "model/policy.hpp"

namespace policyfit {

/// An ONNX graph under construction.
class OnnxGraph {
 public:
  using Value = std::string;  ///< A tensor's name in the graph.
  using Sizes = std::vector<std::int64_t>;
  using TensorData = std::variant<std::vector<float>, std::vector<double>, Sizes>;
  using Attributes = std::vector<std::pair<std::string, std::int64_t>>;

  virtual ~OnnxGraph() = default;

  /// A vector unless `shape` is given. Doubles get the type of the model's inputs and outputs.
  virtual Value add_constant(const TensorData& data, const Sizes& shape = {}) = 0;
  virtual Value add_node(const std::string& operation, const std::vector<Value>& inputs,
                         const Attributes& attributes = {}) = 0;
  /// Swaps the last two axes.
  virtual Value add_transpose(const Value& value, int rank) = 0;
  /// Declares the model's input `name` [batch, row_shape...].
  virtual Value add_input(const Value& name, const Sizes& row_shape) = 0;
  /// Declares `value` [batch, row_shape...] as the model's output `name`.
  virtual void add_output(const Value& name, const Value& value, const Sizes& row_shape) = 0;
  /// [batch, O]: the standardised observations in float32; one column of zeros if O = 0.
  virtual Value get_observations() = 0;
};

/// Adds the nodes that give a network's outputs [batch, outputs] at the model's observations. A
/// flow also passes its `position` [batch, A] and scaled `time`; otherwise `position` is empty.
using OnnxNetwork = std::function<OnnxGraph::Value(const OnnxGraph::Value& position, double time)>;
using OnnxLayer = std::function<OnnxGraph::Value(const OnnxGraph::Value& x)>;

/// x ↦ x · weightᵀ + bias. The constants are stored once, however often a flow applies the layer.
OnnxLayer export_linear(OnnxGraph& graph, const Parameter& weight, const Parameter& bias);
/// The same for a `weight` that reads the policy's inputs; the observations' term is computed once.
OnnxNetwork export_input_layer(OnnxGraph& graph, const Parameter& weight, const Parameter& bias,
                               const Policy& policy);
/// Squashes `w`, whose last of `rank` axes is the actions. Returns `w` if there are no bounds.
OnnxGraph::Value export_squash(OnnxGraph& graph, const OnnxGraph::Value& w, const Policy& policy,
                               int rank);

}  // namespace policyfit
