#include "scenario/track_options.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "data/demonstrations.hpp"
#include "scenario/demonstration_options.hpp"

namespace policyfit {
namespace {

using namespace yaml;

constexpr std::size_t max_track_points = 100'000;

Type<Vector2> make_point_type() {
  const auto pair = make_list_type(make_number_type(), 2, 2);
  return {[=](const Node& node, Vector2& point) {
            std::vector<double> values{point.x, point.y};
            pair.read(node, values);
            point = {values[0], values[1]};
          },
          [](Vector2 point) { return Json{point.x, point.y}; }, pair.schema};
}

std::vector<Vector2> read_points(const Node& node, const Track& track) {
  Demonstrations table;
  try {
    const Node& file = *node.find("file");
    table = load_demonstrations({.base_directory = file.origin->directory,
                                 .files = {read_path(file)},
                                 .action = track.columns});
  } catch (const InputError& error) {
    node.throw_error_at(
        {"file"}, "{}{}", error.what(),
        node.find("columns") != nullptr ? "" : " (world.track.columns defaults to [x, y])");
  }
  if (table.actions.columns != 2) {
    node.throw_error_at({"columns", "file"}, "expected 2 columns, found {}", table.actions.columns);
  }
  if (table.row_count() > max_track_points) {
    node.throw_error_at({"file"}, "expected at most {} points, found {}; subsample the track",
                        max_track_points, table.row_count());
  }
  for (const SkippedRows& skipped : table.skipped) {
    if (!skipped.reason.ends_with("missing or not finite")) continue;
    node.throw_error_at(
        {"file"},
        "{}, line {}: {}; a missing point would change the track, so fix or delete the line",
        skipped.file, skipped.first_lines.at(0), skipped.reason);
  }
  std::vector<Vector2> points(table.row_count());
  for (std::size_t row = 0; row < table.row_count(); ++row) {
    points[row] = {table.actions(row, 0), table.actions(row, 1)};
  }
  return points;
}

/// The default for `closed`: true if the end points are close or laps > 1.
bool infer_closed(const Node& node, const Track& track) {
  const std::vector<Vector2>& points = track.points;
  std::vector<double> segment_lengths;
  for (std::size_t i = 1; i < points.size(); ++i)
    segment_lengths.push_back(compute_norm(points[i] - points[i - 1]));
  std::ranges::sort(segment_lengths);
  const double gap = compute_norm(points.back() - points.front());
  const bool leaves_start = std::ranges::any_of(points, [&](Vector2 point) {
    return compute_norm(point - points.front()) > std::max(gap, track.width);
  });
  const double median_length = points.size() >= 8 ? segment_lengths[segment_lengths.size() / 2] : 0;
  if (leaves_start && gap <= std::max(track.width, 1.5 * median_length)) return true;
  if (track.laps > 1 && gap > 2 * segment_lengths.back()) {
    node.throw_error_at({"laps"},
                        "laps = {} needs a closed track, but the end points are {:.3g} apart; "
                        "remove laps, or set `closed: true`",
                        track.laps, gap);
  }
  return track.laps > 1;
}

void finalise_track(const Node& node, Track& track) {
  if (track.file.has_value() == !track.points.empty()) {
    node.throw_error_at({"points", "file"},
                        "set exactly one of file and points for the centre line");
  }
  if (track.file) track.points = read_points(node, track);
  std::vector<Vector2>& points = track.points;
  const auto is_same_point = [&](Vector2 a, Vector2 b) {
    return compute_norm(a - b) <= 1e-9 * track.width;
  };
  points.erase(std::unique(points.begin(), points.end(), is_same_point), points.end());
  if (points.size() < 2)
    node.throw_error_at({"points", "file"}, "expected at least 2 distinct points, found {}",
                        points.size());
  if (node.find("closed") == nullptr) track.closed = infer_closed(node, track);
  if (track.closed && is_same_point(points.front(), points.back())) points.pop_back();
  if (track.closed && points.size() < 3) {
    node.throw_error_at({"closed", "laps", "points", "file"},
                        "a closed track needs 3 distinct points, found {}", points.size());
  }
  if (!track.closed && track.laps > 1) {
    node.throw_error_at(
        {"laps", "closed"},
        "an open track has 1 lap, found laps = {}; remove laps, or set `closed: true`", track.laps);
  }
  if (node.find("preview") == nullptr) track.preview = track.width;
}

}  // namespace

Type<Track> make_track_type() {
  const Type<Path> path = {
      [](const Node& node, Path& file) { file = node.origin->directory / read_path(node); },
      [](const Path& file) { return Json(file.string()); },
      {{"type", "string"}}};
  Type<Track> type = make_record_type<Track>({
      {"file", &Track::file, allow_null(path), "A table of the centre line's points, in order."},
      {"columns", &Track::columns, make_list_type(make_column_type(), 2, 2),
       "The file's columns for x and y."},
      {"points", &Track::points, make_list_type(make_point_type(), 2, max_track_points),
       "The centre line as [[x, y], ...], in place of a file."},
      {"width", &Track::width, make_positive_type(), "The distance between the edges.", required},
      {"closed", &Track::closed, make_boolean_type(),
       "Whether the last point joins the first; by default true if they are close or laps > 1."},
      {"laps", &Track::laps, make_integer_type(1, 10'000), "The number of laps of a closed track."},
      {"preview", &Track::preview, make_positive_type(),
       "The look-ahead distance of the curvature observation; by default the width."},
  });
  for (const char* key : {"points", "closed", "preview"})
    type.schema["properties"][key].erase("default");
  type.write = [write = type.write](const Track& track) {
    Json map = write(track);
    map.erase(track.file ? "points" : "columns");
    return map;
  };
  return add_validator(type, finalise_track);
}

}  // namespace policyfit
