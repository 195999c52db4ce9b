// One suite for every registered objective; a new one joins it by being in the registry.
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include "model/gaussian_mixture.hpp"
#include "model/predict.hpp"
#include "support/policies.hpp"
#include "support/tensors.hpp"
#include "training/loss_evaluation.hpp"
#include "training/multi_start.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Approx;

namespace {

/// The objective with its defaults, with each choice of its keys, and at both ends of a unit range.
/// Those that need a world have tests of their own.
std::vector<ObjectiveOptions> list_variants(const ObjectiveDefinition& definition) {
  if (definition.needs_world) return {};
  std::vector<ObjectiveOptions> variants = {find_objective(definition.type).get_defaults()};
  for (const ObjectiveKey& key : definition.keys) {
    for (const std::string& choice : key.choices)
      variants.emplace_back(variants[0]).values[key.name] = choice;
    if (key.limits != Interval{0, 1}) continue;
    for (const double end : {0.0, 1.0}) variants.emplace_back(variants[0]).values[key.name] = end;
  }
  return variants;
}

/// Two rows of observations, each with the noise of a Fibonacci lattice for two actions, in
/// doubles. An estimator that holds something fixed has the true gradient only in expectation.
/// Random noise would hide a bug in its sampling error, and a lattice has almost none.
class LatticeBatch final : public Batch {
 public:
  LatticeBatch(const Policy& target, RandomStream& random)
      : observations_(make_normal_tensor(random, {1, 2, 3})
                          .to(torch::kDouble)
                          .repeat_interleave(point_count, 1)),
        actions_(make_normal_tensor(random, {1, 1, 2, 2 * point_count}).to(torch::kDouble)),
        target_(PolicyStack(target, torch::kDouble)(observations_)) {
    const Tensor i = torch::arange(point_count, torch::kLong);
    const Tensor probabilities =
        (torch::stack({i, (i * 6765 + point_count / 2) % point_count}).to(torch::kDouble) + 0.5) /
        point_count;
    // Evenly spaced quantiles miss the tails, so their fourth moment is below 3. Gradients
    // through a density depend on that moment, so the two outermost points compensate.
    const Tensor z = torch::special_ndtri(probabilities);
    const Tensor moment_deficit = (3 - z.pow(4).mean()) * point_count / 2;
    const Tensor outermost = z.abs() > 0.999 * z.max();
    noise_ =
        torch::where(outermost, z.sign() * (z.pow(4) + moment_deficit).pow(0.25), z).repeat({1, 2});
  }

  Tensor observations() override { return observations_; }
  Tensor actions() override { return actions_; }
  Distribution target() override { return target_; }
  Tensor log_p(const Tensor& x, const Tensor& /*observations*/) override {
    return target_.log_prob(x);
  }
  Distribution policy(const Tensor& /*observations*/) override { throw std::logic_error("unused"); }
  Tensor draw(const Distribution& source) override {
    return source.draw(noise_.expand({1, source.component_count(), -1, -1}));
  }
  Tensor noise(std::int64_t count) override {
    return noise_.slice(0, 2 - count).view({1, 1, count, -1});
  }
  Tensor choose(const Distribution& /*source*/) override { throw std::logic_error("unused"); }
  Tensor states() override { throw std::logic_error("unused"); }
  Paths step(const Tensor& /*states*/, const Tensor& /*actions*/) override {
    throw std::logic_error("unused");
  }
  Tensor support_deficit(const Tensor& /*observations*/, double /*quantile*/) override {
    throw std::logic_error("unused");
  }

 private:
  static constexpr std::int64_t point_count = 10946;
  Tensor observations_;
  Tensor actions_;
  Distribution target_;
  Tensor noise_;
};

/// One Gaussian, a bounded one and a mixture, where the objective supports them.
std::vector<Architecture> list_architectures(const ObjectiveDefinition& definition) {
  const bool is_flow = definition.required_head == ObjectiveDefinition::HeadRequirement::velocity;
  std::vector<Architecture> architectures(2, {is_flow ? heads::flow : heads::mixture, 1, {4}});
  architectures[1].bounds = {{-40, 30}};
  if (definition.required_head == ObjectiveDefinition::HeadRequirement::density)
    architectures.push_back({heads::mixture, 2, {4}});
  return architectures;
}

double get_tolerance(const ObjectiveOptions& options) {
  const bool is_exact = options.type == "m-projection" || options.type == "mse" ||
                        options.type == "flow-matching" ||
                        (options.type == "e-projection" && options.word("gradient") == "total");
  return is_exact ? 1e-7 : 2e-3;
}

}  // namespace

