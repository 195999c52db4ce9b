#include "experiment/run_directory.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "evaluation/json_fields.hpp"
#include "evaluation/result_json.hpp"
#include "exact/exact_json.hpp"
#include "experiment/migration.hpp"
#include "experiment/work_units.hpp"
#include "report/page/html.hpp"
#include "report/tables/csv.hpp"

namespace policyfit {

static JsonFields list_json_fields(RunPlan& plan) {
  return {{"title", plan.title},     {"unit", plan.unit},
          {"command", plan.command}, {"scenario", plan.scenario},
          {"inputs", plan.inputs},   {"units", plan.units},
          {"build", plan.build},     {"has_checksums", plan.has_checksums}};
}

namespace {

using FileNames = std::vector<std::string>;

/// Prevents concurrent processes from both initialising the directory.
class DirectoryLock {
 public:
  explicit DirectoryLock(const Path& directory) {
    if (exists(directory) && !is_directory(directory)) {
      throw InputError("{} is a file; pass a directory to --out", directory.string());
    }
    std::error_code error;
    create_directories(directory, error);
    if (error) throw std::system_error(error, "cannot create the directory " + directory.string());
    descriptor_ = open(directory.c_str(), O_RDONLY | O_CLOEXEC);
    // Some network file systems have no locks. Shards write the same plan, so they need none.
    flock(descriptor_, LOCK_EX);
  }
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock() { close(descriptor_); }

