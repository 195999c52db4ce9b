#include "experiment/run.hpp"

#include <atomic>
#include <mutex>
#include <ranges>

#include <ATen/Context.h>
#include <tbb/task_arena.h>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "data/csv_writer.hpp"
#include "evaluation/closed_loop.hpp"
#include "experiment/config_result.hpp"
#include "experiment/exact_study.hpp"
#include "experiment/memory.hpp"
#include "experiment/run_directory.hpp"
#include "experiment/threads.hpp"
#include "experiment/version.hpp"
#include "experiment/work_units.hpp"
#include "model/predict.hpp"
#include "objectives/objective.hpp"
#include "policy_files/saved_policy.hpp"
#include "report/notes.hpp"
#include "simulation/columns.hpp"

namespace policyfit {
namespace {

torch::Device parse_device(const std::string& name) {
  if (name == "cpu") return torch::kCPU;
  if (name != "cuda") throw InputError("--device must be cpu or cuda, not '{}'", name);
  if (!at::hasCUDA()) {
    throw InputError(
        "--device cuda needs a GPU and a build against a CUDA LibTorch, and this "
        "build finds none; see docs/install.md, or leave --device out");
  }
  return torch::kCUDA;
}

RunDescription describe_run(const char* subcommand, const RunRequest& request, const Study& study) {
  std::string command =
      fmt::format("{} {} {}", request.program, subcommand,
                  request.is_text ? "resolved.yaml" : quote_shell_argument(request.scenario));
  for (std::size_t i = 0; !request.is_text && i < request.overrides.size(); ++i)
    command += " --set " + quote_shell_argument(request.overrides[i]);
  const Scenario& first = study.points[0].scenario;
  return {first.title, first.unit, command, study.resolved_yaml};
}

/// Partitions the units by the equivalence `are_equivalent`, in order of first appearance.
template <typename Equivalence>
std::vector<std::vector<WorkUnit>> group_units(const std::vector<WorkUnit>& units,
                                               Equivalence are_equivalent) {
  std::vector<std::vector<WorkUnit>> groups;
  for (const WorkUnit& unit : units) {
    const auto group = std::find_if(groups.rbegin(), groups.rend(), [&](const auto& members) {
      return are_equivalent(members[0], unit);
    });
    (group == groups.rend() ? groups.emplace_back() : *group).push_back(unit);
  }
  return groups;
}

Policy attach_units(Policy policy, const Scenario& scenario) {
  policy.unit = scenario.unit;
  if (scenario.world) policy.angles = get_angle_unit(*scenario.world);
  return policy;
}

/// Stores a finished unit. It is called from any thread.
using UnitCallback = std::function<void(std::size_t unit, ConfigResult result, FileContents files)>;

void evaluate_and_store_unit(const WorkUnit& unit, const Problem& problem,
                             const TrainedSeeds& seeds, const Extensions& extensions,
                             const UnitCallback& store) {
  const Scenario& scenario = unit.point->scenario;
  ConfigResult result = evaluate_config(*unit.point, *unit.config, problem, seeds, extensions);
  FileContents files;
  for (std::size_t seed = 0; seed < result.seeds.size(); ++seed) {
    if (result.seeds[seed].failure) continue;
    const Policy& policy = seeds.fits[seed].policy;
    result.seeds[seed].policy = unit.get_policy_path(seed);
    files[unit.get_policy_path(seed)] =
        serialise_policy(unit.config->saved ? policy : attach_units(policy, scenario));
    const auto environment = scenario.make_environment(extensions.make_environment);
    if (!environment) continue;
    const RandomStream random = RandomStream(scenario.seed).make_child("trajectories", seed);
    result.seeds[seed].trajectories = unit.get_trajectories_path(seed);
    files[unit.get_trajectories_path(seed)] =
        sample_trajectories(*environment, remap_observations(policy, result.observations), random);
  }
  if (problem.fitted) {
    result.target.policy = unit.get_density_path();
    if (unit.is_first())
      files[unit.get_density_path()] =
          serialise_policy(attach_units(problem.fitted->policy, scenario));
  }
  if (unit.is_first() && get_capabilities(scenario.demonstrations).is_simulated) {
    files[unit.get_driver_path()] = format_demonstrations_csv(*problem.demonstrations);
  }
  store(unit.index, std::move(result), std::move(files));
}

/// Processes groups in parallel, starting them in order. Task isolation keeps a blocked thread
/// within its group, which bounds peak memory and the work lost at an interruption.
template <typename Work>
void process_groups(const std::vector<std::vector<WorkUnit>>& groups, Work work) {
  // Isolation would stop this thread from stealing the nested groups' tasks.
  if (groups.size() == 1) return work(groups[0]);
  std::atomic<std::size_t> next = 0;
  parallel_for(groups.size(), [&](std::size_t /*index*/) {
    try {
      tbb::this_task_arena::isolate([&] { work(groups[next++]); });
    } catch (...) {
      Interruption::get_current()->request_stop(
          std::current_exception());  // Cancels the other groups.
      throw;
    }
  });
}

double compute_fraction(const std::vector<WorkUnit>& group, const std::vector<WorkUnit>& units) {
  return static_cast<double>(group.size()) / static_cast<double>(units.size());
}

/// Prepares each distinct problem once, and trains each distinct config on it once.
void execute_work_units(const std::vector<WorkUnit>& units, const RunInputs& inputs,
                        const UnitCallback& store, torch::Device device, const Progress& progress) {
  const auto share_problem = [](const WorkUnit& first, const WorkUnit& second) {
    return is_same_problem(first.point->scenario, second.point->scenario);
  };
  const auto share_training = [](const WorkUnit& first, const WorkUnit& second) {
    const Scenario& first_scenario = first.point->scenario;
    const Scenario& second_scenario = second.point->scenario;
    // Only DAgger's training depends on the evaluation world.
    return *first.config == *second.config && first_scenario.seeds == second_scenario.seeds &&
           (!first.config->training.dagger || first_scenario.has_same_environment(second_scenario));
  };
  process_groups(
      group_units(units, share_problem), [&](const std::vector<WorkUnit>& problem_units) {
        const Scenario& scenario = problem_units[0].point->scenario;
        const Progress problem_progress =
            progress.make_subtask(compute_fraction(problem_units, units));
        const double density_fraction = scenario.density.fitted ? 0.4 : 0;
        const Problem problem = prepare_problem(scenario, inputs, device,
                                                problem_progress.make_subtask(density_fraction));
        process_groups(
            group_units(problem_units, share_training),
            [&](const std::vector<WorkUnit>& equivalent_units) {
              const TrainedSeeds seeds = train_seeds(
                  equivalent_units[0].point->scenario, *equivalent_units[0].config, problem, inputs,
                  device,
                  problem_progress.make_subtask((1 - density_fraction) *
                                                compute_fraction(equivalent_units, problem_units)));
              parallel_for(equivalent_units.size(), [&](std::size_t i) {
                evaluate_and_store_unit(equivalent_units[i], problem, seeds, inputs.extensions,
                                        store);
              });
            });
      });
}

/// Accumulates progress increments, and serialises the calls of `request.on_progress`.
Progress make_progress(const RunRequest& request) {
  struct ProgressState {
    std::mutex mutex;
    double done = 0;
  };
  return {[&request, state = std::make_shared<ProgressState>()](double increment) {
    const std::scoped_lock lock(state->mutex);
    if (request.on_progress) request.on_progress(std::min(1.0, state->done += increment));
  }};
}

/// Whether the run depends on callbacks whose code the build checksum does not cover.
bool uses_mutable_callbacks(const std::vector<WorkUnit>& units, const Extensions& extensions) {
  return extensions.target || extensions.expert ||
         std::ranges::any_of(units, [](const WorkUnit& unit) {
           return !unit.config->saved && find_objective(unit.config->objective.type).is_redefinable;
         });
}

RunOutcome run_in_memory(const RunRequest& request, const Study& study, const RunInputs& inputs,
                         const std::vector<WorkUnit>& units, const RunPlan& plan) {
  RunOutcome outcome{.unit_count = units.size(), .plan = plan};
  RunResult& run = outcome.result.emplace(plan);
  run.results.resize(units.size());
  outcome.files.resize(units.size());
  const UnitCallback store = [&](std::size_t unit, ConfigResult result, FileContents files) {
    run.results[unit] = std::move(result);
    outcome.files[unit] = std::move(files);
  };
  translate_memory_errors(study, [&] {
    execute_work_units(units, inputs, store, parse_device(request.device), make_progress(request));
  });
  return outcome;
}

RunOutcome run_in_directory(const RunRequest& request, const Study& study, const RunInputs& inputs,
                            const std::vector<WorkUnit>& units, const RunPlan& plan) {
  std::vector<std::string> outputs;
  for (const WorkUnit& unit : units)
    std::ranges::move(unit.list_files(), std::back_inserter(outputs));
  const RunDirectory directory(request.out ? *request.out : create_run_directory(study.name), plan,
                               outputs);

  // A shard is a contiguous range, since adjacent units are the likeliest to share a problem.
  const auto [shard, shard_count] = request.shard;
  RunOutcome outcome{directory.path(), units.size()};
  std::vector<WorkUnit> pending_units;
  for (std::size_t i = units.size() * (shard - 1) / shard_count;
       i < units.size() * shard / shard_count; ++i) {
    if (directory.is_unit_finished(i)) {
      ++outcome.reused_unit_count;
    } else {
      pending_units.push_back(units[i]);
    }
  }
  if (outcome.reused_unit_count > 0 && uses_mutable_callbacks(units, request.extensions)) {
    throw InputError(
        "{} holds results of Python functions, which may have changed since; give a new directory",
        directory.path().string());
  }
  translate_memory_errors(study, [&] {
    execute_work_units(pending_units, inputs,
                       std::bind_front(&RunDirectory::store_unit, &directory),
                       parse_device(request.device), make_progress(request));
  });
  if (directory.are_all_units_finished()) outcome.result = directory.write_reports();
  return outcome;
}

}  // namespace

Study load_request_study(const RunRequest& request) {
  return (request.is_text ? parse_study : load_study)(request.scenario, request.overrides,
                                                      list_definitions());
}

RunOutcome run_scenario(const RunRequest& request) {
  const auto [shard, shard_count] = request.shard;
  if (shard < 1 || shard > shard_count) {
    throw InputError("--shard I/N: expected 1 ≤ I ≤ N, got {}/{}", shard, shard_count);
  }
  if (shard_count > 1 && !request.out)
    throw InputError("--shard needs --out, the directory that all shards share");
  parse_device(request.device);
  RunOutcome outcome;
  run_with_threads(request.jobs, [&] {
    const Study study = load_request_study(request);
    const RunInputs inputs(study, request.extensions);
    const std::vector<WorkUnit> units = list_work_units(study);
    RunPlan plan{describe_run("run", request, study), inputs.compute_checksum()};
    plan.build = get_build_checksum();
    for (const WorkUnit& unit : units)
      plan.units.push_back(format_unit_name(unit.config->name, unit.point->sweep));
    outcome =
        (request.in_memory ? run_in_memory : run_in_directory)(request, study, inputs, units, plan);
  });
  return outcome;
}

void save_run(const RunOutcome& outcome, const Path& path) {
  std::vector<std::string> outputs = {"run.json"};
  for (const FileContents& files : outcome.files)
    std::ranges::copy(std::views::keys(files), std::back_inserter(outputs));
  check_paths_unused(path, outputs);
  const RunDirectory directory(path, outcome.plan, outputs);
  for (std::size_t unit = 0; unit < outcome.files.size(); ++unit)
    directory.store_unit(unit, outcome.result->results[unit], outcome.files[unit]);
  directory.write_reports();
}

FitOutcome fit_scenario(const RunRequest& request) {
  const torch::Device device = parse_device(request.device);
  FitOutcome outcome;
  run_with_threads(request.jobs, [&] {
    const Study study = load_request_study(request);
    Scenario scenario = study.points[0].scenario;
    if (study.points.size() > 1 || scenario.compare.size() > 1 || scenario.compare[0].saved ||
        scenario.resample || !get_capabilities(scenario.demonstrations).is_recorded)
      throw InputError("fit trains one config on one table; use run to compare several");
    scenario.seeds = 1;
    const RunInputs inputs(study, request.extensions);
    translate_memory_errors(study, [&] {
      const Progress progress = make_progress(request);
      const Problem problem =
          prepare_fit_problem(scenario, inputs, device, progress.make_subtask(0.4));
      const TrainedSeeds trained = train_seeds(scenario, scenario.compare[0], problem, inputs,
                                               device, progress.make_subtask(0.6));
      if (trained.fits[0].has_diverged()) throw std::runtime_error(divergence_message);
      outcome = {attach_units(trained.fits[0].policy, scenario), problem.demonstrations->skipped,
                 problem.demonstrations->notes};
    });
  });
  return outcome;
}

RunResult report_run(const Path& directory) { return RunDirectory(directory).write_reports(); }

ExactResult solve_scenario(const RunRequest& request) {
  const Study study = load_request_study(request);
  ExactResult exact = solve_exact(study);
  static_cast<RunDescription&>(exact) = describe_run("exact", request, study);
  if (request.out) write_exact_reports(*request.out, exact);
  return exact;
}

}  // namespace policyfit
