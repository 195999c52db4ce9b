// Times the product's training loop on the baseline libraries' workload: independent tanh networks
// on a mixture at ±20° (sd 5°) with uninformative observations. Prints one JSON line. For the path
// objective the observations are a bicycle's pose, and the mixture is a network's output.
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iostream>

#include <ATen/Parallel.h>
#include <CLI/CLI.hpp>
#include <tbb/global_control.h>

#include "core/json.hpp"
#include "support/policies.hpp"
#include "support/tensors.hpp"
#include "training/trainer.hpp"
#include "training/vehicle_dynamics.hpp"

using namespace policyfit;
using namespace policyfit::testing;

namespace {

TrainingSet make_bimodal_data(int row_count, int observation_count, RandomStream& random) {
  const float peak = 20 / std::sqrt(425.0F);
  const float sd = peak / 4;
  TrainingSet data{make_identity_standardisation(observation_count, 1),
                   make_normal_tensor(random, {row_count, observation_count}),
                   peak * make_normal_tensor(random, {row_count, 1}).sign() +
                       sd * make_normal_tensor(random, {row_count, 1}),
                   RowSampler(row_count, {})};
  const KnownMixture mixture{.components = {{{0.5, peak, sd}}, {{0.5, -peak, sd}}}};
  data.target = std::make_shared<DensityTarget>(make_mixture_policy(mixture, data.standardisation),
                                                data.observations);
  return data;
}

/// Adds bicycle dynamics, and replaces the target by a network that outputs the same mixture.
void add_paths(TrainingSet& data, const std::vector<int>& hidden, RandomStream& random) {
  const World world{.vehicle = Bicycle{1, 1, 1.2, true}, .time_step = 0.2};
  Demonstrations rows{get_observation_names(world), get_action_names(world)};
  rows.states = Matrix(data.observations.size(0), state::column_count);
  for (std::size_t row = 0; row < rows.states.rows; ++row) {
    std::copy_n(data.observations.const_data_ptr<float>() + 3 * row, 3, &rows.states(row, 0));
    rows.states(row, state::remaining_distance) = infinity;
  }
  data.paths = std::make_shared<PathSpace>(make_vehicle_dynamics(world, rows), rows.states,
                                           data.standardisation);

  Policy density = make_random_policy(data.standardisation, {heads::mixture, 2, hidden}, random, 0);
  set_output_bias(density, data.target->get_cache()->parameters);
  data.target = std::make_shared<DensityTarget>(density, data.observations);
}

/// The density of the states, which the baselines need to reach the same loss.
Json make_support_json(const TrainingSet& data) {
  const PathSpace::Support& support = data.paths->get_support(data);
  const double level = support.get_quantile(
      make_path_e_projection_objective().get_defaults().number("support_quantile"));
  const auto to_vector = [](const Tensor& values) {
    const Tensor flat = values.contiguous();
    return std::vector(flat.const_data_ptr<float>(), flat.const_data_ptr<float>() + flat.numel());
  };
  const auto [means, log_sds, log_weights, couplings] = support.density.unpack_gaussians();
  return {{"means", to_vector(means)},
          {"log_sds", to_vector(log_sds)},
          {"log_weights", to_vector(log_weights)},
          {"couplings", to_vector(couplings)},
          {"level", level}};
}

/// The baselines' initial policy: weights N(0, 1 / inputs), a tenth of that in the last layer, and
/// a mixture's means spread over [−1, 1]. From there every e-projection converges to the same
/// optimum.
Policy make_baseline_policy(const TrainingSet& data, const Architecture& architecture,
                            RandomStream& random) {
  Policy policy = make_zero_policy(data.standardisation, architecture);
  for (Parameter& parameter : policy.parameters) {
    if (parameter.is_matrix()) {
      const double sd = (parameter.writes_outputs ? 0.1 : 1) / std::sqrt(parameter.column_count());
      for (float& weight : parameter.values) weight = static_cast<float>(sd * random.draw_normal());
    } else if (parameter.writes_outputs && architecture.components > 1) {
      for (int k = 0; k < architecture.components; ++k)
        parameter.values[k] = static_cast<float>(2.0 * k / (architecture.components - 1) - 1);
    }
  }
  return policy;
}

int run_benchmark(int argc, char** argv) {
  std::string objective_name = "e";
  std::string device = "cpu";
  int policy_count = 1;
  int observation_count = 4;
  int row_count = 20000;
  int jobs = 1024;
  Architecture architecture;
  TrainerConfig config{
      .steps = 2000, .batch_size = 256, .learning_rate = 1e-3, .uses_annealing = false};
  CLI::App app("Times the training loop");
  app.add_option("--objective", objective_name)->check(CLI::IsMember({"m", "e", "path-e", "flow"}));
  app.add_option("--policies", policy_count)->check(CLI::PositiveNumber);
  app.add_option("--hidden", architecture.hidden);
  app.add_option("--components", architecture.components);
  app.add_option("--obs", observation_count);
  app.add_option("--batch", config.batch_size);
  app.add_option("--rows", row_count);
  app.add_option("--steps", config.steps)->check(CLI::PositiveNumber);
  app.add_option("--jobs", jobs)->check(CLI::PositiveNumber);
  app.add_option("--device", device);
  app.add_flag("!--single", config.mixed_precision, "Uses float32 on every processor");
  CLI11_PARSE(app, argc, argv);

  at::set_num_threads(1);
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, jobs);
  RandomStream random(0);
  const bool has_paths = objective_name == "path-e";
  TrainingSet data = make_bimodal_data(row_count, has_paths ? 3 : observation_count, random);
  Json metrics;
  if (has_paths) {
    add_paths(data, architecture.hidden, random);
    metrics["support"] = make_support_json(data);
    config.natural_gradient = false;
    config.max_gradient_norm = 1;
  }
  if (objective_name == "flow") architecture.head = heads::flow;
  std::vector<TrainingState> states;
  states.reserve(policy_count);
  for (int p = 0; p < policy_count; ++p) {
    states.push_back(
        {&data, random.make_child("batches", p), make_baseline_policy(data, architecture, random)});
  }
  const Objective& objective =
      find_objective(objective_name + (objective_name == "flow" ? "-matching" : "-projection"));
  config.loss = objective.make_loss(objective.get_defaults());
  config.tensor_options = torch::Device(device);

  // As in the baselines, an untimed warm-up step triggers lazy initialisation.
  std::vector<TrainingState> warm_up_states = states;
  TrainerConfig warm_up_config = config;
  warm_up_config.steps = 1;
  train_policies(warm_up_states, warm_up_config);

  const auto start_time = std::chrono::steady_clock::now();
  train_policies(states, config);
  const std::chrono::duration<double, std::micro> elapsed =
      std::chrono::steady_clock::now() - start_time;

  double loss = 0;
  for (const TrainingState& training_state : states)
    loss += training_state.losses.back() / policy_count;
  metrics["us_per_policy_step"] = elapsed.count() / config.steps / policy_count;
  metrics["loss"] = loss;
  std::cout << metrics << '\n' << std::flush;
  std::_Exit(0);  // As the program does.
}

}  // namespace

int main(int argc, char** argv) try {
  return run_benchmark(argc, argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
