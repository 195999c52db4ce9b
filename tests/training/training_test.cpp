#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "model/gaussian_mixture.hpp"
#include "model/predict.hpp"
#include "support/casting_batch_source.hpp"
#include "support/policies.hpp"
#include "support/tensors.hpp"
#include "training/clusters.hpp"
#include "training/multi_start.hpp"
#include "training/starts.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Approx;

namespace {

/// Peaks at ±1 with this sd, which move with x, and of which the upper is heavier where x > 0.
KnownMixture make_switching_mixture(double sd, double mean_slope = 0) {
  return {{{"x", {-1, 1}}},
          {{{0.5, -1, sd}, {mean_slope}, {0}}, {{0.5, 1, sd}, {mean_slope}, {2}}}};
}

Loss make_reverse_kl_loss() {
  const Objective& objective = find_objective("e-projection");
  return objective.make_loss(objective.get_defaults());
}

Component predict_component(const Policy& policy, double x) {
  Matrix row(1, policy.observations.size());
  std::ranges::fill(row.values, x);
  return predict_distribution(policy, row).compute_marginals(0)[0][0];
}

}  // namespace

TEST_CASE("draws are independent of each other and of their index in the batch") {
  const TrainingSet data = sample_training_set({{1, 0, 1}});
  TrainingState fit{&data, RandomStream(1),
                    make_zero_policy(data.standardisation, {heads::mixture, 2})};
  const PolicyStack policy(fit.policy);
  RowBatches batch({&fit, 1}, policy, 20000);
  const Distribution q = policy(batch.observations());
  const Tensor x = batch.draw(q);
  // Two independent draws of N(0, 1) differ by 2 / √π on average, with a standard error of 0.006.
  for (const Tensor& other : {batch.draw(q), x.flip(1), x.roll(1, 3)}) {
    CHECK((x - other).abs().mean().item<double>() == Approx(1.1284).margin(0.024));
  }
}

TEST_CASE("an energy distance recovers a Gaussian's mean and sd") {
  const TrainingSet data = sample_training_set({{1, 0.8, 0.4}});
  const auto compute_energy_loss = [](const Distribution& q, Batch& batch) {
    const Tensor x = batch.draw(q);
    return q.expectation((2 * (x - batch.actions()).abs() - (x - batch.draw(q)).abs()).sum(2));
  };
  TrainingState fit{&data, RandomStream(2)};
  multi_start(
      {&fit, 1}, {},
      {.loss = compute_energy_loss, .steps = 1500, .batch_size = 256, .learning_rate = 0.003});
  CHECK(predict_component(fit.policy, 0).mean == Approx(0.8).margin(0.02));
  CHECK(predict_component(fit.policy, 0).sd == Approx(0.4).epsilon(0.03));
}

TEST_CASE("the LibTorch path matches the kernels, with observations and several training sets") {
  const std::array sets = {sample_training_set(make_switching_mixture(0.5)),
                           sample_training_set(make_switching_mixture(0.3, 1))};
  const Loss loss = GENERATE(Loss(compute_nll_loss), make_reverse_kl_loss());
  const auto train_with_dtype = [&](torch::Dtype type) {
    std::vector<TrainingState> fits;
    for (RandomStream random(3); const int set : {0, 1, 1, 0, 1}) {
      fits.push_back({&sets[set], random.make_child("fit", fits.size()),
                      make_random_policy(make_identity_standardisation(1, 1), {}, random)});
    }
    std::vector<Policy*> policies;
    policies.reserve(fits.size());
    for (TrainingState& fit : fits) policies.push_back(&fit.policy);
    const PolicyStack stack(policies, type);
    CastingBatchSource batches(fits, stack, 64);
    Trainer trainer(stack, batches, {.loss = loss, .weight_decay = 0.3});
    for (int step = 0; step < 100; ++step) {
      const Tensor losses = trainer.step(0.003);
      for (std::int64_t p = 0; p < losses.size(0); ++p)
        fits[p].losses.push_back(losses[p].item<double>());
    }
    stack.store_parameters(policies);
    return fits;
  };
  const std::vector<TrainingState> fused = train_with_dtype(torch::kFloat);
  const std::vector<TrainingState> reference = train_with_dtype(torch::kDouble);
  for (std::size_t i = 0; i < fused.size(); ++i) {
    CHECK(reference[i].losses.back() < reference[i].losses.front());
    CHECK(predict_component(reference[i].policy, 0.5).mean ==
          Approx(predict_component(fused[i].policy, 0.5).mean).margin(1e-4));
    CHECK(predict_component(reference[i].policy, 0.5).sd ==
          Approx(predict_component(fused[i].policy, 0.5).sd).margin(1e-4));
  }
}

