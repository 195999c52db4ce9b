// Evaluates the vehicle model on dual numbers, row by row. That gives each row's Jacobian, and the
// backward pass multiplies by its transpose.
#include "training/vehicle_dynamics.hpp"

#include "model/fused.hpp"
#include "simulation/vehicle_model.hpp"

namespace policyfit {
namespace {

constexpr std::size_t pose_size = 3;
constexpr std::size_t max_vehicle_inputs = 8;

/// Element access to a contiguous tensor of CPU doubles [P, K, columns, B].
class RowView {
 public:
  explicit RowView(const Tensor& values)
      : tensor(values.tensor_data().to(torch::kCPU, torch::kDouble).contiguous()),
        data_(tensor.data_ptr<double>()),
        sample_count_(tensor.size(1)),
        column_count_(tensor.size(2)),
        batch_size_(tensor.size(3)) {}
  /// Zeros with the P, K and B of `like`.
  RowView(const Tensor& like, std::size_t column_count)
      : RowView(torch::zeros(
            {like.size(0), like.size(1), static_cast<std::int64_t>(column_count), like.size(3)},
            torch::kDouble)) {}

  /// Broadcasts over `k` if K is 1.
  double& operator()(std::int64_t p, std::int64_t k, std::size_t column, std::int64_t b) const {
    const std::int64_t sample = p * sample_count_ + (sample_count_ > 1 ? k : 0);
    return data_[(sample * column_count_ + static_cast<std::int64_t>(column)) * batch_size_ + b];
  }
  template <typename Visitor>
  void for_each(Visitor visitor) const {
    for (std::int64_t p = 0; p < tensor.size(0); ++p) {
      for (std::int64_t k = 0; k < sample_count_; ++k) {
        for (std::int64_t b = 0; b < batch_size_; ++b) visitor(p, k, b);
      }
    }
  }
  /// The pose as inputs 0 to 2 of dual numbers.
  template <typename Number>
  BasicPose<Number> get_pose(std::int64_t p, std::int64_t k, std::int64_t b) const {
    const auto get_input = [&](std::size_t i) { return Number((*this)(p, k, i, b), i); };
    return {{get_input(state::x), get_input(state::y)}, get_input(state::heading)};
  }

  Tensor tensor;

 private:
  double* data_;
  std::int64_t sample_count_, column_count_, batch_size_;
};

/// Adds `values` to autograd's graph. `jacobian` [P, K, outputs · inputs, B] has their derivatives
/// with respect to the pose in `states`, and then to `actions` if that is defined.
Tensor attach_jacobian(const Tensor& values, std::size_t outputs, const RowView& jacobian,
                       const Tensor& states, const Tensor& actions) {
  return attach_backward(values, states, actions, [=](const Tensor& gradient) {
    const RowView upstream(gradient);
    const std::size_t inputs = jacobian.tensor.size(2) / outputs;
    const RowView state_grad(states, state::column_count);
    const RowView action_grad(gradient, inputs - pose_size);
    const std::int64_t batch_size = gradient.size(3);
    for (std::int64_t p = 0; p < gradient.size(0); ++p) {
      for (std::int64_t k = 0; k < gradient.size(1); ++k) {
        for (std::size_t i = 0; i < outputs * inputs; ++i) {
          const std::size_t input = i % inputs;
          double* sum = input < pose_size ? &state_grad(p, k, input, 0)
                                          : &action_grad(p, k, input - pose_size, 0);
          const double* factor = &upstream(p, k, i / inputs, 0);
          const double* slope = &jacobian(p, k, i, 0);
          for (std::int64_t b = 0; b < batch_size; ++b) sum[b] += factor[b] * slope[b];
        }
      }
    }
    return std::array{states.requires_grad() ? state_grad.tensor : Tensor(),
                      actions.defined() ? action_grad.tensor.to(actions.options()) : Tensor()};
  });
}

class VehicleDynamics final : public Dynamics {
 public:
  VehicleDynamics(const World& world, const Demonstrations& rows)
      : model_(world, rows.observation_names),
        action_indices_(get_action_indices(world, rows.action_names)) {}

