#pragma once

#include <memory>
#include <optional>

#include "data/subsets.hpp"
#include "data/window.hpp"
#include "evaluation/evaluator.hpp"
#include "exact/surface.hpp"
#include "simulation/rollout.hpp"
#include "sources/log_cache.hpp"
#include "sources/options.hpp"
#include "training/training_set.hpp"

namespace policyfit {

/// Evaluation uses at most this many rows.
constexpr std::size_t max_test_rows = 20000;

/// The rest of the scenario, as far as a source depends on it.
struct SourceContext {
  std::optional<World> world;
  std::optional<FileSource> test_files;  ///< `demonstrations.test`
  Window window{};                       ///< Covers the windows of all policies.
  LogCache* logs = nullptr;              ///< Required to read files; must outlive the source.
};

struct DataSplit {
  std::shared_ptr<const Demonstrations> training;
  TestSet test;  ///< Only `rows` and `source` are set.
};

struct MemoryEstimate {
  double bytes = 0;
  std::string advice;  ///< How the user can reduce it.
};

/// Where demonstrations come from, and what is known about their distribution.
class DemonstrationSource {
 public:
  using SharedRows = std::shared_ptr<const Demonstrations>;

  explicit DemonstrationSource(SourceContext context) : context_(std::move(context)) {}
  virtual ~DemonstrationSource() = default;

  /// The column names, without rows, before any conversion to the world's observations.
  virtual Demonstrations get_columns() const = 0;
  /// All demonstrations, in the world's observations and with the window's past and future. A
  /// source that generates its rows needs no `training` to resample, so that is the default.
  virtual SharedRows load_rows(RandomStream random) const {
    return std::make_shared<Demonstrations>(resample_rows({}, {}, random, context_.window));
  }
  virtual DataSplit split_rows(const SharedRows& rows, RandomStream random) const = 0;
  /// Another data set from the same distribution as `training`.
  virtual Demonstrations resample_rows(const Demonstrations& training, BlockingMode blocking,
                                       RandomStream random, Window window) const = 0;
  /// The outcomes of the demonstrated episodes in `world`, where they can be determined. `random`
  /// is the stream that `load_rows` was given.
  virtual std::optional<RolloutSummary> summarise_episodes(const World& /*world*/,
                                                           std::optional<DecisionBand> /*band*/,
                                                           RandomStream /*random*/) const {
    return std::nullopt;
  }
  /// Memory for `copy_count` data sets.
  virtual MemoryEstimate estimate_memory(double copy_count) const = 0;

  // These require `has_known_density`, and throw std::logic_error otherwise.
  /// The true density as the target of `set`.
  virtual std::shared_ptr<const Target> make_target(const TrainingSet& set) const;
  /// Makes the true density the reference of `test`.
  virtual void set_reference(TestSet& test, const Standardisation& standardisation) const;

  /// The true density, if the exact solver can represent it; otherwise empty.
  virtual KnownTarget get_exact_target() const { return {}; }
  /// The largest sd floor that lets a policy match the true density, if that is known.
  virtual std::optional<double> get_max_sd_floor() const { return std::nullopt; }

  /// [rows, actions]: the expert's actions in the world's `states`. Requires `can_label_states`.
  virtual Matrix label_states(const Matrix& states, RandomStream random) const;

  // These throw InputError. Messages begin with `config_name`.
  /// Checks the columns, and any recorded motion, against the context's world.
  virtual void check_world() const;
  /// Checks that all demonstrated actions are within `bounds`: one for all actions, or one each.
  virtual void check_bounds(const std::string& config_name, const std::vector<Interval>& bounds,
                            RandomStream random) const;
  /// Checks that a saved policy can be evaluated against this source's density.
  virtual void check_saved_policy(const std::string& /*config_name*/,
                                  const Policy& /*policy*/) const {}

 protected:
  const SourceContext& context() const { return context_; }

 private:
  SourceContext context_;
};

/// Reads no file and draws no row.
std::shared_ptr<const DemonstrationSource> make_source(const SourceOptions& options,
                                                       const SourceContext& context = {});

// The implementations, one file each.
std::shared_ptr<const DemonstrationSource> make_source(const KnownMixture&, const SourceContext&);
std::shared_ptr<const DemonstrationSource> make_source(const KnownReward&, const SourceContext&);
std::shared_ptr<const DemonstrationSource> make_source(const FileSource&, const SourceContext&);
std::shared_ptr<const DemonstrationSource> make_source(const Driver&, const SourceContext&);

/// The first action outside `bounds`, if any.
std::optional<double> find_out_of_bounds_action(const Demonstrations& rows,
                                                std::span<const Interval> bounds);

/// The rows of `blocks`, with each block as one episode, so that intervals count blocks.
Demonstrations select_blocks(const Demonstrations& rows, std::span<const RowIndices> blocks);

}  // namespace policyfit
