#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "experiment/extensions.hpp"
#include "model/policy.hpp"
#include "scenario/study.hpp"
#include "sources/source.hpp"

namespace policyfit {

/// The data files and saved policies that a study names, each read once.
class RunInputs {
 public:
  /// Reads them, and throws InputError where a scenario does not fit its data. `run_extensions`
  /// must outlive this object.
  RunInputs(const Study& study, const Extensions& run_extensions);

  /// The source of one of the study's scenarios. It must not outlive this object.
  std::shared_ptr<const DemonstrationSource> make_source(const Scenario& scenario) const;
  const Policy& get_saved_policy(const Path& path) const { return policies_.at(path); }

  /// A checksum of every value that was read.
  std::string compute_checksum() const;

  const Extensions& extensions;

 private:
  mutable LogCache logs_;  ///< Complete after construction, so threads only read it.
  std::map<Path, Policy> policies_;
  std::map<Path, std::vector<Vector2>> tracks_;
  Window window_;  ///< Covers the windows of all policies.
};

}  // namespace policyfit
