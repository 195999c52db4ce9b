#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "objectives/objective.hpp"
#include "simulation/driver.hpp"
#include "support/casting_batch_source.hpp"
#include "support/policies.hpp"
#include "support/tensors.hpp"
#include "training/loss_evaluation.hpp"
#include "training/row_batches.hpp"
#include "training/standardisation.hpp"
#include "training/trainer.hpp"
#include "training/vehicle_dynamics.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Approx;

namespace {

std::vector<World> make_worlds() {
  const World road{.obstacles = {{9, 0, 1.8}}, .disturbance = {0.05, 1}};
  Track square{{{0, 0}, {30, 0}, {30, 30}, {-30, 30}, {-30, 0}}, 12, true, 1, 8};
  return {road,
          {.vehicle = PointMover{1.6}, .obstacles = road.obstacles},
          {.track = square, .max_steps = 200},
          {.track = square, .max_steps = 200, .observe = {"curvature", "offset", "heading_error"}}};
}

/// The driver's rows in a world, with a random mixture as their target.
struct DriverData {
  Demonstrations rows;
  TrainingSet set;

  DriverData(const World& world, RandomStream& random)
      : rows(run_driver(world, {.episodes = 30, .noise = has_heading(world.vehicle) ? 3 : 0.1},
                        random)
                 .trajectories) {
    Standardisation standardisation = fit_standardisation(rows, {});
    set_angles(standardisation.observations, rows, get_periods(world, rows.observation_names));
    standardisation.sd_ceiling.clear();
    const Policy density =
        make_random_policy(standardisation, {heads::mixture, 2, {5}}, random, 0.5);
    set = make_training_set(rows, standardisation, &density);
    set.paths = std::make_shared<PathSpace>(make_vehicle_dynamics(world, rows), rows.states,
                                            standardisation);
  }
};

/// The loss on rows and noise that are the same at every call.
Tensor compute_path_loss(const TrainingSet& set, const PolicyStack& policy) {
  ObjectiveOptions options = find_objective("path-e-projection").get_defaults();
  options.values["gradient"] = "total";
  TrainingState fit{&set, RandomStream(1), make_zero_policy(set.standardisation, {})};
  CastingBatchSource batch({&fit, 1}, policy, 24);
  return find_objective(options.type).make_loss(options)(policy(batch.observations()), batch);
}

/// Five states, of which the first four are observed and three are moved by the actions.
struct ToyDynamics final : Dynamics {
  Tensor step(const Tensor& states, const Tensor& actions, Contexts /*contexts*/) const override {
    return 0.9 * states + 0.2 * torch::constant_pad_nd(actions.to(torch::kDouble), {0, 0, 0, 2});
  }
  Tensor compute_observations(const Tensor& states, torch::TensorOptions options,
                              Contexts /*contexts*/) const override {
    return states.slice(2, 0, 4).to(options).contiguous();
  }
  Tensor is_within_data(const Tensor& states) const override {
    return states.select(2, 4).abs() < 3;
  }
};

}  // namespace

TEST_CASE("gradients through rollouts match finite differences, and floats match doubles") {
  const std::size_t world = GENERATE(range<std::size_t>(0, 4));
  const int components = GENERATE(1, 3);
  CAPTURE(world, components);
  RandomStream random(world);
  const TrainingSet set = DriverData(make_worlds()[world], random).set;
  const Policy start = make_random_policy(set.standardisation,
                                          {.head = heads::mixture,
                                           .components = components,
                                           .hidden = {6},
                                           .covariance = Covariance::full},
                                          random, 0.5);
  const auto compute_gradient = [&](const PolicyStack& policy) {
    policy.parameters().requires_grad_();
    compute_path_loss(set, policy).sum().backward();
    return policy.parameters().grad();
  };
  const PolicyStack policy(start, torch::kDouble);
  const Tensor gradient = compute_gradient(policy);
  CHECK(compute_max_relative_error(compute_gradient(PolicyStack(start)), gradient) < 1e-3);

  const Tensor values = policy.parameters().detach();
  const auto compute_perturbed_loss = [&](const Tensor& step) {
    const torch::NoGradGuard no_graph;
    values.add_(step);
    const auto loss = compute_path_loss(set, policy).item<double>();
    values.sub_(step);
    return loss;
  };
  for (int trial = 0; trial < 5; ++trial) {
    const Tensor direction = make_normal_tensor(random, values.sizes()).to(torch::kDouble);
    CHECK((gradient * direction).sum().item<double>() ==
          Approx((compute_perturbed_loss(1e-7 * direction) -
                  compute_perturbed_loss(-1e-7 * direction)) /
                 2e-7)
              .epsilon(1e-5));
  }
}

