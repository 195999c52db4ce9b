// Runtimes differ most in their index and shape operators, so this graph holds only floating-point
// tensors and selects a component by multiplying with a one-hot vector.
#include "model/gaussian_export.hpp"

namespace policyfit {
namespace {

using Value = OnnxGraph::Value;
using Sizes = OnnxGraph::Sizes;
using DoubleVector = std::vector<double>;

struct MixtureExporter {
  OnnxGraph& graph;
  const Value& outputs;
  MixtureLayout layout;

  Value add_index(std::int64_t number) const { return graph.add_constant(Sizes{number}); }
  Value add(const Value& a, const Value& b) const { return graph.add_node("Add", {a, b}); }
  Value multiply(const Value& a, const Value& b) const { return graph.add_node("Mul", {a, b}); }
  Value matmul(const Value& a, const Value& b) const { return graph.add_node("MatMul", {a, b}); }
  /// [batch, row_shape...]
  Value reshape(const Value& value, Sizes row_shape) const {
    row_shape.insert(row_shape.begin(), 0);
    return graph.add_node("Reshape", {value, graph.add_constant(row_shape)});
  }
  Value reduce_sum(const Value& value, std::int64_t axis) const {
    return graph.add_node("ReduceSum", {value, add_index(axis)}, {{"keepdims", 1}});
  }
  /// [1, 1, actions]
  Value add_action_row(const auto& values) const {
    return graph.add_constant(DoubleVector(values.begin(), values.end()),
                              {1, 1, layout.action_count});
  }
  Value slice_outputs(std::int64_t first, std::int64_t count) const {
    return graph.add_node("Slice",
                          {outputs, add_index(first), add_index(first + count), add_index(1)});
  }
  /// [batch, components, width], from the outputs that begin at `first`.
  Value slice_components(std::int64_t first, std::int64_t width) const {
    return reshape(slice_outputs(first, layout.component_count * width),
                   {layout.component_count, width});
  }
  /// [batch, 1, width]: Σₖ weightsₖ valuesₖ, for weights [batch, components].
  Value sum_weighted(const Value& weights, const Value& values) const {
    return reduce_sum(multiply(reshape(weights, {layout.component_count, 1}), values), 1);
  }

  /// [batch, components]: one-hot for the largest logit, by pairwise comparison. Ties go to the
  /// lowest index.
  Value encode_argmax(const Value& logits) const {
    const std::int64_t n = layout.component_count;
    const std::int64_t pairs = n * (n - 1) / 2;
    DoubleVector differences(n * pairs), signs(pairs * n), offsets(n);
    for (std::int64_t later = 0, pair = 0; later < n; ++later) {
      offsets[later] = static_cast<double>(1 - later);
      for (std::int64_t earlier = 0; earlier < later; ++earlier, ++pair) {
        differences[later * pairs + pair] = signs[pair * n + later] = 1;
        differences[earlier * pairs + pair] = signs[pair * n + earlier] = -1;
      }
    }
    const Value is_greater = graph.add_node(
        "Sign",
        {graph.add_node("Relu", {matmul(logits, graph.add_constant(differences, {n, pairs}))})});
    return graph.add_node("Relu", {add(matmul(is_greater, graph.add_constant(signs, {pairs, n})),
                                       graph.add_constant(offsets, {1, n}))});
  }

  /// [batch, components, A, A]: (I − C)⁻¹ = (I + C)(I + C²)(I + C⁴)…, which is finite because the
  /// couplings C are strictly lower triangular.
  Value invert_couplings() const {
    const std::int64_t n = layout.action_count;
    DoubleVector scatter(layout.pair_count() * n * n);
    DoubleVector identity(n * n);
    for (std::int64_t a = 0, pair = 0; a < n; ++a) {
      identity[a * n + a] = 1;
      for (std::int64_t b = 0; b < a; ++b) scatter[(pair++ * n + a) * n + b] = 1;
    }
    Value power = matmul(slice_components(layout.get_coupling_row(0, 1, 0), layout.pair_count()),
                         graph.add_constant(scatter, {layout.pair_count(), n * n}));
    power = reshape(power, {layout.component_count, n, n});
    const Value one = graph.add_constant(identity, {1, 1, n, n});
    Value inverse = add(power, one);
    for (std::int64_t exponent = 2; exponent < n; exponent *= 2) {
      power = matmul(power, power);
      inverse = matmul(inverse, add(power, one));
    }
    return inverse;
  }

  /// The mean and the variance of each squashed Gaussian, by the quadrature of exact/squash.hpp.
  /// All four are [batch, count, A].
  std::pair<Value, Value> compute_moments(const Value& means, const Value& sds, std::int64_t count,
                                          const Policy& policy) const {
    DoubleVector scores, weights;
    for (const auto& [score, weight] : get_normal_quadrature_nodes()) {
      scores.push_back(score);
      weights.push_back(weight);
    }
    const auto add_node_row = [&](const DoubleVector& values) {
      return graph.add_constant(values, {1, 1, std::ssize(values), 1});
    };
    const auto add_node_axis = [&](const Value& value) {
      return reshape(value, {count, 1, layout.action_count});
    };
    const Value actions = export_squash(
        graph, add(add_node_axis(means), multiply(add_node_axis(sds), add_node_row(scores))),
        policy, 4);
    const Value mean = reduce_sum(multiply(actions, add_node_row(weights)), 2);
    const Value distance = graph.add_node("Sub", {actions, mean});
    const Value variance =
        reduce_sum(multiply(multiply(distance, distance), add_node_row(weights)), 2);
    return {reshape(mean, {count, layout.action_count}),
            reshape(variance, {count, layout.action_count})};
  }

