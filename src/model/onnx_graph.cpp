#include "model/onnx_graph.hpp"

namespace policyfit {
namespace {

using Value = OnnxGraph::Value;

/// `count` columns of `weight` from `first`, as a constant; one column of zeros if `count` is 0.
Value add_columns(OnnxGraph& graph, const Parameter& weight, std::int64_t first,
                  std::int64_t count) {
  const std::int64_t width = std::max<std::int64_t>(count, 1);
  std::vector<float> values(weight.row_count() * width);
  for (std::int64_t row = 0; row < weight.row_count(); ++row)
    std::copy_n(weight.values.begin() + row * weight.column_count() + first, count,
                values.begin() + row * width);
  return graph.add_constant(values, {weight.row_count(), width});
}

Value add_gemm(OnnxGraph& graph, const Value& x, const Value& weight, const Value& bias) {
  return graph.add_node("Gemm", {x, weight, bias}, {{"transB", 1}});
}

}  // namespace

OnnxLayer export_linear(OnnxGraph& graph, const Parameter& weight, const Parameter& bias) {
  const Value b = graph.add_constant(bias.values);
  const Value w = graph.add_constant(weight.values, weight.shape);
  return [&graph, w, b](const Value& x) { return add_gemm(graph, x, w, b); };
}

OnnxNetwork export_input_layer(OnnxGraph& graph, const Parameter& weight, const Parameter& bias,
                               const Policy& policy) {
  const int observed = policy.observations.input_count();
  const Value b = graph.add_constant(bias.values);
  const Value w = add_columns(graph, weight, 0, observed);
  const Value x = add_gemm(graph, graph.get_observations(), w, b);
  if (policy.head_input_count() == 0) return [x](const Value&, double) { return Value(x); };
  const Value position_weight = add_columns(graph, weight, observed, policy.actions.size());
  return [=, &graph, &weight](const Value& position, double time) {
    std::vector<float> time_term(weight.row_count());
    for (std::int64_t row = 0; row < weight.row_count(); ++row)
      time_term[row] = static_cast<float>(time * weight.values[(row + 1) * weight.shape[1] - 1]);
    return graph.add_node(
        "Add", {x, add_gemm(graph, position, position_weight, graph.add_constant(time_term))});
  };
}

Value export_squash(OnnxGraph& graph, const Value& w, const Policy& policy, int rank) {
  if (policy.architecture.bounds.empty()) return w;
  const auto add_member = [&](double Squash::* member) {
    std::vector<double> values(policy.actions.size());
    for (std::size_t a = 0; a < values.size(); ++a)
      values[a] = policy.architecture.get_squash(a).value().*member;
    OnnxGraph::Sizes shape(rank, 1);
    shape.back() = policy.actions.size();
    return graph.add_constant(values, shape);
  };
  const Value middle = add_member(&Squash::centre);
  const Value half = add_member(&Squash::half_width);
  const Value u = graph.add_node("Div", {graph.add_node("Sub", {w, middle}), half});
  return graph.add_node("Add",
                        {graph.add_node("Mul", {graph.add_node("Tanh", {u}), half}), middle});
}

}  // namespace policyfit
