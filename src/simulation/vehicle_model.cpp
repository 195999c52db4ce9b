#include "simulation/vehicle_model.hpp"

#include <algorithm>

namespace policyfit {

VehicleModel::VehicleModel(const World& world, std::span<const std::string> observations)
    : radians_per_unit(get_radians_per_unit(world.vehicle)),
      line(world.track ? std::optional(CentreLine(world.track->points, world.track->closed,
                                                  world.track->preview / 2))
                       : std::nullopt),
      vehicle_(world.vehicle),
      time_step_(world.time_step),
      disturbance_(world.disturbance),
      observed_(find_state_variables(world, observations)),
      observes_track_(std::ranges::any_of(
          observed_, [](StateVariable variable) { return variable >= StateVariable::offset; })) {
  if (!world.track) return;
  track_width_ = world.track->width;
  preview_ = world.track->preview;
}

std::optional<DisturbanceSample> VehicleModel::sample_disturbance(RandomStream& random) const {
  if (disturbance_ == Disturbance()) return std::nullopt;
  const auto [position, heading] = disturbance_;
  return DisturbanceSample{{position * random.draw_normal(), position * random.draw_normal()},
                           heading * radians_per_unit * random.draw_normal()};
}

}  // namespace policyfit
