#include <algorithm>
#include <array>
#include <numeric>

#include "report/format.hpp"
#include "report/page/chart_builders.hpp"
#include "simulation/world_geometry.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_sampled_paths = 32;
constexpr std::size_t max_mean_paths = 8;
constexpr std::size_t max_drawn_obstacles = 500;
constexpr std::size_t max_track_points = 2000;

/// The ranges of x and y.
using Viewport = std::array<Interval, 2>;
enum class LineKind { edge, goal };
enum class PathKind { sampled, mean };

/// The bounding box of the start, goal, obstacles, edges and demonstrated paths. Policy paths
/// outside it are clipped.
Viewport compute_viewport(const World& world, const std::optional<RolloutSummary>& demonstrated) {
  Viewport view{world.start.x, world.start.y};
  const auto along = static_cast<std::size_t>(world.goal.axis);
  if (!world.track) extend_range(view[along], world.goal.coordinate);
  const auto include_circle = [&](double x, double y, double radius) {
    for (const double offset : {-radius, radius}) {
      extend_range(view[0], x + offset);
      extend_range(view[1], y + offset);
    }
  };
  if (world.track) {
    for (const auto [x, y] : world.track->points) include_circle(x, y, world.track->width / 2);
  }
  for (const Obstacle& obstacle : world.obstacles)
    include_circle(obstacle.x, obstacle.y, obstacle.radius);
  if (world.edges) {
    extend_range(view[1 - along], world.edges->low);
    extend_range(view[1 - along], world.edges->high);
  }
  for (const EpisodePath& path : demonstrated ? demonstrated->paths : std::vector<EpisodePath>()) {
    for (const auto& point : path.points) extend_range(view[1 - along], point[1 - along]);
  }
  const double extent = std::max(get_width(view[0]), get_width(view[1]));
  const auto pad_range = [&](Interval range, double min_fraction) {
    return widen_range(range, std::max(get_width(range) + 0.1 * extent, min_fraction * extent));
  };
  return {pad_range(view[0], 0.85), pad_range(view[1], 0.4)};
}

Json make_line_row(Vector2 from, Vector2 to, LineKind kind) {
  return {
      {"x", from.x}, {"x2", to.x}, {"y", from.y}, {"y2", to.y}, {"goal", kind == LineKind::goal}};
}

/// The line across `view` on which coordinate `axis` equals `position`.
Json make_axis_line(Viewport view, std::size_t axis, double position, LineKind kind) {
  view[axis] = {position, position};
  return make_line_row({view[0].low, view[1].low}, {view[0].high, view[1].high}, kind);
}

/// The finish line: at the track's end, or at the start of a closed track.
Json make_finish_line(const World& world) {
  const WorldGeometry course(world);
  const Vector2 start{std::midpoint(world.start.x.low, world.start.x.high),
                      std::midpoint(world.start.y.low, world.start.y.high)};
  const double along =
      world.track->closed ? course.to_frenet(start).along : course.model.line->get_length();
  const double half_width = world.track->width / 2;
  return make_line_row(course.to_cartesian({along, half_width}),
                       course.to_cartesian({along, -half_width}), LineKind::goal);
}

/// The centre line, which the chart strokes as wide as the track.
Json make_track_rows(const World& world, const Viewport& view) {
  if (!world.track) return Json::array();
  std::vector<std::array<double, 2>> points;
  const std::vector<Vector2>& centre_line = world.track->points;
  for (const Vector2& point : centre_line) {
    const bool is_visible = points.empty() || &point == &centre_line.back() ||
                            compute_norm(point - Vector2{points.back()[0], points.back()[1]}) >
                                get_width(view[0]) / 200;
    if (is_visible) points.push_back({point.x, point.y});
  }
  if (world.track->closed) points.push_back(points.front());
  return Json::array({sample_columns(points, {"x", "y"}, max_track_points)});
}

