#include <deque>
#include <mutex>
#include <ranges>

#include "core/errors.hpp"
#include "model/head.hpp"
#include "objectives/objective.hpp"

namespace policyfit {
namespace {

/// Append-only, so references stay valid. A later entry overrides an earlier one of the same type.
std::deque<Objective>& get_registry() {
  static std::deque<Objective> registry = {
      make_m_projection_objective(),       //
      make_e_projection_objective(),       //
      make_path_e_projection_objective(),  //
      make_alpha_objective(),              //
      make_jensen_shannon_objective(),     //
      make_mse_objective(),                //
      make_flow_matching_objective(),
  };
  return registry;
}

std::mutex registry_mutex;

const Objective* find_latest(std::string_view type) {
  for (const Objective& objective : std::views::reverse(get_registry())) {
    if (objective.definition.type == type) return &objective;
  }
  return nullptr;
}

}  // namespace

void register_objective(Objective objective) {
  const std::scoped_lock lock(registry_mutex);
  const std::string& type = objective.definition.type;
  if (const Objective* existing = find_latest(type);
      existing != nullptr && !existing->is_redefinable)
    throw std::invalid_argument("the objective " + type + " already exists; choose another name");
  get_registry().push_back(std::move(objective));
}

const Objective& find_objective(std::string_view type) {
  const std::scoped_lock lock(registry_mutex);
  const Objective* found = find_latest(type);
  if (found == nullptr) throw InputError("objective '{}' is not registered", type);
  return *found;
}

std::vector<ObjectiveDefinition> list_objectives() {
  const std::scoped_lock lock(registry_mutex);
  std::vector<ObjectiveDefinition> definitions;
  for (const Objective& objective : get_registry()) {
    if (find_latest(objective.definition.type) == &objective)
      definitions.push_back(objective.definition);
  }
  return definitions;
}

Definitions list_definitions() { return {list_objectives(), list_heads()}; }

}  // namespace policyfit
