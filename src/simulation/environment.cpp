#include "simulation/environment.hpp"

#include <numeric>
#include <set>

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace policyfit {
namespace {

/// A log may prefix a name with its group: `observations/goal[0]` for `goal[0]`.
std::optional<std::size_t> find_suffix(std::string_view name, std::span<const std::string> names) {
  if (const auto index = find_name(name, names)) return index;
  const std::size_t separator = name.find_first_of("/.");
  return separator == name.npos ? std::nullopt : find_suffix(name.substr(separator + 1), names);
}

std::vector<std::size_t> match_names(std::span<const std::string> names,
                                     std::span<const std::string> available,
                                     std::string_view role) {
  std::vector<std::size_t> indices;
  for (const std::string& name : names) {
    if (const auto index = find_suffix(name, available)) indices.push_back(*index);
  }
  const bool by_name = std::set(indices.begin(), indices.end()).size() == names.size();
  if (by_name && (role == "observations" || names.size() == available.size())) return indices;
  if (names.size() != available.size()) {
    throw InputError(
        "the policy's {0} are [{1}], but the environment's are [{2}]; choose as many {0}, in its "
        "order or by its names",
        role, escape_text(fmt::to_string(fmt::join(names, ", ")), 300),
        escape_text(fmt::to_string(fmt::join(available, ", ")), 300));
  }
  indices.resize(names.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace

ColumnMapping map_columns(const ColumnNames& agent, const ColumnNames& environment) {
  return {match_names(agent.observations, environment.observations, "observations"),
          match_names(agent.actions, environment.actions, "actions")};
}

std::pair<std::vector<std::string>, Matrix> Environment::tabulate_trajectory(
    const Trajectory& trajectory, const ColumnNames& agent) const {
  std::vector<std::string> names = agent.observations;
  names.insert(names.end(), agent.actions.begin(), agent.actions.end());
  names.emplace_back("reward");
  Matrix table(trajectory.actions.rows, names.size());
  for (std::size_t step = 0; step < table.rows; ++step) {
    auto cell = table.row(step).begin();
    for (const Matrix* part : {&trajectory.observations, &trajectory.actions, &trajectory.rewards})
      cell = std::ranges::copy(part->row(step), cell).out;
  }
  return {names, table};
}

}  // namespace policyfit