Json make_world_values(const World& world, const Viewport& view) {
  const auto along = static_cast<std::size_t>(world.goal.axis);
  Json lines = Json::array(
      {world.track ? make_finish_line(world)
                   : make_axis_line(view, along, world.goal.coordinate, LineKind::goal)});
  if (world.edges) {
    lines.push_back(make_axis_line(view, 1 - along, world.edges->low, LineKind::edge));
    lines.push_back(make_axis_line(view, 1 - along, world.edges->high, LineKind::edge));
  }
  Json obstacles = Json::array();
  for (const std::size_t index :
       make_strided_indices(world.obstacles.size(), max_drawn_obstacles)) {
    const Obstacle& obstacle = world.obstacles[index];
    // Vega sizes a circle by the square around it; this is its share of the panel's width squared.
    const double diameter = 2 * obstacle.radius / get_width(view[0]);
    obstacles.push_back({{"x", obstacle.x}, {"y", obstacle.y}, {"size", diameter * diameter}});
  }
  return {{"lines", lines},
          {"track", make_track_rows(world, view)},
          {"trackShare", world.track ? world.track->width / get_width(view[0]) : 0},
          {"obstacles", obstacles},
          {"xDomain", {view[0].low, view[0].high}},
          {"yDomain", {view[1].low, view[1].high}},
          {"aspect", get_width(view[1]) / get_width(view[0])}};
}

void add_paths(Json& panel, const World& world, const RolloutSummary& rollouts, PathKind kind) {
  const bool on_mean = kind == PathKind::mean;
  const std::size_t max_path_points = world.track ? 400 : 64;
  const std::size_t count =
      std::min(rollouts.paths.size(), on_mean ? max_mean_paths : max_sampled_paths);
  for (const EpisodePath& path : std::span(rollouts.paths).first(count)) {
    if (path.points.empty()) continue;
    std::vector<int> steps;
    for (const std::size_t i : make_strided_indices(path.points.size(), max_path_points))
      steps.push_back(path.steps.at(i));
    const Json row{{"path", panel["paths"].size()}, {"onMean", on_mean}, {"time", steps}};
    panel["paths"].push_back(sample_columns(path.points, {"x", "y"}, max_path_points, row));
    const auto [x, y] = path.points.back();
    if (path.outcome == Outcome::collision || path.outcome == Outcome::off_road)
      panel["hits"].push_back({{"x", x}, {"y", y}, {"onMean", on_mean}, {"time", steps.back()}});
  }
}

}  // namespace

Chart make_world_chart(Point point, const Palette& palette) {
  const World& world = *point.front().world;
  const std::optional<RolloutSummary>& demonstrated = point.front().demonstrations.rollouts;
  Chart chart{
      "world", "From above",
      "A few rollouts of each policy, sampling its actions (coloured) and acting on the mean "
      "(uncoloured). Red crosses are where sampled rollouts hit an obstacle or left the road, and "
      "rings where those on the mean did. The dashed line is "
      "the finish. Each percentage is the share of all sampled rollouts that " +
          std::string(world.track ? "failed." : "hit an obstacle."),
      make_world_values(world, compute_viewport(world, demonstrated))};
  const auto add_panel = [&](const std::string& name, const std::string& config,
                             const RolloutSummary& sampled) {
    const double rate = world.track ? sampled.get_failure_rate() : sampled.collision_rate;
    chart.panels.push_back({{"title", format_label(name, format_rate(rate))},
                            {"colour", palette.get_colour(config)},
                            {"paths", Json::array()},
                            {"hits", Json::array()}});
    add_paths(chart.panels.back(), world, sampled, PathKind::sampled);
  };
  if (demonstrated) add_panel("demonstrations", "", *demonstrated);
  for (const ConfigResult& config : point) {
    if (!config.rollouts) continue;
    add_panel(config.name, config.name, *config.rollouts);
    if (config.rollouts_at_mean)
      add_paths(chart.panels.back(), world, *config.rollouts_at_mean, PathKind::mean);
  }
  int last_step = 1;
  for (const Json& panel : chart.panels) {
    for (const Json& path : panel["paths"])
      last_step = std::max(last_step, path["time"].back().get<int>());
  }
  chart.values["lastStep"] = last_step;
  return chart;
}

}  // namespace policyfit