 private:
  int descriptor_;
};

/// Parses `file`, rejects a newer format, and calls `read` with the JSON.
template <typename Read>
auto read_versioned_json(const Path& file, std::string_view remedy, Read read) {
  try {
    Json json = Json::parse(read_file(file));
    if (const int format = json.at("format"); format > run_format) {
      throw InputError("{} has format {}, and this version reads up to {}; use a newer policyfit",
                       file.string(), format, run_format);
    }
    return read(json);
  } catch (const Json::exception&) {
    throw InputError("{} is damaged; {}", file.string(), remedy);
  }
}

void write_versioned_json(const Path& file, const Json& entries) {
  Json json = {{"format", run_format}};
  json.update(entries);
  write_file(file, dump_json(json) + '\n');
}

RunPlan read_plan(const Path& directory) {
  if (!exists(directory / "run.json")) {
    throw InputError("{} is not a run directory: it has no run.json", directory.string());
  }
  return read_versioned_json(directory / "run.json", "run the scenario again in a new directory",
                             [](Json& json) {
                               migrate_plan(json);
                               std::ignore = json.at("plan").at("units").at(0);
                               return json.at("plan").get<RunPlan>();
                             });
}

/// The explorer's data, for a run of one known target.
std::optional<ExactResult> solve_run_target(const RunResult& run) {
  const ConfigResult& first = run.results.at(0);
  const KnownTarget target{first.target.mixture, first.target.reward};
  if (!first.sweep.empty() || target.empty()) return std::nullopt;
  const auto solved = std::ranges::find_if(run.results, [](const ConfigResult& config) {
    return config.divergence && !config.divergence->is_forward_kl();
  });
  return ExactResult{
      run,
      {solve_exact({target, solved == run.results.end() ? Divergence() : *solved->divergence},
                   first.collision_band)}};
}

}  // namespace

RunDirectory::RunDirectory(Path path, const RunPlan& plan, std::span<const std::string> outputs)
    : path_(std::move(path)) {
  const DirectoryLock lock(path_);
  if (!exists(path_ / "run.json")) {
    check_paths_unused(path_, FileNames{"resolved.yaml", "results.json", "results.csv",
                                        "curves.csv", "report.html", "units"});
    check_paths_unused(path_, outputs);
    write_versioned_json(path_ / "run.json", {{"plan", plan}});
  }
  plan_ = read_plan(path_);
  if (plan_.build != plan.build) {
    throw InputError(
        "{0} was started by another build of policyfit, and their results cannot be combined; "
        "pass a new directory to --out, or open a finished run with: policyfit report {0}",
        path_.string());
  }
  // Compare as JSON, which replaced invalid UTF-8 in the stored scenario.
  if (dump_json(plan_.scenario) != dump_json(plan.scenario)) {
    throw InputError(
        "{} holds a run of a different scenario (see its resolved.yaml); repeat that "
        "run's command to continue it, or pass a new directory to --out",
        path_.string());
  }
  if (plan_.inputs != plan.inputs) {
    throw InputError(
        "the data has changed since the run in {} began; pass a new directory to --out",
        path_.string());
  }
  if (!exists(path_ / "resolved.yaml")) write_file(path_ / "resolved.yaml", plan.scenario);
}

RunDirectory::RunDirectory(Path path) : path_(std::move(path)), plan_(read_plan(path_)) {}

Path RunDirectory::get_unit_path(std::size_t unit, std::string_view extension) const {
  return path_ / "units" / fmt::format("{}.{}", unit + 1, extension);
}

std::string RunDirectory::make_stamp(std::size_t unit) const {
  return fmt::format("{}-{}-{}-{}", compute_checksum(plan_.scenario), plan_.inputs, plan_.build,
                     unit + 1);
}

bool RunDirectory::is_unit_finished(std::size_t unit) const {
  if (!exists(get_unit_path(unit))) return false;
  const Json stored = Json::parse(read_file(get_unit_path(unit)), nullptr, false);
  return stored.contains("stamp") && stored["stamp"] == make_stamp(unit) &&
         verify_manifest(path_, get_unit_path(unit, "files"));
}

bool RunDirectory::are_all_units_finished() const {
  const auto units = std::views::iota(std::size_t{0}, plan_.units.size());
  // The first test is cheap, and fails for all but the last shard.
  return std::ranges::all_of(units,
                             [&](std::size_t unit) { return exists(get_unit_path(unit)); }) &&
         std::ranges::all_of(units, [&](std::size_t unit) { return is_unit_finished(unit); });
}

void RunDirectory::store_unit(std::size_t unit, const ConfigResult& result,
                              const FileContents& files) const {
  write_tracked_files(path_, get_unit_path(unit, "files"), files);
  write_versioned_json(get_unit_path(unit), {{"stamp", make_stamp(unit)}, {"result", result}});
}

ConfigResult RunDirectory::read_result(std::size_t unit) const {
  const Path file = get_unit_path(unit);
  return read_versioned_json(file, "repeat the run's command to train it again", [&](Json& json) {
    migrate_unit(json, plan_, make_stamp(unit));
    ConfigResult result = json.at("result");
    const std::string name = format_unit_name(result.name, result.sweep);
    if (name == plan_.units[unit] && json.value("stamp", "") == make_stamp(unit)) return result;
    throw InputError(
        "{} should hold {:?}, but holds {}; restore that file, or repeat the run's command "
        "to train it again",
        file.string(), plan_.units[unit],
        name == plan_.units[unit] ? "that of another run" : fmt::format("{:?}", name));
  });
}

RunResult RunDirectory::write_reports() const {
  std::vector<std::string> names;
  for (std::size_t unit = 0; unit < plan_.units.size(); ++unit) {
    if (!exists(get_unit_path(unit))) names.push_back(plan_.units[unit]);
  }
  if (!names.empty()) {
    const std::size_t listed_count = std::min<std::size_t>(names.size(), 10);
    throw InputError(
        "{} of {} units are missing from {}:\n  {}{}\nFinish them with: {} --out {}", names.size(),
        plan_.units.size(), path_.string(), fmt::join(std::span(names).first(listed_count), "\n  "),
        listed_count < names.size() ? fmt::format("\n  and {} more", names.size() - listed_count)
                                    : "",
        plan_.command, quote_shell_argument(path_.string()));
  }
  RunResult run{plan_};
  for (std::size_t unit = 0; unit < plan_.units.size(); ++unit) {
    run.results.push_back(read_result(unit));
  }
  const FileContents files = {{"results.json", dump_json(make_results_json(run), 1) + '\n'},
                              {"results.csv", format_results_csv(run)},
                              {"curves.csv", format_curves_csv(run)},
                              {"report.html", render_report_html(run)}};
  // Only the first write checks for foreign files; later ones overwrite the run's outputs.
  if (const Path manifest = path_ / "units/report.files";
      !exists(manifest) && plan_.has_checksums) {
    write_tracked_files(path_, manifest, files);
  } else {
    for (const auto& [name, content] : files) write_file(path_ / name, content);
  }
  return run;
}

std::string render_report_html(const RunResult& run) {
  return render_run_page(run, solve_run_target(run));
}

Path create_run_directory(const std::string& name) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  const std::string stem = fmt::format("runs/{}-{:%Y%m%d-%H%M%S}", make_file_name(name), local);
  std::error_code error;
  std::filesystem::create_directory("runs", error);
  for (int attempt = 1; !error; ++attempt) {
    Path directory = attempt == 1 ? stem : fmt::format("{}-{}", stem, attempt);
    if (create_directory(directory, error)) return directory;
  }
  throw std::system_error(error,
                          "cannot create the directory " + stem + "; choose another with --out");
}

void write_exact_reports(const Path& directory, const ExactResult& exact) {
  const DirectoryLock lock(directory);
  const std::string results = dump_json(make_exact_json(exact), 1) + '\n';
  const Path file = directory / "results.json";
  if (!exists(file) || read_file(file) != results) {
    check_paths_unused(directory, FileNames{"run.json", "results.json", "report.html"});
  }
  write_file(file, results);
  write_file(directory / "report.html", render_exact_page(exact));
}

}  // namespace policyfit
