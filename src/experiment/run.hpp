#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "evaluation/result.hpp"
#include "exact/exact_result.hpp"
#include "experiment/extensions.hpp"
#include "experiment/run_directory.hpp"
#include "model/policy.hpp"
#include "scenario/study.hpp"

namespace policyfit {

/// Shard `index` of `count`, counted from 1.
struct Shard {
  int index = 1;
  int count = 1;
};

struct RunRequest {
  std::string scenario;                ///< A path or a built-in name.
  std::vector<std::string> overrides;  ///< KEY=VALUE
  std::optional<Path> out;             ///< By default a new directory under runs/.
  int jobs = 0;                        ///< Threads; 0 for one per core.
  Shard shard;
  std::string device = "cpu";
  /// Called from any thread, one call at a time, with the completed fraction of the run.
  std::function<void(double)> on_progress;
  bool is_text = false;               ///< `scenario` is the YAML itself.
  bool in_memory = false;             ///< Writes no directory; the outcome holds the files.
  std::string program = "policyfit";  ///< The program name in a report's command.
  Extensions extensions;
};

struct RunOutcome {
  Path folder;
  std::size_t unit_count = 0;         ///< Configs × sweep points.
  std::size_t reused_unit_count = 0;  ///< Units of this shard that were already in the directory.
  /// The whole run, also written to the directory; empty while other shards are unfinished.
  std::optional<RunResult> result;
  /// For a run in memory: its plan, and each unit's files.
  RunPlan plan;
  std::vector<FileContents> files;
};

/// Trains and evaluates the units that are not yet in the run directory. Bad input throws
/// InputError before any training.
RunOutcome run_scenario(const RunRequest& request);

/// Writes the directory of a run that was executed in memory.
void save_run(const RunOutcome& outcome, const Path& directory);

struct FitOutcome {
  Policy policy;
  std::vector<SkippedRows> skipped;
  std::vector<std::string> notes;
};

/// Trains the first seed of a scenario's one config on all rows of its file, without evaluation.
FitOutcome fit_scenario(const RunRequest& request);

/// The request's scenario, with its overrides.
Study load_request_study(const RunRequest& request);

/// Collects a run directory's finished units and writes its outputs, or names the units that are
/// missing.
RunResult report_run(const Path& directory);

/// Solves a scenario's known mixture exactly, and writes the result to `request.out` if it is set.
ExactResult solve_scenario(const RunRequest& request);

}  // namespace policyfit
