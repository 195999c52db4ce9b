#include "report/page/html.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "exact/sweep_selection.hpp"
#include "report/format.hpp"
#include "report/page/chart_builders.hpp"
#include "report/page/explorer.hpp"
#include "report/page/page.hpp"
#include "report/sentences.hpp"
#include "report/sweep_changes.hpp"
#include "report/tables/exact_summary.hpp"
#include "report/tables/held_out_tables.hpp"
#include "report/tables/point_tables.hpp"
#include "report/tables/sweep_summary.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_page_sweep_rows = 16;
constexpr std::size_t max_detailed_points = 60;
/// With the libraries' 0.8 MB and the sweep's charts, this keeps a page under 3 MB.
constexpr std::size_t max_detail_bytes = 1'200'000;

Section make_point_section(Point point, const std::string& unit, const Palette& palette) {
  Section section{.phrases = describe_settings(point, unit),
                  .tables = make_point_tables(point, unit),
                  .warnings = collect_warnings(point),
                  .legend = make_table_legend(point),
                  .charts = make_point_charts(point, unit, palette)};
  if (should_show_held_out(point))
    std::ranges::move(describe_statistical_ties(point), std::back_inserter(section.warnings));
  const std::size_t plot_count = point.front().plot_data.size();
  if (const std::size_t count = point.front().actions.size(); plot_count < count)
    section.legend.push_back(
        fmt::format("The figures show {} of the {} actions.", plot_count, count));
  if (point.size() > max_series)
    section.legend.push_back(fmt::format("The figures show the first {} configs.", max_series));
  return section;
}

Section make_sweep_section(const RunResult& run, const Palette& palette) {
  const std::vector<Point> points = group_by_sweep_point(run);
  Section section{.phrases = describe_settings(run.results, run.unit),
                  .tables{make_sweep_table(run, max_page_sweep_rows)},
                  .charts = make_sweep_charts(run, palette)};
  section.phrases.insert(section.phrases.begin(),
                         describe_sweep_size(run.results.front().sweep, points.size()));
  if (run.results.front().world)
    section.tables.push_back(make_sweep_outcome_table(run, max_page_sweep_rows));
  if (should_show_held_out(run.results)) {
    std::ranges::move(
        make_held_out_sweep_tables(run, select_informative_points(points, max_page_sweep_rows)),
        std::back_inserter(section.tables));
  }
  section.warnings = collect_warnings(run.results);
  const std::vector<std::string> changes = describe_optimum_changes(points);
  if (changes.size() == 1) {
    section.lead = " " + changes.front();
  } else {
    section.warnings.insert(section.warnings.begin(), changes.begin(), changes.end());
  }
  section.legend = make_sweep_legend(section.tables.front(), run);
  return section;
}

/// One section per sweep point, for as many points as fit in `max_detail_bytes`.
Json make_point_details(const RunResult& run, const Palette& palette) {
  const std::vector<Point> points = group_by_sweep_point(run);
  for (std::size_t max_points = max_detailed_points; max_points >= 2;) {
    Json sections = Json::array();
    std::vector<Json> sweeps;
    std::size_t byte_count = 0;
    const std::vector<std::size_t> indices = select_informative_points(points, max_points);
    for (const std::size_t index : indices) {
      Section section = make_point_section(points[index], run.unit, palette);
      section.heading = format_sweep_point(sweeps.emplace_back(points[index].front().sweep));
      const Json json = make_section_json(section, palette);
      byte_count += dump_json(json).size();
      if (byte_count > max_detail_bytes) break;
      sections.push_back(json);
    }
    if (sections.size() == indices.size()) {
      return {{"sections", sections},
              {"sliders", make_sliders_json(sweeps)},
              {"note", format_subsampling_note(indices.size(), points.size())}};
    }
    max_points = sections.size();
  }
  return nullptr;
}

}  // namespace

std::string render_run_page(const RunResult& run, const std::optional<ExactResult>& exact) {
  std::vector<std::string> series = list_config_names(run);
  std::ranges::copy(get_exact_series_names(), std::back_inserter(series));
  const Palette palette(series);
  const bool is_sweep = group_by_sweep_point(run).size() > 1;
  Section summary = is_sweep ? make_sweep_section(run, palette)
                             : make_point_section(run.results, run.unit, palette);
  summary.lead.insert(0, describe_finding(run));
  if (!is_sweep) summary.heading = format_sweep_point(run.results.front().sweep);
  const bool has_exact_answers = std::ranges::any_of(run.results, [](const ConfigResult& config) {
    return !config.groups.empty() && config.groups.front().exact.has_value();
  });
  return render_page(run, {{"summary", make_section_json(summary, palette)},
                           {"swept", is_sweep},
                           {"points", is_sweep ? make_point_details(run, palette) : Json()},
                           {"explorer", exact ? make_explorer_json(*exact, palette) : Json()},
                           {"offersExplorer", has_exact_answers && !exact}});
}

std::string render_exact_page(const ExactResult& solved) {
  const ExactResult exact = remove_inactive_keys(solved);
  const Palette palette(get_exact_series_names());
  Section summary{.phrases = describe_exact_settings(exact),
                  .warnings = describe_inactive_keys(exact)};
  Json overview;
  if (exact.results.size() == 1) {
    const ExactPoint& point = exact.results.front();
    summary.lead = describe_exact_point(point);
    summary.tables = {make_exact_table(point, exact.unit)};
    summary.charts = {make_density_chart(make_density_curves(point), {},
                                         append_unit("action", exact.unit), palette)};
  } else {
    std::vector<std::string> transitions = describe_transitions(exact);
    if (!exact.marks.empty()) {  // An exploratory page lists its transitions last.
      summary.lead =
          "Move the slider, click a start, and see where the optima appear and which is best.";
    } else if (transitions.size() <= 3) {
      summary.lead = fmt::format("{}", fmt::join(std::exchange(transitions, {}), " "));
    }
    overview = make_section_json({.heading = "The whole sweep",
                                  .tables{make_exact_sweep_table(exact, max_page_sweep_rows)},
                                  .warnings = transitions},
                                 palette);
  }
  return render_page(exact, {{"summary", make_section_json(summary, palette)},
                             {"explorer", make_explorer_json(exact, palette)},
                             {"overview", overview}});
}

}  // namespace policyfit
