#pragma once

#include "evaluation/result.hpp"
#include "experiment/manifest.hpp"

namespace policyfit {

/// The work of a run directory. Processes that share one must agree on all but the command.
struct RunPlan : RunDescription {
  std::string inputs;              ///< A checksum of the data and saved policies.
  std::vector<std::string> units;  ///< A name for each config at each sweep point.
  std::string build{};             ///< A checksum of the library that trains them.
  bool has_checksums = true;       ///< Whether units/*.files list the files that the run wrote.
};

/// A run's directory. A unit's files are written first, and then its result in units/.
class RunDirectory {
 public:
  /// Creates or resumes the run in `path`. `outputs` are the files that its units will
  /// write. Throws InputError if `path` holds another run.
  RunDirectory(Path path, const RunPlan& plan, std::span<const std::string> outputs);
  /// Opens an existing run directory.
  explicit RunDirectory(Path path);

  const Path& path() const { return path_; }
  /// Whether the unit's result is stored with its stamp, and its files match their checksums.
  bool is_unit_finished(std::size_t unit) const;
  bool are_all_units_finished() const;
  void store_unit(std::size_t unit, const ConfigResult& result, const FileContents& files) const;

  /// Gathers all units and writes results.json, the CSV files and the report. Throws InputError
  /// naming the units that are missing.
  RunResult write_reports() const;

 private:
  Path get_unit_path(std::size_t unit, std::string_view extension = "json") const;
  /// Identifies the unit, the scenario, the data and the build.
  std::string make_stamp(std::size_t unit) const;
  ConfigResult read_result(std::size_t unit) const;

  Path path_;
  RunPlan plan_;
};

/// A run's report.html.
std::string render_report_html(const RunResult& run);

/// Creates runs/NAME-DATE-TIME, with a suffix if that exists.
Path create_run_directory(const std::string& name);

/// Writes results.json and report.html. Throws InputError if `directory` holds other results.
void write_exact_reports(const Path& directory, const ExactResult& exact);

}  // namespace policyfit
