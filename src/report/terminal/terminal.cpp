#include "report/terminal/terminal.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include <fmt/ranges.h>

#include "exact/sweep_selection.hpp"
#include "report/curves.hpp"
#include "report/format.hpp"
#include "report/sentences.hpp"
#include "report/sweep_changes.hpp"
#include "report/tables/exact_summary.hpp"
#include "report/tables/held_out_tables.hpp"
#include "report/tables/point_tables.hpp"
#include "report/tables/sweep_summary.hpp"
#include "report/terminal/terminal_text.hpp"

namespace policyfit {
namespace {

using TextList = std::vector<std::string>;
/// The visible edges of the collision band, keyed by the index of the cell that follows each.
using BandEdges = std::map<std::size_t, double>;

constexpr std::ptrdiff_t max_sweep_lines = 40;
constexpr std::size_t max_terminal_sweep_rows = 26;
constexpr std::size_t sketch_width = 60;
constexpr std::size_t sketch_label_width = 35;

/// Resamples `curve` to `sketch_width` cells, preserving its relative mass.
std::array<double, sketch_width> compute_cell_masses(const DensityCurve& curve) {
  std::array<double, sketch_width> masses{};
  for (std::size_t part = 0; part < sketch_width * curve.size(); ++part)
    masses[part / curve.size()] += curve[part / sketch_width];
  return masses;
}

BandEdges find_visible_edges(Interval view, std::optional<Interval> band) {
  BandEdges edges;
  if (!band) return edges;
  for (const double edge : {band->low, band->high}) {
    if (edge < view.low || edge > view.high) continue;
    auto cell = static_cast<std::size_t>(
        std::lround((edge - view.low) / (view.high - view.low) * double(sketch_width)));
    if (edges.contains(cell)) ++cell;
    if (cell < sketch_width) edges[cell] = edge;
  }
  return edges;
}

std::string format_plot_label(const Densities::Curve& curve) {
  return truncate_to_width(curve.label, sketch_label_width - curve.label_suffix.size()) +
         curve.label_suffix;
}

std::string render_plot_curve(const Densities::Curve& curve, const BandEdges& edges,
                              const TerminalStyles& styles) {
  const auto masses = compute_cell_masses(curve.values);
  const double peak = std::ranges::max(masses);
  std::string line;
  std::string run;
  for (std::size_t cell = 0; cell < sketch_width; ++cell) {
    if (edges.contains(cell))
      line += styles.apply_config_colour(curve.config, std::exchange(run, "")) +
              styles.apply_faint("│");
    const double height = peak > 0 ? masses[cell] / peak : 0;
    run += get_bar_glyph(height < 0.03 ? 0 : height);
  }
  return line + styles.apply_config_colour(curve.config, trim_trailing_spaces(run));
}

/// The axis line and the label line. Band edge labels take priority over the labels of the ends.
std::array<std::string, 2> render_plot_axis(Interval view, const BandEdges& edges) {
  const int decimals = std::max(0, choose_decimals((view.high - view.low) / 2) - 1);
  const std::size_t width = sketch_width + edges.size();
  std::string axis;
  std::string labels(width, ' ');
  enum class Alignment { left, right };
  const auto add_label = [&](std::size_t column, const std::string& text, Alignment alignment) {
    if (alignment == Alignment::right) column -= std::min(column, text.size() - 1);
    const std::size_t from = column == 0 ? 0 : column - 1;
    if (labels.find_first_not_of(' ', from) > column + text.size())
      labels.replace(column, text.size(), text);
  };
  std::size_t edge_count = 0;
  for (std::size_t cell = 0; cell < sketch_width; ++cell) {
    if (edges.contains(cell)) {
      axis += "┴";
      add_label(cell + edge_count, fmt::format("{:.10g}", edges.at(cell)),
                edge_count == 0 ? Alignment::right : Alignment::left);
      ++edge_count;
    }
    axis += "─";
  }
  add_label(0, format_fixed(view.low, decimals), Alignment::left);
  add_label(width - 1, format_fixed(view.high, decimals), Alignment::right);
  return {axis, trim_trailing_spaces(labels)};
}

/// A line of bar glyphs per curve, scaled to its own peak, above an axis. │ marks the band's edges.
std::string render_density_plot(const Densities& densities, const TerminalStyles& styles) {
  const std::vector<double>& actions = densities.actions;
  if (actions.empty()) return "";
  const double half_bin = (actions[1] - actions[0]) / 2;
  const Interval view{actions.front() - half_bin, actions.back() + half_bin};
  const auto edges = find_visible_edges(view, densities.collision_band);

  std::size_t indent = 0;
  for (const auto& curve : densities.curves)
    indent = std::max(indent, get_display_width(format_plot_label(curve)) + 3);
  std::string text;
  for (const auto& curve : densities.curves)
    text += fmt::format("{:{}}{}\n", format_plot_label(curve), indent,
                        render_plot_curve(curve, edges, styles));
  for (const std::string& line : render_plot_axis(view, edges))
    text += fmt::format("{:{}}{}\n", "", indent, styles.apply_faint(line));
  return text;
}

/// Wraps the first `max_count` of `texts`, and counts the rest.
std::string render_text_lines(const TextList& texts, std::size_t max_count) {
  std::string lines;
  for (std::size_t i = 0; i < std::min(texts.size(), max_count); ++i) lines += wrap_text(texts[i]);
  if (texts.size() > max_count) lines += fmt::format("… and {} more.\n", texts.size() - max_count);
  return lines;
}

std::string render_faint_lines(const TextList& texts, const TerminalStyles& styles) {
  std::string lines = render_text_lines(texts, texts.size());
  if (lines.empty()) return "";
  lines.pop_back();
  return styles.apply_faint(lines) + "\n";
}

std::string render_terminal_heading(const std::string& title, const TextList& phrases,
                                    const TerminalStyles& styles) {
  TextList lines;
  for (const std::string& phrase : phrases) {
    if (lines.empty() ||
        get_display_width(lines.back()) + 3 + get_display_width(phrase) > max_line_width) {
      lines.push_back(phrase);
    } else {
      lines.back() += " · " + phrase;
    }
  }
  return (title.empty() ? "" : styles.apply_bold(truncate_to_width(title, max_line_width)) + "\n") +
         render_faint_lines(lines, styles);
}

/// Separates the non-empty `parts` with blank lines.
std::string join_paragraphs(TextList parts) {
  std::erase(parts, "");
  return fmt::format("{}", fmt::join(parts, "\n"));
}

/// `render_summary(max_rows)` for the largest row count that stays within `max_sweep_lines`.
std::string render_within_line_limit(const auto& render_summary) {
  for (std::size_t max_rows = max_terminal_sweep_rows;; max_rows -= 2) {
    std::string text = render_summary(max_rows);
    if (max_rows <= 4 || std::ranges::count(text, '\n') <= max_sweep_lines) return text;
  }
}

std::string render_point_text(const RunResult& run, const TerminalStyles& styles) {
  const Point point = run.results;
  TextList phrases = describe_settings(point, run.unit);
  if (!point.front().sweep.empty()) phrases.push_back(format_sweep_point(point.front().sweep));
  TextList parts{render_terminal_heading(run.title, phrases, styles)};
  for (const TextTable& table : make_point_tables(point, run.unit))
    parts.push_back(render_text_table(table, styles));
  parts.push_back(render_density_plot(make_density_curves(point), styles));
  parts.push_back(
      render_text_lines(collect_warnings(point), 20) +
      render_text_lines(should_show_held_out(point) ? describe_statistical_ties(point) : TextList(),
                        3) +
      render_faint_lines(make_table_legend(point), styles));
  return join_paragraphs(parts);
}

std::string render_sweep_text(const RunResult& run, const TerminalStyles& styles) {
  const std::vector<Point> points = group_by_sweep_point(run);
  TextList phrases = describe_settings(run.results, run.unit);
  phrases.insert(phrases.begin(), describe_sweep_size(run.results.front().sweep, points.size()));
  const std::string notes = render_text_lines(describe_optimum_changes(points), 4) +
                            render_text_lines(collect_warnings(run.results), 4);
  const std::string header = render_terminal_heading(run.title, phrases, styles);
  return render_within_line_limit([&](std::size_t max_rows) {
    const TextTable table = make_sweep_table(run, max_rows);
    TextList parts{header, render_text_table(table, styles)};
    // The coverage table and a world's held-out tables are only in the HTML report, to save lines.
    if (run.results.front().world) {
      parts.push_back(render_text_table(make_sweep_outcome_table(run, max_rows), styles));
    } else if (should_show_held_out(run.results)) {
      const auto held_out =
          make_held_out_sweep_tables(run, select_informative_points(points, max_rows));
      for (std::size_t i = 0; i < std::min<std::size_t>(held_out.size(), 2); ++i)
        parts.push_back(render_text_table(held_out[i], styles));
    }
    parts.push_back(notes + render_faint_lines(make_sweep_legend(table, run), styles));
    return join_paragraphs(parts);
  });
}

}  // namespace

std::string render_run_text(const RunResult& run, ColourMode colour) {
  if (run.results.empty()) return "";
  const TerminalStyles styles(colour, make_colour_order(list_config_names(run)));
  if (group_by_sweep_point(run).size() == 1) return render_point_text(run, styles);
  return render_sweep_text(run, styles);
}

std::string render_exact_text(const ExactResult& solved, ColourMode colour) {
  if (solved.results.empty()) return "";
  const ExactResult exact = remove_inactive_keys(solved);
  const TerminalStyles styles(colour, get_exact_series_names());
  const std::string header =
      render_terminal_heading(exact.title, describe_exact_settings(exact), styles) +
      render_text_lines(describe_inactive_keys(exact), 4);
  const std::size_t point_count = exact.results.size();
  if (point_count == 1) {
    return join_paragraphs(
        {header, render_text_table(make_exact_table(exact.results[0], exact.unit), styles),
         render_density_plot(make_density_curves(exact.results[0]), styles)});
  }
  return render_within_line_limit([&](std::size_t max_rows) {
    const TextTable table = make_exact_sweep_table(exact, max_rows);
    std::string notes = render_text_lines(describe_transitions(exact), 10);
    if (table.rows.size() < point_count) {
      const std::string hint = fmt::format("Shown: {} of {}. --json prints them all.",
                                           table.rows.size(), format_count(point_count, "point"));
      notes += render_faint_lines({hint}, styles);
    }
    return join_paragraphs({header, render_text_table(table, styles), notes});
  });
}

}  // namespace policyfit