TEST_CASE("every objective's gradient matches finite differences") {
  RandomStream random(6);
  LatticeBatch batch(make_random_policy(make_identity_standardisation(3, 2),
                                        {heads::mixture, 2, {5}}, random, 0.5),
                     random);
  for (const ObjectiveDefinition& definition : list_objectives()) {
    for (const ObjectiveOptions& options : list_variants(definition)) {
      const Loss loss = find_objective(options.type).make_loss(options);
      for (const Architecture& architecture : list_architectures(definition)) {
        const PolicyStack policy(
            make_random_policy(make_identity_standardisation(3, 2), architecture, random, 0.5),
            torch::kDouble);
        const Tensor values = policy.parameters().detach();
        policy.parameters().requires_grad_();
        loss(policy(batch.observations()), batch).sum().backward();
        const Tensor gradient = policy.parameters().grad();
        const auto step_and_evaluate = [&](const Tensor& step) {
          const torch::NoGradGuard no_graph;
          values.add_(step);
          return loss(policy(batch.observations()), batch).item<double>();
        };
        // Along the gradient itself, and along two random directions of the same length.
        for (int trial = 0; trial < 3; ++trial) {
          Tensor direction =
              trial == 0
                  ? gradient
                  : make_normal_tensor(random, values.sizes()).to(torch::kDouble) * (gradient != 0);
          direction = direction / direction.norm();
          const double forward_loss = step_and_evaluate(1e-5 * direction);
          const double backward_loss = step_and_evaluate(-2e-5 * direction);
          values.add_(1e-5 * direction);
          CAPTURE(definition.type, architecture.components, architecture.bounds.size(), trial);
          CHECK((gradient * direction).sum().item<double>() ==
                Approx((forward_loss - backward_loss) / 2e-5).margin(get_tolerance(options)));
        }
      }
    }
  }
}

TEST_CASE("every objective recovers a target that is itself a Gaussian, in float32 and float64") {
  const TrainingSet data = sample_training_set({{1, 0.8, 0.4}});
  for (const ObjectiveDefinition& definition : list_objectives()) {
    for (const ObjectiveOptions& options : list_variants(definition)) {
      for (const torch::Dtype type : {torch::kFloat, torch::kDouble}) {
        CAPTURE(definition.type, type);
        TrainingState fit{&data, RandomStream(3)};
        const bool is_flow =
            definition.required_head == ObjectiveDefinition::HeadRequirement::velocity;
        multi_start(
            {&fit, 1},
            {.architecture = {.head = is_flow ? heads::flow : heads::gaussian, .flow_steps = 100},
             .start = {StartOptions::Kind::centre}},
            {find_objective(definition.type).make_loss(options), 1000, 256, 0.003, true, type});
        REQUIRE_FALSE(fit.has_diverged());
        const Gaussian q = compute_mixture_moments(
            predict_distribution(fit.policy, Matrix(1, 0), 4096).compute_marginals(0)[0]);
        CHECK(q.mean == Approx(0.8).margin(0.02));
        if (!is_flow && definition.required_head != ObjectiveDefinition::HeadRequirement::mean)
          CHECK(q.sd == Approx(0.4).epsilon(0.03));
      }
    }
  }
}

TEST_CASE("a flow recovers the sd of a Gaussian that is narrower than its noise") {
  const TrainingSet data = sample_training_set({{1, 0.8, 0.4}});
  const Objective& flow = find_objective("flow-matching");
  TrainingState fit{&data, RandomStream(3)};
  multi_start({&fit, 1},
              {.architecture = {.head = heads::flow, .hidden = {64, 64, 64}},
               .start = {StartOptions::Kind::centre},
               .sharpness = 2},
              {flow.make_loss(flow.get_defaults()), 4000, 256, 0.01, true, torch::kFloat});
  const Gaussian q = compute_mixture_moments(
      predict_distribution(fit.policy, Matrix(1, 0), 4096).compute_marginals(0)[0]);
  CHECK(q.sd == Approx(0.4).epsilon(0.03));
}

TEST_CASE("losses have their known values on the obstacle") {
  const TrainingSet data = sample_training_set({{0.5, -20, 5}, {0.5, 20, 5}});
  const auto measure_loss = [&](const std::string& type, double mean, double sd,
                                std::optional<double> alpha = {}) {
    ObjectiveOptions options = find_objective(type).get_defaults();
    if (alpha) options.values["alpha"] = *alpha;
    TrainingState fit{&data, RandomStream(0), make_zero_policy(data.standardisation, {})};
    set_output_bias(fit.policy, at::tensor({mean, std::log(sd)}));
    return evaluate_loss(fit, find_objective(type).make_loss(options));
  };
  CHECK(measure_loss("e-projection", 19.99801, 5.00398) == Approx(0.693053).margin(1e-3));
  CHECK(measure_loss("e-projection", 0, 17.36363) == Approx(1.871197).margin(1e-3));
  CHECK(measure_loss("alpha", 0, 17.36363, 0) == Approx(1.871197).margin(1e-3));
  CHECK(measure_loss("alpha", 0, 20.61553, 1) == Approx(0.723553).margin(1e-3));
  CHECK(measure_loss("jensen-shannon", 0, 20.424) == Approx(0.2010).margin(2e-4));
  CHECK(measure_loss("jensen-shannon", 20, 5) == Approx(0.2157).margin(2e-4));
}

TEST_CASE("a type can be registered only once") {
  CHECK_THROWS_AS(register_objective(make_mse_objective()), std::invalid_argument);
}
