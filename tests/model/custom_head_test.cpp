// A head that is added as one class and one registration.
#include <catch2/matchers/catch_matchers_string.hpp>

#include "model/actor.hpp"
#include "model/gaussian_mixture.hpp"
#include "model/predict.hpp"
#include "policy_files/onnx_export.hpp"
#include "policy_files/saved_policy.hpp"
#include "support/runs.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

/// A Gaussian with a standardised sd of 1, whose outputs are only the means.
class UnitSdHead final : public Head {
 public:
  explicit UnitSdHead(int action_count) : action_count_(action_count) {}

  int output_count() const override { return action_count_; }
  Distribution make_distribution(const Network& network, const Tensor& observations,
                                 const Tensor& /*sd_limits*/) const override {
    const Tensor means = network(observations).unsqueeze(1);
    return make_gaussian_mixture({.means = means, .log_sds = torch::zeros_like(means)});
  }
  Tensor encode_start(const Distribution& start, const Tensor& /*sd_limits*/) const override {
    return start.means();
  }
  void export_onnx(OnnxGraph& graph, const OnnxNetwork& network,
                   const Policy& policy) const override {
    const auto scaled =
        graph.add_node("Mul", {network({}, 0), graph.add_constant(policy.actions.scale)});
    graph.add_output("unit_sd_mean",
                     graph.add_node("Add", {scaled, graph.add_constant(policy.actions.offset)}),
                     {action_count_});
  }

 private:
  int action_count_;
};

std::shared_ptr<const Head> make_unit_sd_head(const Architecture& /*architecture*/,
                                              int action_count) {
  return std::make_shared<UnitSdHead>(action_count);
}

}  // namespace

TEST_CASE(
    "a registered head is selectable in a config, trains, saves, loads, predicts and exports") {
  register_head({.name = "unit-sd"}, make_unit_sd_head);
  CHECK_THROWS_AS(register_head({.name = "unit-sd"}, make_unit_sd_head), std::invalid_argument);

  const TemporaryDirectory scratch;
  const Path scenario = scratch.create_file("scenario.yaml", R"(
demonstrations:
  count: 2000
  observations: {x: {uniform: [-1, 1]}}
  mixture: [{weight: 1, mean: 3, sd: 0.2, mean_slope: {x: 2}}]
seeds: 1
compare: [m-projection, e-projection]
)");
  for (const ConfigResult& result :
       run_with_output_directory(scratch.path() / "out", scenario, {"policy.head=unit-sd"})) {
    CAPTURE(result.name);
    CHECK(result.head == "unit-sd");
    const Policy policy = load_policy(scratch.path() / "out" / result.name / "seed-0.safetensors");
    CHECK(policy.architecture.head == find_head("unit-sd"));

    Matrix observations(1, 1);
    observations(0, 0) = 0.5;
    const Gaussian q =
        compute_mixture_moments(predict_distribution(policy, observations).compute_marginals(0)[0]);
    CHECK(q.mean == make_approx_within(0.15, 4));
    CHECK(q.sd == Catch::Approx(policy.actions.scale[0]));
    CHECK(Actor(policy).select_actions(observations)(0, 0) == Catch::Approx(q.mean));

    export_onnx(policy, scratch.path() / "policy.onnx", Precision::float32);
    CHECK_THAT(read_file(scratch.path() / "policy.onnx"), ContainsSubstring("unit_sd_mean"));
  }
  CHECK_THROWS_WITH(run_test_scenario("obstacle", {"compare=mse", "policy.head=unit-sd"}),
                    ContainsSubstring("cannot train a unit-sd head"));
  CHECK_THROWS_WITH(run_test_scenario("obstacle", {"policy.head=gated"}),
                    ContainsSubstring("unit-sd"));
}
