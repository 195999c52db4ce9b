// Demonstrations that are read from files or in-memory tables.
#include <fmt/format.h>

#include "data/windows.hpp"
#include "simulation/columns.hpp"
#include "simulation/motion_check.hpp"
#include "simulation/states.hpp"
#include "simulation/vehicle_environment.hpp"
#include "sources/source.hpp"

namespace policyfit {
namespace {

/// Holds out the fifth of the blocks that is nearest to a fifth of the rows. Returns nothing if
/// that is too small a test set.
std::optional<DataSplit> hold_out_blocks(const Demonstrations& rows, RandomStream random) {
  constexpr std::size_t min_test_rows = 20;
  constexpr std::ptrdiff_t min_test_rows_at_risk = 10;
  const std::vector<RowIndices> blocks = split_into_blocks(rows, choose_blocking_mode(rows));
  const auto compute_size_error = [&](const RowIndices& fold) {
    return std::abs(5 * std::ssize(collect_block_rows(blocks, fold)) -
                    static_cast<std::ptrdiff_t>(rows.row_count()));
  };
  const RowIndices test_fold =
      std::ranges::min(assign_folds(blocks, 5, random), {}, compute_size_error);
  std::vector<RowIndices> test_blocks;
  for (const std::uint32_t block : test_fold) test_blocks.push_back(blocks[block]);
  Demonstrations test_rows = select_blocks(rows, test_blocks);

  const bool has_rows_at_risk = std::ranges::count(rows.at_risk, true) > 0;
  if (test_rows.row_count() < min_test_rows ||
      (has_rows_at_risk && std::ranges::count(test_rows.at_risk, true) < min_test_rows_at_risk))
    return std::nullopt;
  const RowIndices training_indices =
      get_complement_rows(collect_block_rows(blocks, test_fold), rows.row_count());
  return DataSplit{std::make_shared<Demonstrations>(select_rows(rows, training_indices)),
                   {.rows = std::move(test_rows), .source = TestSource::held_out}};
}

class LogSource final : public DemonstrationSource {
 public:
  LogSource(FileSource files, const SourceContext& source_context)
      : DemonstrationSource(source_context), files_(std::move(files)) {}

  Demonstrations get_columns() const override {
    const SharedRows log = context().logs->load(files_);
    return {log->observation_names, log->action_names};
  }

  SharedRows load_rows(RandomStream /*random*/) const override { return prepare_log(files_); }

  DataSplit split_rows(const SharedRows& rows, RandomStream random) const override {
    if (const auto& test_files = context().test_files) {
      const SharedRows log = prepare_log(*test_files);
      Demonstrations test_rows =
          select_blocks(*log, split_into_blocks(*log, choose_blocking_mode(*log)));
      test_rows.observation_names = rows->observation_names;
      test_rows.action_names = rows->action_names;
      return {rows, {.rows = std::move(test_rows), .source = TestSource::files}};
    }
    if (auto split = rows->observations.columns > 0 ? hold_out_blocks(*rows, random) : std::nullopt)
      return *std::move(split);
    return {rows, {.rows = *rows, .source = TestSource::training}};
  }

  Demonstrations resample_rows(const Demonstrations& training, BlockingMode blocking,
                               RandomStream random, Window /*window*/) const override {
    return draw_bootstrap_sample(training, blocking, random);
  }

  std::optional<RolloutSummary> summarise_episodes(const World& world,
                                                   std::optional<DecisionBand> band,
                                                   RandomStream /*random*/) const override {
    return replay_log(world, *context().logs->load(files_), band);
  }

  MemoryEstimate estimate_memory(double copy_count) const override {
    return {5e7 * copy_count, copy_count > 1 ? "lower seeds, since resample gives each its own data"
                                             : "choose fewer demonstrations.observations or files"};
  }

  void check_world() const override {
    const World& world = *context().world;
    const Demonstrations columns = get_columns();
    check_observations(world, get_converted_names(world, columns.observation_names));
    get_action_indices(world, columns.action_names);
    for (const FileSource& files : list_files()) check_motion(world, *context().logs->load(files));
  }

  void check_bounds(const std::string& /*config_name*/, const std::vector<Interval>& bounds,
                    RandomStream /*random*/) const override {
    for (FileSource& files : list_files()) {
      if (!find_out_of_bounds_action(*context().logs->load(files), bounds)) continue;
      // Only the reader knows the row's line number, so it reads the file again and throws.
      files.bounds = bounds;
      load_demonstrations(files, context().logs->tables);
    }
  }

 private:
  /// The training files, then any test files.
  std::vector<FileSource> list_files() const {
    return context().test_files ? std::vector{files_, *context().test_files} : std::vector{files_};
  }

  /// Converts a log to the world's observations, and adds the window's past and future.
  SharedRows prepare_log(const FileSource& files) const {
    const auto& [world, test_files, window, logs] = context();
    SharedRows log = logs->load(files);
    if (!world && window == Window()) return log;
    auto rows = std::make_shared<Demonstrations>(world ? convert_to_world(*world, *log) : *log);
    if (window == Window()) return rows;
    const int stride = world ? estimate_rows_per_step(*world, *log) : 1;
    add_context(*rows, window, stride);
    if (stride > 1) {
      rows->notes.push_back(fmt::format(
          "A step of the world covers {} rows of the log, so history and chunks go by that many.",
          stride));
    }
    return rows;
  }

  FileSource files_;
};

}  // namespace

std::shared_ptr<const DemonstrationSource> make_source(const FileSource& files,
                                                       const SourceContext& context) {
  return std::make_shared<LogSource>(files, context);
}

}  // namespace policyfit
