#include "policy_files/onnx_export.hpp"

// LibTorch's own copy of ONNX has another namespace and other descriptor names, so both can link.
#include <onnx/onnx_pb.h>

#include "core/errors.hpp"
#include "model/backbone.hpp"
#include "model/head.hpp"
#include "policy_files/saved_policy.hpp"

namespace policyfit {
namespace {

constexpr int opset = 17;
constexpr int ir_version = 8;  ///< The one released with this opset.

using Value = OnnxGraph::Value;
using Sizes = OnnxGraph::Sizes;
using Type = onnx::TensorProto;

class GraphBuilder final : public OnnxGraph {
 public:
  GraphBuilder(onnx::GraphProto& proto, const Scaling& observations, Precision precision)
      : proto_(proto), scaling_(observations), is_float64_(precision == Precision::float64) {}

  /// Casts between the type of the model's inputs and outputs and the network's float32.
  Value cast_to_float(const Value& value) {
    return is_float64_ ? add_node("Cast", {value}, {{"to", Type::FLOAT}}) : value;
  }
  Value cast_to_io(const Value& value) {
    return is_float64_ ? add_node("Cast", {value}, {{"to", Type::DOUBLE}}) : value;
  }

  Value add_constant(const TensorData& numbers, const Sizes& shape = {}) override {
    const auto* doubles = std::get_if<std::vector<double>>(&numbers);
    if (doubles != nullptr && !is_float64_)
      return add_constant(std::vector<float>(doubles->begin(), doubles->end()), shape);
    onnx::TensorProto& tensor = *proto_.add_initializer();
    tensor.set_name("constant_" + std::to_string(proto_.initializer_size()));
    tensor.set_data_type(std::array{Type::FLOAT, Type::DOUBLE, Type::INT64}[numbers.index()]);
    tensor.mutable_dims()->Assign(shape.begin(), shape.end());
    const auto store_values = [&](const auto& values) {
      if (shape.empty()) tensor.add_dims(std::ssize(values));
      tensor.set_raw_data(std::string(reinterpret_cast<const char*>(values.data()),
                                      std::span(values).size_bytes()));
    };
    std::visit(store_values, numbers);
    return tensor.name();
  }

  Value add_node(const std::string& operation, const std::vector<Value>& inputs,
                 const Attributes& attributes = {}) override {
    onnx::NodeProto& node = *proto_.add_node();
    node.set_op_type(operation);
    for (const Value& input : inputs) node.add_input(input);
    node.add_output(operation + "_" + std::to_string(proto_.node_size()));
    for (const auto& [name, value] : attributes) {
      onnx::AttributeProto& attribute = *node.add_attribute();
      attribute.set_name(name);
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(value);
    }
    return node.output(0);
  }

  Value add_transpose(const Value& value, int rank) override {
    Value result = add_node("Transpose", {value});
    onnx::AttributeProto& order = *proto_.mutable_node()->rbegin()->add_attribute();
    order.set_name("perm");
    order.set_type(onnx::AttributeProto::INTS);
    for (int axis = 0; axis < rank; ++axis)
      order.add_ints(axis < rank - 2 ? axis : 2 * rank - 3 - axis);
    return result;
  }

  Value add_input(const Value& name, const Sizes& row_shape) override {
    declare_tensor(*proto_.add_input(), name, row_shape);
    return name;
  }

  void add_output(const Value& name, const Value& value, const Sizes& row_shape) override {
    add_node("Identity", {value});
    proto_.mutable_node()->rbegin()->set_output(0, name);
    declare_tensor(*proto_.add_output(), name, row_shape);
  }

  Value get_observations() override;

 private:
  /// Declares the shape [batch, row_shape...]; a size of 0 is a dynamic axis.
  void declare_tensor(onnx::ValueInfoProto& info, const Value& name, const Sizes& row_shape) const {
    info.set_name(name);
    auto& tensor = *info.mutable_type()->mutable_tensor_type();
    tensor.set_elem_type(is_float64_ ? Type::DOUBLE : Type::FLOAT);
    tensor.mutable_shape()->add_dim()->set_dim_param("batch");
    for (const std::int64_t size : row_shape) {
      auto& axis = *tensor.mutable_shape()->add_dim();
      size > 0 ? axis.set_dim_value(size) : axis.set_dim_param("any");
    }
  }

