#include "scenario/world_options.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "scenario/track_options.hpp"
#include "simulation/world_geometry.hpp"

namespace policyfit {
namespace {

using namespace yaml;
using ColumnMap = decltype(World::columns);

constexpr double radians_per_degree = std::numbers::pi / 180;
constexpr int max_rollout_steps = 100'000;
constexpr double max_driver_rows = 5e7;

void finalise_bicycle(const Node& node, Bicycle& bicycle) {
  const double degree = bicycle.radians ? radians_per_degree : 1;
  if (node.find("max_steering") == nullptr) bicycle.max_steering *= degree;
  if (bicycle.max_steering >= 90 * degree) {
    node.throw_error_at({"max_steering", "angles"},
                        "max_steering is {} {}; it must be less than {:g}", bicycle.max_steering,
                        bicycle.radians ? "radians" : "degrees", 90 * degree);
  }
}

Type<Vehicle> make_vehicle_type() {
  // `tag` backs the `type` key, which has a single valid value in each record.
  struct TaggedBicycle : Bicycle {
    bool tag = true;
  };
  struct TaggedPointMover : PointMover {
    bool tag = true;
  };
  const auto bicycle = add_validator(
      make_record_type<TaggedBicycle>({
          {"type", &TaggedBicycle::tag, make_enum_type<bool>({{"bicycle", true}}),
           "A kinematic bicycle; the action is its steering angle, positive to the left."},
          {"wheelbase", &Bicycle::wheelbase, make_positive_type(),
           "The distance between the axles."},
          {"speed", &Bicycle::speed, make_positive_type(), "Constant, in length per unit time."},
          {"max_steering", &Bicycle::max_steering, make_positive_type(),
           "The steering angle limit."},
          {"angles", &Bicycle::radians,
           make_enum_type<bool>({{"degrees", false}, {"radians", true}}),
           "The unit of steering and heading."},
      }),
      finalise_bicycle);
  const auto mover = make_record_type<TaggedPointMover>({
      {"type", &TaggedPointMover::tag, make_enum_type<bool>({{"point", true}}),
       "A point; the two actions are its displacement in one step.", required},
      {"max_step", &PointMover::max_step, allow_null(make_positive_type()),
       "Longer displacements are clamped to this length."},
  });
  const auto read_vehicle = [=](const Node& node, Vehicle& vehicle) {
    static const std::vector<std::string> types = {"bicycle", "point"};
    const auto read_alternative = [&]<typename Tagged>(const Type<Tagged>& type) {
      Tagged tagged;
      type.read(node, tagged);
      vehicle = tagged;
    };
    if (node.is_scalar())
      node.throw_error("expected a map; write {{type: {}}}", types[read_choice(node, types)]);
    const Node* type = node.find("type");
    type == nullptr || read_choice(*type, types) == 0 ? read_alternative(bicycle)
                                                      : read_alternative(mover);
  };
  const auto write_vehicle = [=](const Vehicle& vehicle) {
    const auto* as_bicycle = std::get_if<Bicycle>(&vehicle);
    return as_bicycle != nullptr ? bicycle.write({*as_bicycle})
                                 : mover.write({std::get<PointMover>(vehicle)});
  };
  return {read_vehicle, write_vehicle, make_union_schema(bicycle.schema, mover.schema)};
}

/// A number, or [low, high].
Type<Interval> make_start_range_type() {
  const Type<Interval> range = make_interval_type();
  const Type<double> scalar = make_number_type();
  return {[=](const Node& node, Interval& value) {
            if (!node.is_scalar()) return range.read(node, value);
            scalar.read(node, value.low);
            value.high = value.low;
          },
          [=](const Interval& value) {
            return value.low == value.high ? Json(value.low) : range.write(value);
          },
          make_union_schema(scalar.schema, range.schema)};
}

Type<Goal> make_goal_type() {
  struct GoalLine {
    std::optional<double> x;
    std::optional<double> y;
  };
  const auto line = make_record_type<GoalLine>({
      {"x", &GoalLine::x, allow_null(make_number_type()), "The goal is to reach this x."},
      {"y", &GoalLine::y, allow_null(make_number_type()), "The goal is to reach this y."},
  });
  return {[=](const Node& node, Goal& goal) {
            GoalLine parsed;
            line.read(node, parsed);
            if (parsed.x.has_value() == parsed.y.has_value()) {
              node.throw_error_at(
                  {"x", "y"}, "the goal is a line; set exactly one of x and y, as in {{x: 15}}");
            }
            goal = parsed.x ? Goal{Goal::Axis::x, *parsed.x} : Goal{Goal::Axis::y, *parsed.y};
          },
          [](const Goal& goal) {
            return Json{{goal.axis == Goal::Axis::x ? "x" : "y", goal.coordinate}};
          },
          line.schema};
}

/// Maps the world's variable names to the user's column names.
Type<ColumnMap> make_columns_type() {
  const Type<std::string> name = make_string_type();
  Json schema = make_map_schema();
  for (const World& world :
       {World{.vehicle = Bicycle{}, .track = Track()}, World{.vehicle = PointMover{}}}) {
    for (const auto& variables : {get_state_variables(world), get_action_variables(world)}) {
      for (const std::string& variable : variables) {
        add_key(schema, variable, name.schema, fmt::format("The column that holds {}.", variable),
                {});
      }
    }
  }
  return {[=](const Node& node, ColumnMap& columns) {
            check_keys(node, schema);
            for (const Node& entry : node.children) {
              if (!entry.is_removed()) name.read(entry, columns[entry.name]);
            }
          },
          [](const ColumnMap& columns) { return columns.empty() ? Json() : Json(columns); },
          schema};
}

void check_names(const Node& node, const World& world) {
  std::vector<std::string> variables = get_state_variables(world);
  for (std::size_t i = 0; i < world.observe.size(); ++i) {
    const Node& observe = *node.find("observe");
    const Node& entry = observe.is_list() ? observe.children[i] : observe;
    if (!world.track && find_name(entry.text, get_state_variables({.track = Track()})) > 2) {
      entry.throw_error("{} is measured from a track's centre line; add world.track, or remove it",
                        entry.text);
    }
    read_choice(entry, variables);
  }
  for (const std::string& variable : get_action_variables(world)) variables.push_back(variable);
  for (const auto& [variable, name] : world.columns) {
    if (std::ranges::count(variables, variable) > 0) continue;
    node.find("columns")->find(variable)->throw_error(
        "not a variable of this world; choose from {}", fmt::join(variables, ", "));
  }
  std::set<std::string> unique_names;
  for (const auto& names : {get_observation_names(world), get_action_names(world)}) {
    for (const std::string& name : names) {
      if (unique_names.insert(normalise_name(name)).second) continue;
      node.throw_error_at({"columns", "observe"}, "duplicate name {:?}; use each name once", name);
    }
  }
}

/// `owner` is the world or driver node that defines `start`.
void check_start(const Node& owner, const World& world, const StartRegion& start) {
  if (start.heading && !has_heading(world.vehicle)) {
    owner.throw_error_at({"start.heading"}, "a point has no heading; remove it");
  }
  for (std::size_t i = 0; i < world.obstacles.size(); ++i) {
    const auto [x, y, radius] = world.obstacles[i];
    const double distance = std::hypot(x - std::clamp(x, start.x.low, start.x.high),
                                       y - std::clamp(y, start.y.low, start.y.high));
    if (distance > radius) continue;
    const Node* obstacles = owner.find("obstacles");
    if (obstacles != nullptr)
      obstacles->children[i].throw_error("overlaps the start region; move it");
    owner.throw_error_at({"start"}, "obstacle {} overlaps the start region; move one of them",
                         i + 1);
  }
  if (world.track) {
    const WorldGeometry course(world);
    const CentreLine& line = *course.model.line;
    constexpr int grid_size = 8;
    for (int i = 0; i < (grid_size + 1) * (grid_size + 1); ++i) {
      const auto [row, column] = std::div(i, grid_size + 1);
      const Vector2 point{std::lerp(start.x.low, start.x.high, double(row) / grid_size),
                          std::lerp(start.y.low, start.y.high, double(column) / grid_size)};
      const auto reject_start = [&](std::string_view reason) {
        owner.throw_error_at({"start", "track"}, "start ({:g}, {:g}) {}", point.x, point.y, reason);
      };
      if (line.find_exit({point}, line.get_full_range(), world.track->width / 2))
        reject_start("is off the track; move it, or widen the track");
      if (!line.closed() && course.to_frenet(point).along >= line.get_length())
        reject_start("is at the end of the track; move it, or reverse the points");
    }
    return;
  }
  const bool along_x = world.goal.axis == Goal::Axis::x;
  const Interval along = along_x ? start.x : start.y;
  const Interval across = along_x ? start.y : start.x;
  const double first = (along_x ? world.start.x : world.start.y).low;
  if (std::min(first, along.low) <= world.goal.coordinate &&
      world.goal.coordinate <= std::max(first, along.high)) {
    owner.throw_error_at({"goal", "start"},
                         "the start region reaches the goal line at {:g}; move one of them",
                         world.goal.coordinate);
  }
  if (world.edges && (across.low <= world.edges->low || across.high >= world.edges->high)) {
    owner.throw_error_at(
        {"edges", "start"},
        "the start region is not between the edges, which limit {}; widen them or move it",
        along_x ? "y" : "x");
  }
}

void check_disturbance(const Node& owner, const World& world, Disturbance disturbance) {
  if (disturbance.heading > 0 && !has_heading(world.vehicle)) {
    owner.throw_error_at({"disturbance.heading"},
                         "a point has no heading; use disturbance.position");
  }
}

/// Copies the coordinates that `owner` omits from `defaults`.
void fill_start_defaults(const Node& owner, StartRegion& start, const StartRegion& defaults) {
  if (owner.find("start.x") == nullptr) start.x = defaults.x;
  if (owner.find("start.y") == nullptr) start.y = defaults.y;
}

/// The default step length on a track: the vehicle's, else width / 5.
double get_default_stride(const World& world) {
  const auto get_stride = [&](const auto& vehicle) { return vehicle.get_stride(world.time_step); };
  return std::visit(get_stride, world.vehicle).value_or(world.track->width / 5);
}

void finalise_world(const Node& node, World& world) {
  if (!world.track && node.find("goal") == nullptr) {
    node.throw_error("goal is missing; add a goal line such as `goal: {{x: 15}}`, or a track");
  }
  if (world.track) {
    if (const Node& conflict = node.find_error_node({"goal", "edges"});
        &conflict != &node && (conflict.name == "goal" || world.edges)) {
      conflict.throw_error(
          "track defines its own edges and goal; remove this key, or remove track");
    }
    const auto [x, y] = world.track->points.front();
    fill_start_defaults(node, world.start, {{x, x}, {y, y}});
    if (node.find("max_steps") == nullptr) {
      const double distance = WorldGeometry(world).model.line->get_length() * world.track->laps;
      world.max_steps = static_cast<int>(std::clamp<double>(
          2 * distance / get_default_stride(world), world.max_steps, max_rollout_steps));
    }
  }
  check_start(node, world, world.start);
  check_disturbance(node, world, world.disturbance);
}

Type<StartRegion> make_start_region_type() {
  return make_record_type<StartRegion>({
      {"x", &StartRegion::x, make_start_range_type(),
       "A number, or [low, high] to sample uniformly."},
      {"y", &StartRegion::y, make_start_range_type(),
       "A number, or [low, high] to sample uniformly."},
      {"heading", &StartRegion::heading, allow_null(make_start_range_type()),
       "A bicycle's heading, anticlockwise from the x axis; by default the direction of travel."},
  });
}

Type<Disturbance> make_disturbance_type() {
  return make_record_type<Disturbance>({
      {"position", &Disturbance::position, make_number_type(0),
       "The sd of the noise added to x and y at each step."},
      {"heading", &Disturbance::heading, make_number_type(0),
       "The sd of the heading noise at each step."},
  });
}

}  // namespace

Type<World> make_world_type() {
  const auto obstacle = make_record_type<Obstacle>({
      {"x", &Obstacle::x, make_number_type(), "The x of the centre.", required},
      {"y", &Obstacle::y, make_number_type(), "The y of the centre.", required},
      {"radius", &Obstacle::radius, make_positive_type(), "Should include the vehicle's radius.",
       required},
  });
  auto world = make_record_type<World>({
      {"vehicle", &World::vehicle, make_vehicle_type(), "The vehicle model."},
      {"obstacles", &World::obstacles, make_list_type(obstacle, 0, 1000), "Circular obstacles."},
      {"edges", &World::edges, allow_null(make_interval_type()),
       "The road's limits, in the coordinate that is not the goal's."},
      {"start", &World::start, make_start_region_type(),
       "The start region; by default a track's first point."},
      {"goal", &World::goal, make_goal_type(), "The goal line, such as {x: 15}."},
      {"track", &World::track, allow_null(make_track_type()),
       "A centre line and a width, in place of goal and edges."},
      {"disturbance", &World::disturbance, make_disturbance_type(),
       "Gaussian noise on the vehicle's motion."},
      {"time_step", &World::time_step, make_positive_type(), "A bicycle's control period."},
      {"max_steps", &World::max_steps, make_integer_type(1, max_rollout_steps),
       "The step limit per rollout."},
      {"rollouts", &World::rollouts, make_integer_type<std::size_t>(1, 100'000'000),
       "The number of rollouts per policy."},
      {"observe", &World::observe, make_one_or_list_type(make_string_type(), 0, 6),
       "The observations: by default x, y and a bicycle's heading. A track adds offset, "
       "heading_error and curvature."},
      {"columns", &World::columns, make_columns_type(),
       "The demonstrations' column names for the world's observations and actions."},
  });
  world.schema["properties"]["goal"].erase("default");
  world.write = [write = world.write](const World& value) {
    Json map = write(value);
    if (value.track) map.erase("goal");
    if (value.disturbance == Disturbance()) map.erase("disturbance");
    return map;
  };
  return add_validator(add_validator(world, check_names), finalise_world);
}

Type<Driver> make_driver_type() {
  return make_record_type<Driver>({
      {"episodes", &Driver::episodes, make_integer_type<std::size_t>(2, 10'000'000),
       "The number of episodes."},
      {"left_share", &Driver::left_share, make_number_type(0, 1),
       "The probability of passing an obstacle on its left."},
      {"clearance", &Driver::clearance, make_number_type(0),
       "The target distance from an obstacle's edge."},
      {"look_ahead", &Driver::look_ahead, make_positive_type(),
       "The distance to the pursued point."},
      {"stride", &Driver::stride, make_positive_type(), "The length of a point's step."},
      {"noise", &Driver::noise, make_number_type(0),
       "The sd of the noise on each action; by default 5 degrees, or a tenth of a point's stride."},
      {"start", &Driver::start, allow_null(make_start_region_type()),
       "The start region; by default the world's."},
      {"disturbance", &Driver::disturbance, allow_null(make_disturbance_type()),
       "The motion noise; by default the world's, and {} for none."},
  });
}

void finalise_driver(const Node& node, const std::optional<World>& world, Driver& driver) {
  if (!world)
    node.throw_error("a driver needs a world; add one, as the built-in scenario road does");
  if (driver.start) {
    fill_start_defaults(node, *driver.start, world->start);
    check_start(node, *world, *driver.start);
  }
  if (driver.disturbance) check_disturbance(node, *world, *driver.disturbance);
  if (const auto& track = world->track) {  // Scale the defaults to the track.
    if (node.find("stride") == nullptr) driver.stride = get_default_stride(*world);
    if (node.find("look_ahead") == nullptr)
      driver.look_ahead = std::max(3 * driver.stride, track->width / 2);
    if (node.find("clearance") == nullptr) driver.clearance = track->width / 8;
    if (node.find("episodes") == nullptr) {
      driver.episodes = std::clamp(40'000 / world->max_steps, 20, 2000);
    }
  }
  if (static_cast<double>(driver.episodes) * world->max_steps > max_driver_rows) {
    node.throw_error_at({"episodes"},
                        "{} episodes × {} steps is over the limit of {:.0f} rows; lower episodes "
                        "or world.max_steps",
                        driver.episodes, world->max_steps, max_driver_rows);
  }
  if (node.find("noise") != nullptr) return;
  driver.noise =
      std::visit([&](const auto& vehicle) { return vehicle.get_default_noise(driver.stride); },
                 world->vehicle);
}

}  // namespace policyfit
