// The fused operators, on floats, against the plain LibTorch path, on doubles.
#include <numbers>

#include <catch2/catch_approx.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <torch/csrc/autograd/autograd.h>

#include "model/fused.hpp"
#include "model/gaussian_mixture.hpp"
#include "model/policy_stack.hpp"
#include "support/instruction_sets.hpp"
#include "support/policies.hpp"
#include "support/tensors.hpp"
#include "training/adam.hpp"

using namespace policyfit;
using namespace policyfit::testing;

TEST_CASE("fused operators match the plain path in values and gradients on random shapes") {
  testing::for_each_instruction_set([] {
    RandomStream random(3);
    const auto draw_size = [&](int max_size) {
      return 1 + static_cast<int>(random.draw_index(max_size));
    };
    for (int trial = 0; trial < 30; ++trial) {
      std::vector<int> hidden(trial % 4);
      for (int& width : hidden) width = draw_size(trial % 5 == 0 ? 260 : 70);
      const MixtureLayout layout{draw_size(4), draw_size(3)};
      const int inputs = trial % 6 == 1 ? 0 : draw_size(trial % 7 == 0 ? 360 : 9);
      const Architecture architecture{heads::mixture, static_cast<int>(layout.component_count),
                                      hidden, trial % 3 == 0 ? Activation::relu : Activation::tanh,
                                      trial % 2 == 0 ? Covariance::full : Covariance::diagonal};
      const int policy_count = draw_size(3);
      const int batch = draw_size(200);
      CAPTURE(trial, inputs, hidden, layout.component_count, layout.action_count, batch);

      std::vector<Policy> policies(policy_count);
      std::vector<const Policy*> pointers;
      for (Policy& policy : policies) {
        policy = make_random_policy(
            make_identity_standardisation(inputs, static_cast<int>(layout.action_count)),
            architecture, random);
        for (float& floor : policy.sd_floor)
          floor = static_cast<float>(std::max(0.0, random.draw_normal() / 4));
        if (trial % 5 == 2) policy.sd_ceiling.assign(layout.action_count, 1.5F);
        pointers.push_back(&policy);
      }
      const Tensor observations =
          make_normal_tensor(random, {policy_count, inputs > 0 ? batch : 1, inputs});
      const Tensor noise = make_normal_tensor(
          random, {policy_count, layout.component_count, layout.action_count, batch});
      const Tensor actions =
          make_normal_tensor(random, {policy_count, 2, layout.action_count, batch});
      const auto compute_results = [&](torch::Dtype type) {
        const PolicyStack networks(pointers, type);
        networks.parameters().requires_grad_();
        const Tensor typed_observations =
            observations.to(type, false, true).requires_grad_(inputs > 0);
        const Distribution q = trial % 4 < 2
                                   ? networks(typed_observations).attach_natural_gradient()
                                   : networks(typed_observations);
        const Tensor x = q.draw(noise.to(type));
        const Tensor log_q = q.log_prob(actions.to(type));
        const Tensor loss = q.expectation(q.log_prob(x) + x.sum(2).sin()) + log_q.mean({1, 2});
        loss.backward(torch::arange(1, policy_count + 1, type));
        return std::vector{q.parameters(),
                           x,
                           log_q,
                           loss,
                           networks.parameters().grad(),
                           inputs > 0 ? typed_observations.grad() : x};
      };
      const std::vector<Tensor> fused = compute_results(torch::kFloat);
      const std::vector<Tensor> plain = compute_results(torch::kDouble);
      for (std::size_t i = 0; i < fused.size(); ++i) {
        CAPTURE(i);
        CHECK(compute_max_relative_error(fused[i], plain[i]) < 2e-5);
      }
    }
  });
}

TEST_CASE("two live graphs have separate activation buffers") {
  RandomStream random(4);
  const PolicyStack networks(
      make_random_policy(make_identity_standardisation(3, 1), {.hidden = {20}}, random));
  networks.parameters().requires_grad_();
  const Tensor observations = make_normal_tensor(random, {1, 30, 3});
  networks(observations).parameters().sum().backward();
  const Tensor single_gradient = networks.parameters().grad().clone();
  const Distribution first = networks(observations);
  const Distribution second = networks(-observations);
  first.parameters().sum().backward();
  CHECK(networks.parameters().grad().equal(2 * single_gradient));
}

