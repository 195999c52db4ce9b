#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "scenario/options.hpp"
#include "scenario/scenario.hpp"

namespace policyfit {

/// The keys of `demonstrations`, and the source that is built from them.
struct DemonstrationOptions {
  struct TwoPeaks {
    double gap = 0;
    double sd = 1;
  };
  /// Values by observation name.
  template <typename T>
  using NamedValues = std::vector<std::pair<std::string, T>>;
  struct Peak : Component {
    NamedValues<double> mean_slope;
    NamedValues<double> log_weight_slope;
  };
  struct Observation {
    Interval uniform;
  };
  /// A path or glob and its base directory.
  struct FilePattern {
    Path directory;
    std::string pattern;
  };

  std::size_t source_index = 0;  ///< Index into the table of source types.
  SourceOptions source;
  std::optional<FileSource> test;
  DensityOptions density;

  TwoPeaks two_peaks;
  std::vector<Peak> mixture;
  NamedValues<Observation> observation_ranges;
  std::size_t count = KnownMixture().sample_count;

  std::vector<FilePattern> files;
  std::vector<FilePattern> test_files;
  std::vector<std::string> action;
  std::vector<std::string> observations;
  std::optional<std::string> episode;
  std::optional<std::string> weight;
  std::vector<double> scale;
  std::optional<RewardWeighting> reward_weighting;
  ReadOptions read_options;

  Reward reward;
  std::size_t reward_count = KnownReward().sample_count;

  Driver driver;
};

yaml::Type<DemonstrationOptions> make_demonstrations_type();

/// A column by name, number, range or pattern.
yaml::Type<std::string> make_column_type();

}  // namespace policyfit
