// A backbone that is added as one class and one registration.
#include <catch2/matchers/catch_matchers_string.hpp>

#include "model/actor.hpp"
#include "model/predict.hpp"
#include "policy_files/onnx_export.hpp"
#include "policy_files/saved_policy.hpp"
#include "support/policies.hpp"
#include "support/runs.hpp"
#include "support/tensors.hpp"
#include "training/multi_start.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

/// outputs = amplitude · sin(frequency · inputs + phase) + offset
class SineBackbone final : public Backbone {
 public:
  SineBackbone(int input_count, int width, int output_count)
      : Backbone({{.name = "frequency", .shape = {width, input_count}, .reads_inputs = true},
                  {.name = "phase", .shape = {width}},
                  {.name = "amplitude", .shape = {output_count, width}, .writes_outputs = true},
                  {.name = "offset", .shape = {output_count}, .writes_outputs = true}}) {}

  void initialise_parameters(std::span<Parameter> parameters,
                             const InitialisationOptions& /*options*/,
                             RandomStream& random) const override {
    for (Parameter& parameter : parameters.first(2)) {
      for (float& value : parameter.values) value = static_cast<float>(random.draw_normal());
    }
  }
  Tensor forward(std::span<const Tensor> parameters, const Tensor& inputs) const override {
    return (inputs.bmm(parameters[0]) + parameters[1]).sin().bmm(parameters[2]) + parameters[3];
  }
  OnnxNetwork export_onnx(OnnxGraph& graph, const Policy& policy) const override {
    const std::vector<Parameter>& values = policy.parameters;
    return [&graph, first = export_input_layer(graph, values[0], values[1], policy),
            last = export_linear(graph, values[2], values[3])](const auto& position, double time) {
      return last(graph.add_node("Sin", {first(position, time)}));
    };
  }
};

std::shared_ptr<const Backbone> make_sine_backbone(const Architecture& architecture,
                                                   int input_count, int output_count) {
  return std::make_shared<SineBackbone>(input_count, architecture.hidden.at(0), output_count);
}

Architecture make_sine_architecture(const HeadDefinition& head) {
  static std::once_flag once;
  std::call_once(once, register_backbone, "sine", make_sine_backbone);
  return {.head = head, .hidden = {12}, .backbone = "sine"};
}

}  // namespace

TEST_CASE("a registered backbone trains, saves, loads, predicts and exports") {
  const TrainingSet data =
      sample_training_set(KnownMixture{{{"x", {-1, 1}}}, {{{1, 0, 0.4}, {1}, {0}}}});
  for (const auto& [head, type] :
       {std::pair(heads::gaussian, "m-projection"), std::pair(heads::flow, "flow-matching")}) {
    CAPTURE(type);
    const Objective& objective = find_objective(type);
    TrainingState fit{&data, RandomStream(3)};
    multi_start({&fit, 1}, {.architecture = make_sine_architecture(head)},
                {.loss = objective.make_loss(objective.get_defaults()),
                 .steps = 800,
                 .batch_size = 256,
                 .learning_rate = 0.02});
    const Policy policy = parse_policy(serialise_policy(fit.policy), "policy");
    REQUIRE(policy == fit.policy);
    CHECK(make_policy_metadata(policy).at("backbone") == "sine");

    Matrix observations(1, 1);
    observations(0, 0) = 0.6;
    const Gaussian q = compute_mixture_moments(
        predict_distribution(policy, observations, 4096).compute_marginals(0)[0]);
    CHECK(q.mean == make_approx_within(0.05, 0.6));
    CHECK(q.sd == make_approx_within(0.05, 0.4));
    CHECK(Actor(policy).select_actions(observations)(0, 0) == make_approx_within(0.05, 0.6));

    const TemporaryDirectory scratch;
    export_onnx(policy, scratch.path() / "policy.onnx", Precision::float32);
    CHECK_THAT(read_file(scratch.path() / "policy.onnx"), ContainsSubstring("Sin_"));
  }
}

TEST_CASE("policy operations have the same effect on every backbone") {
  RandomStream random(1);
  for (const Architecture& architecture :
       {Architecture(), Architecture{.hidden = {}}, make_sine_architecture(heads::gaussian)}) {
    CAPTURE(architecture.backbone, architecture.hidden);
    const auto compute_outputs = [](const Policy& policy, const Tensor& inputs) {
      return PolicyStack(policy).forward(inputs.unsqueeze(0))[0].t();
    };
    const Policy original =
        make_random_policy(make_identity_standardisation(2, 2), architecture, random);
    const Tensor x = make_normal_tensor(random, {7, 3});
    const Tensor map = make_normal_tensor(random, {2, 3});
    const Tensor expected = compute_outputs(original, x.mm(map.t()));

    Policy policy = original;
    compose_inputs(policy, make_identity_standardisation(3, 2).observations, map);
    CHECK(compute_max_relative_error(compute_outputs(policy, x), expected) < 1e-5);

    Policy copy = make_zero_policy(make_identity_standardisation(3, 1), architecture);
    copy_hidden_parameters(policy, copy);
    copy_output_parameters(policy, copy, [](const Tensor& rows) { return rows.slice(0, 1, 3); });
    CHECK(compute_max_relative_error(compute_outputs(copy, x), expected.slice(1, 1, 3)) < 1e-5);

    const Tensor v = make_normal_tensor(random, {3, 4});
    transform_outputs(policy, {.centre = v[0], .gain = v[1], .shift = v[2]});
    CHECK(compute_max_relative_error(compute_outputs(policy, x),
                                     v[0] + v[1] * (expected - v[0]) + v[2]) < 1e-5);

    policy = original;
    reindex_inputs(policy, make_identity_standardisation(3, 2).observations, {2, 0});
    CHECK(compute_max_relative_error(
              compute_outputs(policy, x),
              compute_outputs(original, x.index_select(1, at::tensor({2, 0})))) < 1e-5);
  }
}

TEST_CASE("only a backbone other than the MLP is recorded, and it must be registered to load") {
  Policy policy = make_zero_policy(make_identity_standardisation(1, 1), {});
  CHECK_FALSE(make_policy_metadata(policy).contains("backbone"));
  policy.architecture.backbone = "unknown";
  CHECK_THROWS_WITH(parse_policy(serialise_policy(policy), "policy"),
                    ContainsSubstring("backbone \"unknown\" is not registered"));
  CHECK_THROWS_AS(register_backbone(mlp_backbone, make_sine_backbone), std::invalid_argument);
}
