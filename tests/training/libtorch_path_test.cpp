// The path that a GPU takes, here on CPU doubles unless POLICYFIT_TEST_DEVICE names one.
#include <ATen/record_function.h>
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "model/predict.hpp"
#include "support/policies.hpp"
#include "support/tensors.hpp"
#include "targets/reward_target.hpp"
#include "training/multi_start.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Approx;

namespace {

/// The operators that would copy to or from a GPU, or synchronise with it. The rows are floats, so
/// any copy of them shows as a conversion.
thread_local std::vector<std::string> transfers;
/// Adam's CPU kernel reads its count of steps as a number; its GPU kernel reads it in place.
thread_local bool is_in_adam = false;

std::unique_ptr<at::ObserverContext> record_transfer(const at::RecordFunction& call) {
  const std::string name = call.name();
  is_in_adam = is_in_adam || name == "aten::_fused_adam_";
  if (is_in_adam) return nullptr;
  const auto is_float_tensor = [](const c10::IValue& value) {
    return value.isTensor() && value.toTensor().defined() && value.toTensor().dim() > 0 &&
           value.toTensor().scalar_type() == torch::kFloat;
  };
  if (name == "aten::item" || name == "aten::nonzero" || name == "aten::equal" ||
      std::ranges::any_of(call.inputs(), is_float_tensor))
    transfers.push_back(name);
  return nullptr;
}

void record_operator_end(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
  if (call.name() == std::string_view("aten::_fused_adam_")) is_in_adam = false;
}

std::vector<Architecture> list_architectures(ObjectiveDefinition::HeadRequirement trains) {
  using enum ObjectiveDefinition::HeadRequirement;
  if (trains == mean) return {{.head = heads::deterministic, .hidden = {16}}};
  if (trains == velocity) return {{.head = heads::flow, .hidden = {16}}};
  return {{.hidden = {16}},
          {.hidden = {16}, .bounds = {{-6, 6}}},
          {.head = heads::mixture, .components = 2, .hidden = {16}}};
}

Loss make_default_loss(const std::string& type) {
  return find_objective(type).make_loss(find_objective(type).get_defaults());
}

TrainerConfig make_trainer_config(const std::string& type, int steps) {
  return {.loss = make_default_loss(type),
          .steps = steps,
          .batch_size = 128,
          .learning_rate = 0.02,
          .tensor_options = get_unfused_tensor_options()};
}

std::vector<std::string> record_step_transfers(const TrainingSet& data, const Architecture& head,
                                               const Loss& loss) {
  RandomStream random(1);
  std::vector<TrainingState> fits(
      2, {&data, random, make_random_policy(data.standardisation, head, random)});
  const std::array<const Policy*, 2> policies = {&fits[0].policy, &fits[1].policy};
  const PolicyStack stack(policies, torch::kDouble);
  RowBatches batches(fits, stack, 32);
  Trainer trainer(stack, batches, {.loss = loss, .weight_decay = 0.3, .max_gradient_norm = 1});
  transfers.clear();
  const auto handle = at::addThreadLocalCallback(
      at::RecordFunctionCallback(record_transfer, record_operator_end).needsInputs(true));
  trainer.step(0.001);
  const bool first_step_copies = !std::exchange(transfers, {}).empty();
  trainer.step(0.001);
  at::removeCallback(handle);
  if (data.observations.size(1) > 0) REQUIRE(first_step_copies);
  return transfers;
}

TrainingSet make_linear_gaussian_set() {
  return sample_training_set(KnownMixture{{{"x", {-1, 1}}}, {{{1, 0, 0.4}, {1}, {0}}}});
}

}  // namespace

TEST_CASE("only the first step on the LibTorch path transfers data or synchronises") {
  for (const ObjectiveDefinition& definition : list_objectives()) {
    if (definition.needs_world) continue;
    for (const Architecture& head : list_architectures(definition.required_head)) {
      CAPTURE(definition.type, head.components, head.bounds.size());
      CHECK(record_step_transfers(make_linear_gaussian_set(), head,
                                  make_default_loss(definition.type))
                .empty());
    }
  }
  const Objective& e = find_objective("e-projection");
  CHECK(record_step_transfers(make_linear_gaussian_set(), {heads::mixture, 2},
                              e.make_gate_loss(e.get_defaults()))
            .empty());
  TrainingSet bandit = sample_training_set({{1, 0, 0.1}});
  bandit.target = std::make_shared<RewardTarget>(Reward{{{1, 0.5, 0.1}}, 0.4, {-1, 1}},
                                                 bandit.standardisation.actions);
  CHECK(record_step_transfers(bandit, {.bounds = {{-1, 1}}}, make_default_loss("alpha")).empty());
}

TEST_CASE("every head and objective learns a linear mean on the LibTorch path") {
  const TrainingSet data = make_linear_gaussian_set();
  for (const ObjectiveDefinition& definition : list_objectives()) {
    if (definition.needs_world) continue;
    for (const Architecture& head : list_architectures(definition.required_head)) {
      CAPTURE(definition.type, head.components, head.bounds.size());
      TrainingState fit{&data, RandomStream(3)};
      multi_start({&fit, 1}, {head, {StartOptions::Kind::centre}},
                  make_trainer_config(definition.type, 500));
      REQUIRE_FALSE(fit.has_diverged());
      Matrix observation(1, 1);
      observation(0, 0) = 0.6;
      const Gaussian q = compute_mixture_moments(
          predict_distribution(fit.policy, observation, 4096).compute_marginals(0)[0]);
      CHECK(q.mean == Approx(0.6).margin(0.05));
      if (head.head.is_stochastic) CHECK(q.sd == Approx(0.4).epsilon(0.1));
    }
  }
}

TEST_CASE("the LibTorch path draws each fit's rows by their weights, and stratified noise") {
  const RowSampling sampling = GENERATE(RowSampling::independent, RowSampling::stratified);
  const double tolerance = sampling == RowSampling::stratified ? 1e-4 : 0.01;
  const TrainingSet all = sample_training_set({{1, 0, 1}});
  const std::vector<double> weights = {0, 1, 0, 3, 4, 9};
  const std::array sets = {all.replace_sampler(RowSampler(4, {})),
                           all.replace_sampler(RowSampler::make_for_subset({0, 1, 3, 4}, weights))};
  std::array fits = {TrainingState{&sets[1], RandomStream(1)},
                     TrainingState{sets.data(), RandomStream(2)},
                     TrainingState{&sets[1], RandomStream(3)}};
  constexpr std::int64_t size = 40000;
  DeviceSampler sampler(fits, size, torch::kDouble);
  const Tensor rows = sampler.draw_rows(sampling);
  const Tensor weighted = at::tensor({0.0, 0.125, 0.0, 0.375, 0.5, 0.0});
  const std::array expected = {weighted, at::tensor({0.25, 0.25, 0.25, 0.25, 0.0, 0.0}), weighted};
  for (std::int64_t p = 0; p < 3; ++p) {
    const Tensor frequencies = rows[p].bincount({}, 6).to(torch::kDouble) / size;
    CHECK((frequencies - expected.at(p)).abs().max().item<double>() < tolerance);
    CHECK((frequencies == 0).equal(expected.at(p) == 0));
  }
  const Tensor noise = sampler.draw_normal(2);
  CHECK(noise.mean(3).abs().max().item<double>() < 1e-4);
  CHECK((noise.std(3) - 1).abs().max().item<double>() < 1e-3);
  CHECK((noise.select(2, 0) * noise.select(2, 1)).mean().abs().item<double>() < 0.012);
}
