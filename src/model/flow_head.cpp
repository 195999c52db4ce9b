// A conditional flow (Lipman et al., 2023). The network maps the observations, a position x and a
// time t to a velocity. A sample integrates it from x ~ N(0, I) at t = 0 to t = 1 in `flow_steps`
// steps. The deterministic action starts at x = 0.
#include "kernels/network.hpp"
#include "model/fused.hpp"
#include "model/head.hpp"

namespace policyfit {
namespace {

/// The network receives (t − ½) · √12, which has the unit variance of its other inputs.
constexpr double time_scale = 2 * std::numbers::sqrt3;

/// The weights of the current and the previous velocity: Euler's method in the first step, then
/// two-step Adams–Bashforth, which is of second order with one evaluation per step.
std::array<double, 2> get_step_weights(int step, int step_count) {
  return step == 0 ? std::array{1.0 / step_count, 0.0}
                   : std::array{1.5 / step_count, -0.5 / step_count};
}

/// [P, B, O + A + 1] from `observations` [P, O, B or 1], `x` [P, 1, A, B] and `time` [P, 1, 1, B].
Tensor concatenate_inputs(const Tensor& observations, const Tensor& x, const Tensor& time) {
  const std::int64_t rows = x.size(3);
  const auto needs_cat = [&](const Tensor& input) {
    return !is_fusable(input) || input.requires_grad() || !input.is_contiguous() ||
           input.size(0) != x.size(0) || (input.numel() > 0 && input.size(-1) != rows);
  };
  if (needs_cat(observations) || needs_cat(x) || needs_cat(time) ||
      time.numel() != x.size(0) * rows) {
    return torch::cat({observations.expand({-1, -1, rows}), x.squeeze(1),
                       ((time - 0.5) * time_scale).squeeze(1)},
                      1)
        .transpose(1, 2);
  }
  const std::int64_t width = observations.size(1) + x.size(2) + 1;
  Tensor inputs = allocate_floats({x.size(0), rows, width});
  for (std::int64_t p = 0; p < x.size(0); ++p) {
    float* data = get_slice(inputs, p);
    kernels::transpose_matrix(get_slice(observations, p), rows, observations.size(1), rows, data,
                              width);
    kernels::transpose_matrix(get_slice(x, p), rows, x.size(2), rows, data + observations.size(1),
                              width);
    const float* times = get_slice(time, p);
    for (std::int64_t row = 0; row < rows; ++row)
      data[(row + 1) * width - 1] = (times[row] - 0.5F) * static_cast<float>(time_scale);
  }
  return inputs;
}

/// Its parameters are the observations, [P, O, B].
class FlowFamily final : public DistributionFamily {
 public:
  FlowFamily(Network network, int action_count, int step_count)
      : network_(std::move(network)), action_count_(action_count), step_count_(step_count) {}

  std::int64_t component_count() const override { return 1; }
  std::int64_t action_count() const override { return action_count_; }

  Tensor velocity(const Tensor& observations, const Tensor& x, const Tensor& time) const override {
    TORCH_CHECK(x.dim() == 4 && x.size(1) == 1 && x.size(2) == action_count_ && time.dim() == 4,
                "velocity: expected x [policies, 1, ", action_count_,
                ", batch] and time [policies, 1, 1, batch], got ", x.sizes(), " and ",
                time.sizes());
    return network_(concatenate_inputs(observations, x, time)).unsqueeze(1);
  }

  Tensor draw(const Tensor& observations, const Tensor& noise) const override {
    Tensor x = noise;
    Tensor previous;
    for (int step = 0; step < step_count_; ++step) {
      const Tensor time =
          x.new_full({x.size(0), 1, 1, x.size(-1)}, static_cast<double>(step) / step_count_);
      const Tensor current = velocity(observations, x, time);
      const auto [weight, previous_weight] = get_step_weights(step, step_count_);
      x = x.add(current, weight);
      if (step > 0) x = x.add(previous, previous_weight);
      previous = current;
    }
    return x;
  }

  Tensor get_deterministic_action(const Tensor& observations) const override {
    return draw(observations, observations.new_zeros(
                                  {observations.size(0), 1, action_count_, observations.size(2)}));
  }

 private:
  Network network_;
  int action_count_;
  int step_count_;
};

class FlowHead final : public Head {
 public:
  FlowHead(int action_count, int step_count)
      : action_count_(action_count), step_count_(step_count) {}

  int output_count() const override { return action_count_; }

  Distribution make_distribution(const Network& network, const Tensor& observations,
                                 const Tensor& /*sd_limits*/) const override {
    return {std::make_shared<FlowFamily>(network, action_count_, step_count_),
            transpose_matrices(observations)};
  }

  Tensor encode_start(const Distribution& /*start*/, const Tensor& /*sd_limits*/) const override {
    return torch::zeros(action_count_);
  }

  void export_onnx(OnnxGraph& graph, const OnnxNetwork& network,
                   const Policy& policy) const override {
    const auto add_row = [&](const std::vector<double>& values) {
      return graph.add_constant(values, {1, action_count_});
    };
    OnnxGraph::Value x = graph.add_input("noise", {action_count_});
    const auto add_velocity = [&](const OnnxGraph::Value& velocity, double weight) {
      x = graph.add_node(
          "Add",
          {x, graph.add_node("Mul", {velocity, add_row(std::vector(action_count_, weight))})});
    };
    OnnxGraph::Value previous;
    for (int step = 0; step < step_count_; ++step) {
      const double time = (static_cast<double>(step) / step_count_ - 0.5) * time_scale;
      const OnnxGraph::Value current = network(x, time);
      const auto [weight, previous_weight] = get_step_weights(step, step_count_);
      add_velocity(current, weight);
      if (step > 0) add_velocity(previous, previous_weight);
      previous = current;
    }
    x = graph.add_node("Add", {graph.add_node("Mul", {x, add_row(policy.actions.scale)}),
                               add_row(policy.actions.offset)});
    graph.add_output("action", export_squash(graph, x, policy, 2), {action_count_});
  }

 private:
  int action_count_;
  int step_count_;
};

}  // namespace

std::shared_ptr<const Head> make_flow_head(const Architecture& architecture, int action_count) {
  return std::make_shared<FlowHead>(action_count, architecture.flow_steps);
}

}  // namespace policyfit