TEST_CASE("a training step reproduces the rollout's next state and observations") {
  World world = make_worlds()[GENERATE(range<std::size_t>(0, 4))];
  world.disturbance = {};
  RandomStream random(5);
  const auto [rows, set] = DriverData(world, random);
  const std::int64_t count = std::ranges::count(rows.episodes, 0) - 1;
  REQUIRE(count > 5);
  const Tensor states = at::tensor(rows.states.values).view({-1, state::column_count}).t();
  const Dynamics& dynamics = *set.paths->dynamics;
  const std::array contexts = {Dynamics::PolicyContext{&set.standardisation, &random}};
  const Tensor next =
      dynamics.step(states.slice(1, 0, count).reshape({1, 1, -1, count}),
                    set.actions.slice(0, 0, count).t().reshape({1, 1, -1, count}), contexts);
  CHECK(compute_max_relative_error(next[0][0].slice(0, 0, 2),
                                   states.slice(0, 0, 2).slice(1, 1, count + 1)) < 1e-6);
  CHECK(compute_max_relative_error(
            dynamics.compute_observations(next, torch::kFloat, contexts)[0][0].t(),
            set.observations.slice(0, 1, count + 1)) < 1e-4);
}

TEST_CASE("the path objective trains on the plain path") {
  const int components = GENERATE(1, 3);
  RandomStream random(2);
  const TrainingSet set = DriverData(make_worlds()[0], random).set;
  TrainingState fit{
      &set, RandomStream(1),
      make_random_policy(set.standardisation, {heads::mixture, components, {16}}, random)};
  const Objective& objective = find_objective("path-e-projection");
  const Loss loss = objective.make_loss(objective.get_defaults());
  const double before = evaluate_loss(fit, loss);
  train_policies({&fit, 1}, {loss, 150, 64, 0.01, true, torch::kDouble});
  CHECK(evaluate_loss(fit, loss) < before - 0.1);
  CHECK(evaluate_loss(fit, loss, torch::kDouble) == Approx(evaluate_loss(fit, loss)).epsilon(0.02));
}

TEST_CASE("the path objective trains through dynamics of any state and action size") {
  const int components = GENERATE(1, 2);
  RandomStream random(3);
  const Standardisation standardisation = make_identity_standardisation(4, 3);
  Demonstrations rows{
      .observations = Matrix(500, 4), .actions = Matrix(500, 3), .states = Matrix(500, 5)};
  for (double& value : rows.states.values) value = random.draw_normal();
  for (std::size_t row = 0; row < rows.row_count(); ++row)
    std::ranges::copy(rows.states.row(row).first(4), rows.observations.row(row).begin());
  const Policy density = make_random_policy(standardisation, {heads::mixture, 2, {5}}, random, 0.5);
  TrainingSet set = make_training_set(rows, standardisation, &density);
  set.paths =
      std::make_shared<PathSpace>(std::make_shared<ToyDynamics>(), rows.states, standardisation);

  TrainingState fit{
      &set, RandomStream(1),
      make_random_policy(standardisation, {heads::mixture, components, {16}}, random)};
  const Objective& objective = find_objective("path-e-projection");
  const Loss loss = objective.make_loss(objective.get_defaults());
  const double before = evaluate_loss(fit, loss);
  train_policies({&fit, 1}, {loss, 150, 64, 0.01});
  CHECK(evaluate_loss(fit, loss) < before - 0.1);
}
