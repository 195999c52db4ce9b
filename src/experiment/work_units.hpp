#pragma once

#include <string>
#include <vector>

#include "scenario/study.hpp"

namespace policyfit {

/// One config at one sweep point: the smallest unit that is stored, skipped or sharded.
struct WorkUnit {
  std::size_t index;
  const SweepPoint* point;
  const Config* config;
  Path directory;  ///< Of its policies, relative to the run directory.

  // Paths relative to the run directory. A sweep point's first unit writes the shared files.
  std::string get_policy_path(std::size_t seed) const;
  std::string get_trajectories_path(std::size_t seed) const;
  std::string get_density_path() const;
  std::string get_driver_path() const;
  bool is_first() const { return config == point->scenario.compare.data(); }
  /// Every path that it may write.
  std::vector<std::string> list_files() const;
};

std::string format_unit_name(const std::string& config, const Json& sweep);

/// In the order of the results. The units point into `study`.
std::vector<WorkUnit> list_work_units(const Study& study);

}  // namespace policyfit
