// Individual stages of a run, in states that end-to-end runs rarely reach.
#include <catch2/catch_test_macros.hpp>

#include "experiment/config_result.hpp"
#include "objectives/objective.hpp"
#include "policy_files/saved_policy.hpp"
#include "support/policies.hpp"
#include "support/runs.hpp"

using namespace policyfit;
using namespace policyfit::testing;

TEST_CASE("the input checksum includes a saved policy's scaling") {
  const TemporaryDirectory directory;
  const Path file = directory.path() / "policy.safetensors";
  Policy policy = make_zero_policy(make_identity_standardisation(0, 1), {});
  save_policy(policy, file);
  const Study study =
      load_study("obstacle", {"compare=[{saved: '" + file.string() + "'}]"}, list_definitions());
  const Extensions no_extensions;
  const std::string original_checksum = RunInputs(study, no_extensions).compute_checksum();
  CHECK(RunInputs(study, no_extensions).compute_checksum() == original_checksum);
  policy.actions.scale[0] = 2;
  save_policy(policy, file);
  CHECK(RunInputs(study, no_extensions).compute_checksum() != original_checksum);
}

TEST_CASE("a config whose first seed diverged takes its head type from another seed") {
  const Study study =
      load_study("obstacle", {"compare=mixture-m-projection", "seeds=2", "training.steps=20"},
                 list_definitions());
  const Extensions no_extensions;
  const RunInputs inputs(study, no_extensions);
  const Scenario& scenario = study.points[0].scenario;
  const Config& config = scenario.compare[0];
  const Problem problem = prepare_problem(scenario, inputs, torch::kCPU, {});
  TrainedSeeds seeds = train_seeds(scenario, config, problem, inputs, torch::kCPU, {});
  seeds.fits[0].policy = {};
  seeds.fits[0].objective = infinity;
  const ConfigResult result =
      evaluate_config(study.points[0], config, problem, seeds, no_extensions);
  CHECK(result.failed_share == 0.5);
  CHECK(result.head == "mixture");
}