TEST_CASE("a loss can call the policy and the target at arbitrary observations") {
  const TrainingSet data =
      sample_training_set(KnownMixture{{{"x", {-1, 1}}}, {{{1, 0, 0.5}, {1}, {0}}}});
  // The rows lie in [−1, 1], and this loss is evaluated only on [3, 5].
  const auto compute_shifted_loss = [](const Distribution& /*q*/, Batch& batch) {
    const Tensor observations = batch.observations() + 4;
    const Distribution q = batch.policy(observations);
    const Tensor x = batch.draw(q);
    return q.expectation(q.detach().log_prob(x) - batch.log_p(x, observations));
  };
  std::array fits = {TrainingState{&data, RandomStream(4)}, TrainingState{&data, RandomStream(5)},
                     TrainingState{&data, RandomStream(6)}};
  multi_start(
      fits, {},
      {.loss = compute_shifted_loss, .steps = 1500, .batch_size = 64, .learning_rate = 0.01});
  for (const TrainingState& fit : fits)
    CHECK(predict_component(fit.policy, 4).mean == Approx(4).margin(0.05));
}

TEST_CASE("a target's cache and its density at any observations agree") {
  const TrainingSet data = sample_training_set(make_switching_mixture(0.5, 2));
  RandomStream random(7);
  const Tensor x = make_normal_tensor(random, {2, 3, 1, 50});
  const Target::Cache& cache = *data.target->get_cache();
  const auto take_first_rows = [](const Tensor& table) {
    return table.slice(0, 0, 100).view({2, 50, -1});
  };
  const Tensor observations = take_first_rows(data.observations).clone().requires_grad_();
  const Tensor log_p = data.target->log_prob(observations, x);
  CHECK(compute_max_relative_error(
            log_p,
            cache.first_row.replace_parameters(take_first_rows(cache.parameters).transpose(1, 2))
                .log_prob(x)) < 1e-6);
  const double observed = observations[1][7][0].item<double>();
  const auto compute_exact_log_p = [&](double shift) {
    return compute_log_density(make_switching_mixture(0.5, 2).get_conditional({{observed + shift}}),
                               x[1][2][0][7].item<double>());
  };
  CHECK(log_p[1][2][7].item<double>() == Approx(compute_exact_log_p(0)).epsilon(1e-5));
  log_p[1][2][7].backward();
  CHECK(observations.grad()[1][7][0].item<double>() ==
        Approx((compute_exact_log_p(1e-6) - compute_exact_log_p(-1e-6)) / 2e-6).epsilon(1e-4));
}

TEST_CASE("starts lie on the target's moments and on each component of significant weight") {
  const auto starts =
      make_starts(sample_training_set({{0.7, -20, 5}, {0.295, 20, 5}, {0.005, 20, 1}}), {}, {},
                  true, RandomStream(0));
  REQUIRE(starts.size() == 3);
  const std::array<Gaussian, 3> expected = {{{-8, 18.997}, {-20, 5}, {20, 5}}};
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const Component start = starts[i].distribution.compute_marginals(0).at(0).at(0);
    CHECK(start.mean == Approx(expected[i].mean).margin(1e-3));
    CHECK(start.sd == Approx(expected[i].sd).margin(1e-3));
  }

  const TrainingSet data = sample_training_set(make_switching_mixture(0.1));
  const StartPoint heaviest = make_starts(data, {}, {}, true, RandomStream(0)).at(3);
  CHECK(heaviest.name == "heaviest component");
  CHECK(heaviest.distribution.means().flatten().equal(data.observations.flatten().sign()));
  CHECK(make_starts(data, {}, {}, false, RandomStream(0)).at(0).name == "centre");
}