  onnx::GraphProto& proto_;
  const Scaling& scaling_;
  bool is_float64_;
  Value observations_;
};

/// Replaces each circular column of `standard` by its sine, and appends the cosines. The columns
/// are mapped by MatMul, which every runtime supports.
Value encode_angles(GraphBuilder& graph, const Value& standard, const Value& centred,
                    const Scaling& scaling) {
  const std::int64_t size = scaling.size();
  const std::int64_t inputs = scaling.input_count();
  std::vector<double> to_radians(size);
  std::vector<float> identity(size * inputs), sines = identity, cosines = identity;
  for (std::int64_t i = 0; i < size; ++i) identity[i * inputs + i] = 1;
  for (std::int64_t cosine_index = size; const int i : scaling.circular) {
    to_radians[i] = 2 * std::numbers::pi / scaling.period[i];
    identity[i * inputs + i] = 0;
    sines[i * inputs + i] = cosines[i * inputs + cosine_index++] = std::numbers::sqrt2_v<float>;
  }
  const Value radians = graph.cast_to_float(
      graph.add_node("Mul", {centred, graph.add_constant(to_radians, {1, size})}));
  const auto map_columns = [&](const Value& values, const std::vector<float>& matrix) {
    return graph.add_node("MatMul", {values, graph.add_constant(matrix, {size, inputs})});
  };
  const Value encoded =
      graph.add_node("Add", {map_columns(graph.add_node("Sin", {radians}), sines),
                             map_columns(graph.add_node("Cos", {radians}), cosines)});
  return graph.add_node("Add", {map_columns(standard, identity), encoded});
}

/// The network's inputs [batch, inputs]. Without observations they are one column of zeros.
Value encode_observations(GraphBuilder& graph, const Scaling& scaling) {
  Value x = graph.add_input("observations", {scaling.size()});
  if (scaling.size() == 0) {
    const Value zeros = graph.add_node(
        "Mul", {graph.cast_to_float(x), graph.add_constant(std::vector{0.0F}, {1, 1})});
    return graph.add_node("ReduceSum", {zeros, graph.add_constant(Sizes{1})}, {{"keepdims", 1}});
  }
  const auto add_row = [&](const std::vector<double>& values) {
    return graph.add_constant(values, {1, scaling.size()});
  };
  x = graph.add_node("Sub", {x, add_row(scaling.offset)});
  if (std::ranges::any_of(scaling.period, [](double period) { return period > 0; })) {
    std::vector<double> frequency = scaling.period;
    for (double& value : frequency) value = value > 0 ? 1 / value : 0;
    const Value turns = graph.add_node("Round", {graph.add_node("Mul", {x, add_row(frequency)})});
    x = graph.add_node("Sub", {x, graph.add_node("Mul", {turns, add_row(scaling.period)})});
  }
  const Value centred = x;
  std::vector<double> upper = scaling.limit;
  upper.resize(scaling.size(), Scaling::max_limit);
  std::vector<double> lower = upper;
  for (double& limit : lower) limit = -limit;
  x = graph.add_node("Max", {graph.add_node("Div", {x, add_row(scaling.scale)}), add_row(lower)});
  x = graph.cast_to_float(graph.add_node("Min", {x, add_row(upper)}));
  return scaling.circular.empty() ? x : encode_angles(graph, x, centred, scaling);
}

Value GraphBuilder::get_observations() {
  if (observations_.empty()) observations_ = encode_observations(*this, scaling_);
  return observations_;
}

/// Requires float32's rounding error, 2⁻²⁴ · |offset|, to be at most 10⁻⁴ · scale, and scale² to be
/// representable in float32.
void check_float32_precision(const Scaling& columns, std::string_view role) {
  for (int i = 0; i < columns.size(); ++i) {
    const double scale = columns.scale[i];
    if (std::abs(columns.offset[i]) * 0x1p-24 <= 1e-4 * scale && scale > 1e-18 && scale < 1e18)
      continue;
    throw InputError(
        "{} {:?}: float32 has too little precision for scale {:.3g} at offset {:.6g}; export with "
        "--float64, which fewer runtimes load, or subtract the offset before training",
        role, columns.names[i], scale, columns.offset[i]);
  }
}

}  // namespace

void export_onnx(const Policy& policy, const Path& path, Precision precision) {
  if (!path.has_filename() || is_directory(path) || path.extension() == ".safetensors")
    throw InputError("'{}' is a directory or a policy; use a path like policy.onnx", path.string());
  if (precision == Precision::float32) {
    check_float32_precision(policy.observations, "observation");
    check_float32_precision(policy.actions, "action");
  }
  onnx::ModelProto model;
  model.set_ir_version(ir_version);
  model.add_opset_import()->set_version(opset);
  model.set_producer_name("policyfit");
  for (const auto& [key, value] : make_policy_metadata(policy)) {
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  model.mutable_graph()->set_name("policy");
  GraphBuilder graph(*model.mutable_graph(), policy.observations, precision);
  const OnnxNetwork backbone = make_backbone(policy)->export_onnx(graph, policy);
  const auto apply_backbone = [&](const Value& position, double time) {
    return graph.cast_to_io(
        backbone(position.empty() ? position : graph.cast_to_float(position), time));
  };
  make_head(policy)->export_onnx(graph, apply_backbone, policy);
  write_file(path, model.SerializeAsString());
}

}  // namespace policyfit
