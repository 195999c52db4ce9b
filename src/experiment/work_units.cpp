#include "experiment/work_units.hpp"

#include <set>

#include <fmt/format.h>

#include "core/text.hpp"

namespace policyfit {

std::string WorkUnit::get_policy_path(std::size_t seed) const {
  return (directory / fmt::format("seed-{}.safetensors", seed)).generic_string();
}

std::string WorkUnit::get_trajectories_path(std::size_t seed) const {
  return (directory / fmt::format("seed-{}-trajectories.csv", seed)).generic_string();
}

std::string WorkUnit::get_density_path() const {
  return (directory.parent_path() / "density.safetensors").generic_string();
}

std::string WorkUnit::get_driver_path() const {
  return (directory.parent_path() / "driver.csv").generic_string();
}

std::vector<std::string> WorkUnit::list_files() const {
  const Scenario& scenario = point->scenario;
  std::vector<std::string> paths;
  for (int seed = 0; seed < (config->saved ? 1 : scenario.seeds); ++seed) {
    paths.push_back(get_policy_path(seed));
    if (scenario.has_environment()) paths.push_back(get_trajectories_path(seed));
  }
  if (is_first() && scenario.density.fitted) paths.push_back(get_density_path());
  if (is_first() && get_capabilities(scenario.demonstrations).is_simulated)
    paths.push_back(get_driver_path());
  return paths;
}

std::string format_unit_name(const std::string& config, const Json& sweep) {
  std::string text = config;
  for (const auto& [key, value] : sweep.items()) {
    text += fmt::format(", {}={}", key, dump_json(value));
  }
  return text;
}

std::vector<WorkUnit> list_work_units(const Study& study) {
  std::vector<WorkUnit> units;
  for (const SweepPoint& point : study.points) {
    const Path directory =
        point.sweep.empty() ? "" : fmt::format("point-{}", &point - study.points.data() + 1);
    std::set<std::string> used_names = {"units"};
    for (const Config& config : point.scenario.compare) {
      std::string name = make_file_name(config.name);
      for (int suffix = 2; !used_names.insert(name).second; ++suffix) {
        name = fmt::format("{}-{}", make_file_name(config.name), suffix);
      }
      units.push_back({units.size(), &point, &config, directory / name});
    }
  }
  return units;
}

}  // namespace policyfit
