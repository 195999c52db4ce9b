#include "simulation/environment_registry.hpp"

#include "core/errors.hpp"
#include "core/text.hpp"
#include "simulation/vehicle_environment.hpp"

namespace policyfit {
namespace {

std::vector<EnvironmentType>& get_registry() {
  static std::vector<EnvironmentType> types = {
      {.keys =
           {{"gymnasium",
             "The id of a Gymnasium environment, such as Pendulum-v1. Requires the Python package.",
             ""},
            {"arguments", "Keyword arguments for gymnasium.make.", Json::object()}}},
  };
  return types;
}

const EnvironmentType* find_type(std::string_view name) {
  for (const EnvironmentType& type : get_registry()) {
    if (type.keys[0].name == name) return &type;
  }
  return nullptr;
}

}  // namespace

void register_environment(EnvironmentType type) {
  if (find_type(type.keys.at(0).name) != nullptr)
    throw std::invalid_argument("the environment " + type.keys[0].name + " is already registered");
  get_registry().push_back(std::move(type));
}

std::span<const EnvironmentType> get_environment_types() { return get_registry(); }

std::unique_ptr<Environment> WorldOptions::make_environment(
    const EnvironmentFactory& external) const {
  if (world) return std::make_unique<VehicleEnvironment>(*world);
  if (!environment) return nullptr;
  if (const auto& make = find_type(environment->type)->make) return make(*environment);
  if (external) return external(*environment);
  throw InputError(
      "world.{}: {} needs Python; run this scenario with `python -m policyfit run`, which in a "
      "checkout is `scripts/python -m policyfit run`",
      environment->type, escape_text(environment->get_name()));
}

}  // namespace policyfit
