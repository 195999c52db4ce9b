#include "experiment/inputs.hpp"

#include <bit>

#include <fmt/format.h>

#include "core/random.hpp"
#include "experiment/checks.hpp"
#include "policy_files/saved_policy.hpp"

namespace policyfit {

RunInputs::RunInputs(const Study& study, const Extensions& run_extensions)
    : extensions(run_extensions), logs_(extensions.tables) {
  for (const auto& [sweep, scenario] : study.points) {
    const Demonstrations columns = make_source(scenario)->get_columns();
    if (scenario.test) check_test_columns(*logs_.load(*scenario.test), columns);
    for (const Config& config : scenario.compare) {
      Window window = config.policy.window;
      if (const std::optional<Path>& path = config.saved) {
        if (!policies_.contains(*path)) policies_.emplace(*path, load_policy(*path));
        window = {.history = get_saved_policy(*path).architecture.window.history};
      }
      window_ = merge_windows(window_, window);
    }
    const std::optional<World>& world = scenario.world;
    if (world && world->track && world->track->file)
      tracks_.emplace(*world->track->file, world->track->points);
    check_scenario(scenario, *this);
  }
  check_extensions_are_used(study, extensions);
}

std::shared_ptr<const DemonstrationSource> RunInputs::make_source(const Scenario& scenario) const {
  return policyfit::make_source(
      scenario.demonstrations,
      {.world = scenario.world, .test_files = scenario.test, .window = window_, .logs = &logs_});
}

std::string RunInputs::compute_checksum() const {
  std::uint64_t state = 0;
  const auto hash_values = [&](const auto& values) {
    for (const auto value : values) {
      state = RandomStream(state ^ std::bit_cast<std::uint64_t>(static_cast<double>(value)))();
    }
  };
  for (const auto& [files, rows] : logs_.entries()) {
    hash_values(rows->observations.values);
    hash_values(rows->actions.values);
    hash_values(rows->weights);
    hash_values(rows->episodes);
    hash_values(rows->at_risk);
  }
  for (const auto& [path, points] : tracks_) {
    for (const auto [x, y] : points) hash_values(std::array{x, y});
  }
  for (const auto& [path, policy] : policies_) hash_values(serialise_policy(policy));
  return fmt::format("{:016x}", state);
}

}  // namespace policyfit