  Tensor step(const Tensor& states, const Tensor& actions, Contexts contexts) const override {
    using Number = Dual<pose_size + max_vehicle_actions>;
    const std::int64_t batch_size = actions.size(3);
    std::vector<DisturbanceSample> disturbances;  // [P, B], shared by the K actions; or empty.
    for (std::int64_t i = 0; i < actions.size(0) * batch_size; ++i) {
      const auto sample = model_.sample_disturbance(*contexts[i / batch_size].random);
      if (!sample) break;
      disturbances.push_back(*sample);
    }
    const RowView current(states);
    const RowView standard(actions);
    const std::size_t inputs = pose_size + actions.size(2);
    const RowView next(actions, state::column_count);
    const RowView jacobian(actions, pose_size * inputs);
    next.for_each([&](std::int64_t p, std::int64_t k, std::int64_t b) __attribute__((flatten)) {
      const Scaling& scaling = contexts[p].standardisation->actions;
      std::array<Number, max_vehicle_actions> action;
      for (std::size_t a = 0; a < action_indices_.size(); ++a) {
        action[action_indices_[a]] =
            Number(standard(p, k, a, b), pose_size + a) * scaling.scale[a] + scaling.offset[a];
      }
      const auto start = current.get_pose<Number>(p, k, b);
      const BasicMotion<Number> motion = model_.compute_motion<Number>(start, action);
      const BasicPose<Number> end = apply_motion(start, motion);
      const auto [shift, turn] =
          disturbances.empty() ? DisturbanceSample() : disturbances[p * batch_size + b];
      const std::array pose = {&end.position.x, &end.position.y, &end.heading};
      const std::array noise = {shift.x, shift.y, turn};
#pragma GCC unroll 3
      for (std::size_t i = 0; i < pose_size; ++i) {
        next(p, k, i, b) = pose[i]->value + noise[i];
        for (std::size_t j = 0; j < inputs; ++j)
          jacobian(p, k, i * inputs + j, b) = pose[i]->derivatives[j];
      }
      const double distance = motion.distance.value;
      next(p, k, state::remaining_distance, b) =
          current(p, k, state::remaining_distance, b) - distance;
      if (!model_.observes_track()) return;
      const Vector2 position{next(p, k, state::x, b), next(p, k, state::y, b)};
      const Interval range = model_.get_search_range(current(p, k, state::along, b), distance);
      next(p, k, state::along, b) = model_.line->locate_position(position, range).along;
    });
    return attach_jacobian(next.tensor, pose_size, jacobian, states, actions);
  }

  Tensor compute_observations(const Tensor& states, torch::TensorOptions options,
                              Contexts contexts) const override {
    using Number = Dual<pose_size>;
    const std::size_t outputs = contexts[0].standardisation->observations.input_count();
    const RowView current(states);
    const RowView result(states, outputs);
    const RowView jacobian(states, outputs * pose_size);
    std::array<Number, max_vehicle_inputs> observation, inputs;
    result.for_each([&](std::int64_t p, std::int64_t k, std::int64_t b) __attribute__((flatten)) {
      model_.write_observation<Number>(current.get_pose<Number>(p, k, b),
                                       current(p, k, state::along, b), observation);
      contexts[p].standardisation->observations.encode_row(observation.data(), inputs.data());
      for (std::size_t i = 0; i < outputs; ++i) {
        result(p, k, i, b) = inputs[i].value;
        for (std::size_t j = 0; j < pose_size; ++j)
          jacobian(p, k, i * pose_size + j, b) = inputs[i].derivatives[j];
      }
    });
    return attach_jacobian(result.tensor.to(options), outputs, jacobian, states, {});
  }

  Tensor is_within_data(const Tensor& states) const override {
    return states.tensor_data().select(2, state::remaining_distance) > 0;
  }

 private:
  VehicleModel model_;
  std::vector<std::size_t> action_indices_;  ///< Of each policy action among the vehicle's.
};

}  // namespace

std::shared_ptr<const Dynamics> make_vehicle_dynamics(const World& world,
                                                      const Demonstrations& rows) {
  return std::make_shared<VehicleDynamics>(world, rows);
}

}  // namespace policyfit
