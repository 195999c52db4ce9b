#pragma once

#include <functional>

#include <fmt/ranges.h>

#include "evaluation/action_profile.hpp"
#include "model/predict.hpp"
#include "policy_files/saved_policy.hpp"
#include "support/runs.hpp"

namespace policyfit::testing {

using RowWriter = std::function<std::string(RandomStream&, int)>;

/// A generator of synthetic CSV demonstrations.
struct SyntheticLog {
  std::string header;
  int row_count;
  RowWriter write_row;

  std::string generate_csv(std::uint64_t seed) const {
    RandomStream random(seed);
    std::string csv = header;
    for (int i = 0; i < row_count; ++i) csv += "\n" + write_row(random, i);
    return csv;
  }
};

/// A two-seed run on a synthetic log. Keeps the saved policies for evaluation on a test set.
class SyntheticLogRun {
 public:
  SyntheticLogRun(SyntheticLog log, const std::string& columns, const std::string& extra_yaml = "",
                  std::vector<std::string> overrides = {})
      : log_(std::move(log)) {
    overrides.insert(overrides.begin(), "seeds=2");
    const Path scenario = directory_.create_file(
        "scenario.yaml",
        make_file_scenario(directory_.create_file("log.csv", log_.generate_csv(21)), columns) +
            extra_yaml);
    results = run_with_output_directory(directory_.path() / "out", scenario, std::move(overrides));
  }

  Policy load_config_policy(std::size_t config_index) const {
    return load_output_policy(*results.at(config_index).seeds.at(0).policy);
  }
  Policy load_output_policy(const std::string& file) const {
    return load_policy(directory_.path() / "out" / file);
  }

  /// An independent sample of `row_count` rows from the log's generator.
  Demonstrations make_test_set(int row_count = 5000) const {
    const Path file = directory_.create_file(
        "fresh.csv", SyntheticLog{log_.header, row_count, log_.write_row}.generate_csv(22));
    return load_demonstrations(
        {.files = {file}, .action = results[0].actions, .observations = results[0].observations});
  }

  /// The collision rate of the config's first seed on the test set.
  double compute_test_collision_rate(std::size_t config_index) const {
    return ActionProfile(load_config_policy(config_index), make_test_set())
        .get_marginal(results[0].primary_action)
        .compute_probabilities(*results[0].collision_band)
        .inside;
  }

  std::vector<ConfigResult> results;

 private:
  TemporaryDirectory directory_;
  SyntheticLog log_;
};

/// The action mean and sd of `policy` at the scalar observation `x`.
inline Gaussian predict_moments(const Policy& policy, double x) {
  Matrix row(1, 1);
  row(0, 0) = x;
  return compute_mixture_moments(predict_distribution(policy, row).compute_marginals(0)[0]);
}

/// A sample of ½ N(−20, 5²) + ½ N(20, 5²).
inline double sample_bimodal_steering(RandomStream& random) {
  const double mode = random.draw_uniform() < 0.5 ? -20 : 20;
  return mode + 5 * random.draw_normal();
}

/// "PREFIX0,PREFIX1,…" with `count` names.
inline std::string make_csv_header(const char* prefix, int count) {
  std::vector<std::string> column_names(count);
  for (int i = 0; i < count; ++i) column_names[i] = fmt::format("{}{}", prefix, i);
  return fmt::to_string(fmt::join(column_names, ","));
}

inline std::vector<double> sample_normal_vector(RandomStream& random, int count) {
  std::vector<double> values(count);
  for (double& value : values) value = random.draw_normal();
  return values;
}

inline bool contains_note(const std::vector<std::string>& notes, std::string_view substring) {
  return fmt::to_string(fmt::join(notes, " ")).find(substring) != std::string::npos;
}

}  // namespace policyfit::testing