  /// The marginal sds [batch, components, A] and, if the actions are correlated, the covariances
  /// [batch, components, A · A], in the user's units.
  std::pair<Value, Value> compute_covariances(const Value& scale, const Policy& policy) const {
    const auto [count, n] =
        std::pair<std::int64_t, std::int64_t>(layout.component_count, layout.action_count);
    // An infinite sd would make a sum NaN even at a weight of 0.
    std::vector<float> ceiling = policy.sd_ceiling;
    ceiling.resize(n, 1e9F);
    Value sds = graph.add_node("Exp", {slice_components(layout.get_log_sd_row(0, 0), n)});
    sds =
        graph.add_node("Min", {add(sds, add_action_row(policy.sd_floor)), add_action_row(ceiling)});
    if (!layout.correlated) return {multiply(sds, scale), {}};
    const Value standard = multiply(invert_couplings(), reshape(sds, {count, 1, n}));
    const DoubleVector& scales = policy.actions.scale;
    const Value factor = multiply(standard, graph.add_constant(scales, {1, 1, n, 1}));
    // ONNX Runtime would fuse a Transpose into the following MatMul, which then rejects doubles.
    const Value transposed =
        multiply(graph.add_transpose(standard, 4), graph.add_constant(scales, {1, 1, 1, n}));
    const Value covariances = reshape(matmul(factor, transposed), {count, n * n});
    return {reshape(graph.add_node("Sqrt", {reduce_sum(multiply(factor, factor), 3)}), {count, n}),
            covariances};
  }
};

}  // namespace

void export_gaussians(OnnxGraph& graph, const Value& outputs, MixtureLayout layout,
                      const Policy& policy) {
  const HeadDefinition& head = policy.architecture.head;
  const bool bounded = !policy.architecture.bounds.empty();
  const MixtureExporter ops{graph, outputs, layout};
  const std::int64_t components = layout.component_count;
  const std::int64_t actions = layout.action_count;
  const Value scale = ops.add_action_row(policy.actions.scale);
  const Value offset = ops.add_action_row(policy.actions.offset);
  const auto add_output = [&](const Value& name, const Value& value, const Sizes& row_shape) {
    graph.add_output(name, ops.reshape(value, row_shape), row_shape);
  };
  const auto add_unsquashed = [&](const Value& name, const Value& value, const Sizes& row_shape) {
    add_output(bounded ? "unsquashed_" + name : name, value, row_shape);
  };

  // Each of these is [batch, components, any].
  const Value shifts =
      ops.multiply(ops.slice_components(layout.get_mean_row(0, 0), actions), scale);
  const Value means = ops.add(shifts, offset);
  const auto [sds, covariances] =
      head.is_stochastic
          ? ops.compute_covariances(scale, policy)
          : std::pair(ops.multiply(means, ops.add_action_row(DoubleVector(actions))), Value());

  // One component has no logit, and the softmax of any one column is 1.
  const Value logits =
      ops.slice_outputs(components > 1 ? layout.get_log_weight_row(0) : 0, components);
  const Value one_hot = components > 1 ? ops.encode_argmax(logits) : Value();
  const auto select_top = [&](const Value& values) {
    return components > 1 ? ops.sum_weighted(one_hot, values) : values;
  };
  if (!head.is_mixture) {
    const Value mean = select_top(means);
    const Value sd = select_top(sds);
    if (bounded) {
      const auto [average, variance] = ops.compute_moments(mean, sd, 1, policy);
      add_output("mean", average, {actions});
      add_output("sd", graph.add_node("Sqrt", {variance}), {actions});
      add_output("action", export_squash(graph, mean, policy, 3), {actions});
    }
    add_unsquashed("mean", mean, {actions});
    add_unsquashed("sd", sd, {actions});
    if (layout.correlated)
      add_unsquashed("covariance", select_top(covariances), {actions, actions});
    return;
  }

  // variance = Σ w (sd² + (mean − overall mean)²)
  const auto [centres, variances] = bounded ? ops.compute_moments(means, sds, components, policy)
                                            : std::pair(shifts, ops.multiply(sds, sds));
  const Value weights = graph.add_node("Softmax", {logits}, {{"axis", 1}});
  const Value centre = ops.sum_weighted(weights, centres);
  const Value distance = graph.add_node("Sub", {centres, centre});
  const Value variance =
      ops.sum_weighted(weights, ops.add(variances, ops.multiply(distance, distance)));
  add_output("mean", bounded ? centre : ops.add(centre, offset), {actions});
  add_output("sd", graph.add_node("Sqrt", {variance}), {actions});
  add_output("weights", weights, {components});
  add_unsquashed("component_means", means, {components, actions});
  add_unsquashed("component_sds", sds, {components, actions});
  if (layout.correlated)
    add_unsquashed("component_covariances", covariances, {components, actions, actions});
  add_output("action", export_squash(graph, select_top(means), policy, 3), {actions});
}

}  // namespace policyfit