TEST_CASE("an operand of the wrong shape throws, and the message names the shape") {
  const Distribution q(make_gaussian_family({1, 1}), torch::zeros({2, 2, 5}));
  CHECK_THROWS_AS(q.log_prob(torch::zeros({2, 1, 1, 6})), c10::Error);
  CHECK_THROWS_AS(q.draw(torch::zeros({1, 1, 1, 5})), c10::Error);
  CHECK_THROWS_WITH(q.expectation(torch::zeros({2, 5})),
                    Catch::Matchers::ContainsSubstring("[2, 5]"));
}

TEST_CASE("fused and plain Adam agree, and the first step has the magnitude of the learning rate") {
  RandomStream random(5);
  const Tensor fused = torch::zeros({3, 48});
  const Tensor plain = fused.to(torch::kDouble);
  Adam fused_adam(fused);
  Adam plain_adam(plain);
  for (int step = 0; step < 50; ++step) {
    const Tensor gradient = make_normal_tensor(random, {3, 48});
    fused_adam.step(gradient, 0.01);
    plain_adam.step(gradient.to(torch::kDouble), 0.01);
    if (step == 0) CHECK(compute_max_relative_error(fused, -0.01 * gradient.sign()) < 1e-6);
  }
  CHECK(compute_max_relative_error(fused, plain) < 1e-6);
}

TEST_CASE("a correlated Gaussian has the textbook density, draws and marginals") {
  // With sds 10 and 2 and ρ = 0.6, the second action has the slope 0.12 and the conditional sd 1.6.
  const auto make_column = [](const std::vector<double>& values) {
    return at::tensor(values).view({1, 1, -1, 1});
  };
  const Distribution q = make_gaussian_mixture(
      {make_column({1, -1}), make_column({10, 1.6}).log(), {}, make_column({0.12})});
  const double exact =
      -std::log(2 * std::numbers::pi * 10 * 2 * 0.8) - (1 - 2 * 0.6 * 1 * 2 + 4) / (2 * 0.64);
  CHECK(q.log_prob(make_column({11, 3})).item<double>() == Catch::Approx(exact));
  CHECK(q.compute_marginals(1)[0][0].sd == Catch::Approx(2));
  RandomStream random(1);
  const Tensor x = q.draw(make_normal_tensor(random, {1, 1, 2, 40000}).to(torch::kDouble))[0][0];
  CHECK(x.corrcoef()[0][1].item<double>() == Catch::Approx(0.6).margin(0.013));

  const Distribution scaled = q.to_user_units({{"a", "b"}, {5, 0}, {2, 30}});
  CHECK(scaled.log_prob(make_column({27, 90})).item<double>() ==
        Catch::Approx(exact - std::log(60)));
}

TEST_CASE("the natural gradient of the mean is independent of the row's sd") {
  const Tensor means = torch::zeros({1, 1, 1, 2}).requires_grad_();
  const Distribution q =
      make_gaussian_mixture({means, at::tensor({0.01F, 1.0F}).log().view({1, 1, 1, 2})});
  q.attach_natural_gradient().log_prob(torch::ones({1, 1, 1, 2})).sum().backward();
  CHECK(compute_max_relative_error(means.grad(), torch::full({1, 1, 1, 2}, 1 / 0.50005)) < 1e-4);
}

TEST_CASE("the fused reductions match LibTorch in values and gradients") {
  RandomStream random(8);
  const Tensor x = make_normal_tensor(random, {3, 4, 5}).requires_grad_();
  const Tensor target = make_normal_tensor(random, x.sizes());
  const auto compute_gradient = [&](const Tensor& losses) {
    return torch::autograd::grad({losses}, {x}, {torch::arange(1.0F, 4.0F)})[0];
  };
  for (const auto& [fused, plain] :
       {std::pair(compute_mse(x, target), (x - target).square().flatten(1).mean(1)),
        std::pair(compute_policy_means(x, -2), -2 * x.flatten(1).mean(1))}) {
    CHECK(compute_max_relative_error(fused, plain) < 1e-6);
    CHECK(compute_max_relative_error(compute_gradient(fused), compute_gradient(plain)) < 1e-6);
  }
}
