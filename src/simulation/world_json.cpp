#include "simulation/world_json.hpp"

namespace policyfit {
namespace {

Json write_range(Interval range) { return {range.low, range.high}; }

Interval read_range(const Json& json) { return {json.at(0), json.at(1)}; }

Json write_vehicle(const Bicycle& bicycle) {
  return {{"type", "bicycle"},
          {"wheelbase", bicycle.wheelbase},
          {"speed", bicycle.speed},
          {"max_steering", bicycle.max_steering},
          {"angles", bicycle.radians ? "radians" : "degrees"}};
}

Json write_vehicle(const PointMover& mover) {
  Json json = {{"type", "point"}};
  if (mover.max_step) json["max_step"] = *mover.max_step;
  return json;
}

Vehicle read_vehicle(const Json& json) {
  if (json.at("type") == "point") {
    return json.contains("max_step") ? PointMover{json["max_step"].get<double>()} : PointMover{};
  }
  return Bicycle{json.at("wheelbase"), json.at("speed"), json.at("max_steering"),
                 json.at("angles") == "radians"};
}

}  // namespace

void to_json(Json& json, const World& world) {
  json = {{"vehicle",
           std::visit([](const auto& vehicle) { return write_vehicle(vehicle); }, world.vehicle)},
          {"obstacles", Json::array()}};
  for (const auto& [x, y, radius] : world.obstacles) {
    json["obstacles"].push_back({{"x", x}, {"y", y}, {"radius", radius}});
  }
  if (world.edges) json["edges"] = write_range(*world.edges);
  json["start"] = {{"x", write_range(world.start.x)}, {"y", write_range(world.start.y)}};
  if (world.start.heading) json["start"]["heading"] = write_range(*world.start.heading);
  if (const auto& track = world.track) {
    Json points = Json::array();
    for (const auto [x, y] : track->points) points.push_back({x, y});
    json["track"] = {{"points", points},
                     {"width", track->width},
                     {"closed", track->closed},
                     {"laps", track->laps},
                     {"preview", track->preview}};
  } else {
    json["goal"][world.goal.axis == Goal::Axis::x ? "x" : "y"] = world.goal.coordinate;
  }
  if (const auto [position, heading] = world.disturbance; world.disturbance != Disturbance()) {
    json["disturbance"] = {{"position", position}, {"heading", heading}};
  }
  json["time_step"] = world.time_step;
  json["max_steps"] = world.max_steps;
  json["rollouts"] = world.rollouts;
  if (!world.observe.empty()) json["observe"] = world.observe;
  if (!world.columns.empty()) json["columns"] = world.columns;
}

void from_json(const Json& json, World& world) {
  world = {.vehicle = read_vehicle(json.at("vehicle"))};
  for (const Json& obstacle : json.at("obstacles")) {
    world.obstacles.push_back({obstacle.at("x"), obstacle.at("y"), obstacle.at("radius")});
  }
  if (json.contains("edges")) world.edges = read_range(json["edges"]);
  const Json& start = json.at("start");
  world.start = {read_range(start.at("x")), read_range(start.at("y"))};
  if (start.contains("heading")) world.start.heading = read_range(start["heading"]);
  if (json.contains("track")) {
    const Json& track = json["track"];
    world.track = {.width = track.at("width"),
                   .closed = track.at("closed"),
                   .laps = track.at("laps"),
                   .preview = track.at("preview")};
    for (const Json& point : track.at("points")) {
      world.track->points.push_back({point.at(0), point.at(1)});
    }
  } else {
    const Json& goal = json.at("goal");
    world.goal = {goal.contains("x") ? Goal::Axis::x : Goal::Axis::y, goal.front()};
  }
  if (json.contains("disturbance")) {
    world.disturbance = {json["disturbance"].at("position"), json["disturbance"].at("heading")};
  }
  json.at("time_step").get_to(world.time_step);
  json.at("max_steps").get_to(world.max_steps);
  json.at("rollouts").get_to(world.rollouts);
  world.observe = json.value("observe", world.observe);
  world.columns = json.value("columns", world.columns);
}

}  // namespace policyfit
