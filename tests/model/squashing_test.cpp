#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include "model/controller.hpp"
#include "model/gaussian_mixture.hpp"
#include "policy_files/saved_policy.hpp"
#include "support/policies.hpp"
#include "support/tensors.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Approx;

namespace {

Tensor make_scalar(double value) { return torch::full({1, 1, 1, 1}, value); }

Distribution make_bounded_gaussian(double mean, double sd) {
  return make_gaussian_mixture({make_scalar(mean), make_scalar(std::log(sd))})
      .apply_squash(at::tensor({1.0F, 2.0F}).view({1, 2, 1}));
}

}  // namespace

TEST_CASE("a squashed density integrates to 1, is 0 outside, and is finite on a bound") {
  const Distribution q = make_bounded_gaussian(1.5, 1);
  const Tensor grid = (torch::arange(4000) + 0.5) / 1000 - 1;
  CHECK(q.log_prob(grid.view({1, 1, 1, -1})).exp().sum().item<double>() / 1000 ==
        Approx(1).margin(1e-3));
  CHECK(q.log_prob(make_scalar(3.01)).item<double>() == -infinity);
  CHECK(q.log_prob(make_scalar(3)).item<double>() ==
        Approx(q.log_prob(make_scalar(2.98)).item<double>()).margin(1e-3));
}

TEST_CASE("a draw that a float rounds to the bound still has its exact density") {
  const Distribution q = make_bounded_gaussian(61, 1);
  const Tensor x = q.draw(make_scalar(0));
  REQUIRE(x.item<float>() == 3);
  // log N(0) − log(1 − tanh² 30)
  CHECK(q.log_prob(x).item<double>() == Approx(-0.9189385 + 60 - 2 * std::numbers::ln2));
}

TEST_CASE("a controller feeds back its history and executes its chunks in order") {
  // A linear policy whose chunk is (o + a@-1, 100 + o@-1, 0).
  Policy policy =
      make_zero_policy(make_identity_standardisation(3, 3), {.hidden = {}, .window = {1, 3, 2}});
  get_values(policy, "layers.0.weight")[0] = get_values(policy, "layers.0.weight")[2] =
      get_values(policy, "layers.0.weight")[4] = 1;
  get_values(policy, "layers.0.bias")[1] = 100;
  policy = parse_policy(serialise_policy(policy), "");
  Controller controller(std::make_shared<Actor>(policy), 2);
  std::vector<double> actions;
  for (const double observation : {1, 2, 3, 4}) {
    Matrix observations(1, 1);
    observations(0, 0) = observation;
    actions.push_back(controller.select_actions(observations, {{1}}, nullptr)(0, 0));
  }
  const std::vector<double> expected{1, 101, 104, 102};
  CHECK(actions == expected);
}
