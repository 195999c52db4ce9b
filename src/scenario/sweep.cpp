#include "scenario/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace policyfit {
namespace {

using namespace yaml;

constexpr std::size_t max_points = 100'000;

struct Range {
  double from = 0;
  double to = 0;
  double step = 1;
};

Type<Range> make_range_type() {
  return make_record_type<Range>({
      {"from", &Range::from, make_number_type(), "The first value.", required},
      {"to", &Range::to, make_number_type(), "The inclusive end of the range.", required},
      {"step", &Range::step, make_number_type(), "The increment; negative for a descending range."},
  });
}

std::vector<Node> expand_range(const Range& range, const Node& node) {
  const double steps = std::floor((range.to - range.from) / range.step + 1e-9);
  if (range.step == 0 || steps < 0) {
    node.throw_error_at({"step", "from", "to"},
                        "step {} gives no range from {} to {}; change step, or swap from and to",
                        range.step, range.from, range.to);
  }
  if (steps >= max_points) {
    node.throw_error_at({"step", "from", "to"},
                        "the range has {:.6g} values, over the limit of {}; increase step",
                        steps + 1, max_points);
  }
  // Rounding to 14 digits of the larger bound turns 3.3000000000000003 into 3.3, and 6e-17 into 0.
  const double magnitude = std::max({std::abs(range.from), std::abs(range.to), 1 / max_magnitude});
  const int decimals = std::max(0, 13 - static_cast<int>(std::floor(std::log10(magnitude))));
  std::vector<Node> values;
  for (int index = 0; index <= steps; ++index) {
    const double rounded =
        *node.make_scalar(fmt::format("{:.{}f}", range.from + index * range.step, decimals))
             .parse_number();
    values.push_back(node.make_scalar(fmt::format("{}", rounded == 0 ? 0 : rounded)));
  }
  return values;
}

SweepAxis read_axis(const Node& node, const Type<Range>& range_type) {
  SweepAxis axis{node.name};
  if (node.is_map()) {
    Range range;
    range_type.read(node, range);
    axis.values = expand_range(range, node);
    axis.specification = range_type.write(range);
  } else if (node.is_list()) {
    check_length(node, 1, max_points);
    axis.values = node.children;
    axis.specification = convert_to_json(node);
  } else {
    node.throw_error("expected a list of values or {{from, to, step}}, found {}",
                     node.format_value());
  }
  std::set<std::string> unique_values;
  for (Node& value : axis.values) {
    value.key = node.key;
    const std::string text = dump_json(convert_to_json(value));
    if (!unique_values.insert(text).second) value.throw_error("duplicate value {}; keep one", text);
  }
  return axis;
}

}  // namespace

Type<Sweep> make_sweep_type() {
  const Type<Range> range = make_range_type();
  const auto read_sweep = [range](const Node& node, Sweep& sweep) {
    if (node.kind != Node::Kind::null && !node.is_map()) {
      node.throw_error("expected a map such as {{seeds: [1, 2]}}, found {}", node.format_value());
    }
    for (const Node& entry : node.children) {
      if (entry.is_removed()) continue;
      if (entry.name == "sweep" || entry.name.starts_with("sweep.")) {
        entry.throw_error("sweep itself cannot be swept; name another key");
      }
      sweep.push_back(read_axis(entry, range));
      if (count_points(sweep) > max_points) {
        entry.throw_error(
            "the grid has {} points or more, over the limit of {}; sweep fewer values",
            count_points(sweep), max_points);
      }
    }
  };
  const auto write_sweep = [](const Sweep& sweep) {
    Json map;
    for (const SweepAxis& axis : sweep) map[axis.key] = axis.specification;
    return map;
  };
  return {read_sweep,
          write_sweep,
          {{"type", Json::array({"object", "null"})},
           {"additionalProperties",
            make_union_schema(make_list_schema(Json::object(), 1, max_points), range.schema)}}};
}

std::size_t count_points(const Sweep& sweep) {
  std::size_t count = 1;
  for (const SweepAxis& axis : sweep) count *= axis.values.size();
  return count;
}

std::vector<std::size_t> unravel_point_index(const Sweep& sweep, std::size_t point) {
  std::vector<std::size_t> indices(sweep.size());
  for (std::size_t axis = sweep.size(); axis-- > 0;) {
    indices[axis] = point % sweep[axis].values.size();
    point /= sweep[axis].values.size();
  }
  return indices;
}

}  // namespace policyfit
