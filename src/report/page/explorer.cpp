#include "report/page/explorer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "exact/landscape.hpp"
#include "report/format.hpp"
#include "report/page/page.hpp"
#include "report/tables/exact_summary.hpp"

namespace policyfit {
namespace {

/// Geometrically spaced contour levels from the lowest KL to the 85th percentile; higher values
/// would use most of the colours.
Json compute_contour_levels(std::vector<double> kls) {
  constexpr int level_count = 28;
  std::ranges::sort(kls);
  const double low = std::max(0.02, 1.02 * kls.front());
  const double high = std::max(kls[kls.size() * 17 / 20], 4 * low);
  std::vector<double> levels(level_count);
  for (int i = 0; i < level_count; ++i)
    levels[i] = low * std::pow(high / low, i / (level_count - 1.0));
  return levels;
}

/// The maximum of a view's density axis.
double compute_density_maximum(const Json& view) {
  const auto get_max_density = [](const Json& distribution) {
    return std::ranges::max(distribution["density"].get<std::vector<double>>());
  };
  double max_density = get_max_density(view);
  for (const Json& optimum : view["e_projections"])
    max_density = std::max(max_density, get_max_density(optimum));
  return 1.12 * max_density;
}

std::string describe_optimum(const ExactPoint& point, const ExactProjection& optimum) {
  const int decimals = choose_decimals_for_sd(optimum.sd, choose_decimals(point.m_projection.sd));
  std::string text = fmt::format(
      "ends at {}: mean {}, sd {}, {} {}",
      optimum.is_global ? "a global optimum" : "a local optimum",
      format_fixed(optimum.mean, decimals), format_fixed(optimum.sd, decimals),
      point.divergence.is_reverse_kl() ? "KL" : "objective", format_nats(optimum.objective));
  if (optimum.collision_rate) text += ", collisions " + format_rate(*optimum.collision_rate);
  return text;
}

void annotate_axes(Json& axes) {
  for (const auto& [axis, key] :
       {std::pair("start_means", "startMeanTexts"), std::pair("start_sds", "startSdTexts")}) {
    Json texts = Json::array();
    for (const Json& value : axes[axis])
      texts.push_back(format_fixed(value, choose_decimals(axes["sd_range"][1])));
    axes[key] = std::move(texts);
  }
}

void annotate_view(Json& view, const ExactPoint& point, const Json& actions) {
  view["band"] = make_band_rows(point.collision_band, {actions.front(), actions.back()});
  view["levels"] = compute_contour_levels(view["kl"]);
  view["densityTop"] = compute_density_maximum(view);
  for (std::size_t i = 0; i < point.e_projections.size(); ++i)
    view["e_projections"][i]["ending"] = describe_optimum(point, point.e_projections[i]);
}

void annotate_frame(Json& frame, const ExactResult& exact, const Json& actions,
                    const Palette& palette) {
  const ExactPoint& point = exact.results.at(frame["index"]);
  frame["section"] = make_section_json({.heading = format_sweep_point(point.sweep),
                                        .lead = describe_exact_point(point),
                                        .tables{make_exact_table(point, exact.unit)}},
                                       palette);
  annotate_view(frame, point, actions);
  if (!frame.contains("close_up")) return;
  // The narrow optimum is shown in the close-up; exclude it from the full view's density scale.
  double min_sd = point.m_projection.sd;
  for (const ExactProjection& q : point.e_projections) {
    if (q.sd > frame["close_up"]["sd_range"][1].get<double>()) min_sd = std::min(min_sd, q.sd);
  }
  frame["densityTop"] = std::min(frame["densityTop"].get<double>(), 0.6 / min_sd);
  annotate_axes(frame["close_up"]);
  annotate_view(frame["close_up"], point, Json(frame["close_up"]["actions"]));
}

/// Transitions within a quarter of the sweep range share a label.
Json make_transition_rows(const ExactResult& exact) {
  const double range = std::abs(exact.results.back().sweep.front().get<double>() -
                                exact.results.front().sweep.front().get<double>());
  Json rows = Json::array();
  std::size_t label_index = 0;
  for (const Transition& transition : exact.transitions) {
    const std::string label = fmt::format("{:.3g}", transition.sweep_value);
    if (rows.empty() ||
        transition.sweep_value - rows[label_index]["at"].get<double>() > range / 4) {
      label_index = rows.size();
    } else {
      rows[label_index]["label"] =
          fmt::format("{:.3g}, {}{}", rows[label_index]["at"].get<double>(),
                      rows.size() > label_index + 1 ? "… " : "", label);
    }
    rows.push_back(
        {{"at", transition.sweep_value}, {"label", rows.size() == label_index ? label : ""}});
  }
  return rows;
}

bool are_all_reverse_kl(const ExactResult& exact) {
  return std::ranges::all_of(
      exact.results, [](const ExactPoint& point) { return point.divergence.is_reverse_kl(); });
}

/// Splits the branches where `global` changes, so that each line has one style.
Json make_branch_lines(const Json& branches, const std::vector<std::string>& names) {
  Json rows = Json::array();
  int line = 0;
  for (const Json& branch : branches) {
    ++line;
    for (std::size_t i = 0; i < branch.size(); ++i) {
      const auto add_row = [&](bool global) {
        rows.push_back(branch[i]);
        rows.back().update({{"line", line}, {"name", names[global ? 1 : 2]}});
      };
      if (i > 0 && branch[i]["global"] != branch[i - 1]["global"]) {
        add_row(branch[i - 1]["global"]);
        ++line;
      }
      add_row(branch[i]["global"]);
    }
  }
  return rows;
}

Chart make_branch_chart(const ExactResult& exact, const Json& branches,
                        const std::vector<std::string>& names) {
  Json rows = make_branch_lines(branches, names);
  for (const std::size_t index : make_strided_indices(exact.results.size(), 256)) {
    const ExactPoint& point = exact.results[index];
    rows.push_back({{"at", point.sweep.front()},
                    {"mean", point.m_projection.mean},
                    {"sd", point.m_projection.sd},
                    {"line", 0},
                    {"name", names[0]}});
  }
  const Json& sweep = exact.results.front().sweep;
  return {
      "branches",
      "Branches of the optima",
      fmt::format("The grey bar marks the chosen point. {}",
                  exact.transitions.empty() ? "" : "Dotted lines mark the transitions."),
      {{"rows", rows},
       {"transitions", make_transition_rows(exact)},
       {"xTitle", abbreviate_sweep_key(sweep.begin().key(), sweep)}},
      {{{"field", "mean"}, {"yTitle", append_unit("mean", exact.unit)}},
       {{"field", "sd"}, {"yTitle", append_unit("sd", exact.unit)}},
       {{"field", "kl"}, {"yTitle", are_all_reverse_kl(exact) ? "KL(q‖p) (nats)" : "objective"}}}};
}

/// A button for the frame nearest to each of the scenario's marks.
Json make_jump_buttons(const ExactResult& exact, const Json& frames) {
  Json jumps = Json::array();
  for (const double mark : exact.marks) {
    const auto nearest = std::ranges::min_element(frames, {}, [&](const Json& frame) {
      return std::abs(frame["sweep"].front().get<double>() - mark);
    });
    jumps.push_back({{"label", format_sweep_value((*nearest)["sweep"].front())},
                     {"index", nearest - frames.begin()}});
  }
  return jumps;
}

}  // namespace

Json make_explorer_json(const ExactResult& exact, const Palette& palette) {
  Json explorer = make_landscape_json(exact);
  annotate_axes(explorer);
  const Json actions = explorer["actions"];
  std::vector<Json> sweeps;
  for (Json& frame : explorer["frames"]) {
    annotate_frame(frame, exact, actions, palette);
    sweeps.push_back(frame["sweep"]);
  }

  const std::vector<std::string> names{"m-projection", "global optimum", "local optimum"};
  std::vector<std::string> colours;
  for (const std::string& series : get_exact_series_names())
    colours.push_back(palette.get_colour(series));
  const std::string suffix = exact.results.front().reward ? " before the squash" : "";
  explorer.update(
      Json{{"names", names},
           {"colours", colours},
           {"targetColour", palette.get_colour("")},
           {"title", are_all_reverse_kl(exact) ? "Reverse KL over the policies"
                                               : "The objective over the policies"},
           {"sliders", make_sliders_json(sweeps)},
           {"note", format_subsampling_note(sweeps.size(), exact.results.size())},
           {"actionTitle", append_unit("action", exact.unit)},
           {"meanTitle", append_unit("mean" + suffix, exact.unit)},
           {"sdTitle", append_unit("sd" + suffix, exact.unit)},
           {"jumps", make_jump_buttons(exact, explorer["frames"])},
           {"branches", exact.branches.empty()
                            ? Json()
                            : Json(make_branch_chart(exact, explorer["branches"], names))}});
  return explorer;
}

}  // namespace policyfit