TEST_CASE("k-means finds well-separated modes") {
  Mixture mixture =
      cluster_actions(sample_training_set({{0.2, -2, 0.1}, {0.5, 0, 0.1}, {0.3, 2, 0.1}}),
                      {heads::mixture, 3}, RandomStream(0))
          .compute_marginals(0)[0];
  std::ranges::sort(mixture, {}, &Component::mean);
  for (std::size_t k = 0; k < 3; ++k) {
    CHECK(mixture[k].mean == Approx(2.0 * static_cast<double>(k) - 2).margin(0.03));
    CHECK(mixture[k].weight == Approx(std::array{0.2, 0.5, 0.3}[k]).margin(0.04));
  }
}

TEST_CASE("a narrow observation-dependent start survives an excessive learning rate") {
  // The start needs regression to reach the mode, and the retry at a lower rate to stay there.
  const TrainingSet data = sample_training_set(
      KnownMixture{{{"x", {-1, 1}}}, {{{0.9, -1, 0.01}, {0.5}, {0}}, {{0.1, 1, 1}, {0}, {0}}}});
  TrainingState fit{&data, RandomStream(8)};
  multi_start(
      {&fit, 1}, {.has_local_optima = true},
      {.loss = make_reverse_kl_loss(), .steps = 1000, .batch_size = 256, .learning_rate = 0.1});
  CHECK(fit.objective == Approx(-std::log(0.9)).margin(0.03));
}

TEST_CASE("a slowly converging start with the best optimum is not pruned") {
  // From the first start the loss drops at once, to 0.5. From the second it falls slowly, and is
  // still above 1 when the trial ends.
  class TwoStartTarget final : public Target {
   public:
    Tensor log_prob(const Tensor& /*observations*/, const Tensor& x) const override {
      const Tensor a = x.squeeze(2);
      return torch::logaddexp(-0.5 - (a + 10).square() / 2,
                              -(a - 50).square() / 200 - std::log(10));
    }
    std::vector<StartPoint> make_starts(int /*components*/) const override {
      const auto make_gaussian = [](double mean) {
        return make_gaussian_mixture({torch::full({1, 1, 1, 1}, mean), torch::zeros({1, 1, 1, 1})});
      };
      return {{"early", make_gaussian(-10)}, {"late", make_gaussian(20)}};
    }
  };
  TrainingSet data = sample_training_set({{1, 0, 1}});
  data.target = std::make_shared<TwoStartTarget>();
  const Initialisation linear{.architecture = {.hidden = {}}, .has_local_optima = true};
  TrainingState early{&data, RandomStream(9)};
  multi_start(
      {&early, 1}, linear,
      {.loss = make_reverse_kl_loss(), .steps = 375, .batch_size = 256, .learning_rate = 0.05});
  CHECK(early.start_name == "early");
  TrainingState fit{&data, RandomStream(9)};
  multi_start(
      {&fit, 1}, linear,
      {.loss = make_reverse_kl_loss(), .steps = 2000, .batch_size = 256, .learning_rate = 0.05});
  CHECK(fit.start_name == "late");
  CHECK(predict_component(fit.policy, 0).mean == Approx(50).margin(0.5));
}

TEST_CASE("mixed precision fits a narrow observation-dependent mode as well as single precision") {
  const TrainingSet data =
      sample_training_set(KnownMixture{{{"x", {-1, 1}}}, {{{1, 0, 0.002}, {1}, {0}}}});
  const auto compute_mean_objective = [&](kernels::Precision precision) {
    std::vector<TrainingState> fits;
    fits.reserve(4);
    for (std::uint64_t seed = 0; seed < 4; ++seed) fits.push_back({&data, RandomStream(seed)});
    multi_start(fits, {.has_local_optima = true},
                {.loss = make_reverse_kl_loss(),
                 .steps = 2000,
                 .batch_size = 256,
                 .learning_rate = 0.003,
                 .mixed_precision = precision == kernels::Precision::mixed});
    double sum = 0;
    for (const TrainingState& fit : fits) sum += fit.objective / 4;
    return sum;
  };
  CHECK(compute_mean_objective(kernels::Precision::mixed) ==
        Approx(compute_mean_objective(kernels::Precision::single)).margin(0.02));
}
