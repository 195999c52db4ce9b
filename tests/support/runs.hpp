#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include <catch2/catch_approx.hpp>

#include "experiment/run.hpp"
#include "support/files.hpp"

namespace policyfit::testing {

inline const std::string collision_band_yaml = "collision: {between: [-5, 5]}\n";

/// Runs a scenario, on POLICYFIT_TEST_DEVICE if that is set.
inline std::vector<ConfigResult> run_with_output_directory(const Path& output_directory,
                                                           const std::string& scenario,
                                                           std::vector<std::string> overrides) {
  RunRequest request{scenario, std::move(overrides), output_directory};
  if (const char* device = std::getenv("POLICYFIT_TEST_DEVICE")) request.device = device;
  return run_scenario(request).result.value().results;
}

inline std::vector<ConfigResult> run_test_scenario(const std::string& scenario,
                                                   std::vector<std::string> overrides = {}) {
  const TemporaryDirectory directory;
  return run_with_output_directory(directory.path() / "out", scenario, std::move(overrides));
}

inline std::vector<ConfigResult> run_yaml(const std::string& yaml,
                                          std::vector<std::string> overrides = {}) {
  const TemporaryDirectory directory;
  return run_test_scenario(directory.create_file("scenario.yaml", yaml), std::move(overrides));
}

/// Scenario YAML that reads `file`. `columns` holds the other keys of `demonstrations`.
inline std::string make_file_scenario(const Path& file, const std::string& columns) {
  return "demonstrations: {file: '" + file.string() + "', " + columns + "}\n";
}

inline Catch::Approx make_approx_within(double margin, double expected) {
  return Catch::Approx(expected).epsilon(0).margin(margin);
}

}  // namespace policyfit::testing
