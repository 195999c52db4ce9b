#include "report/page/page.hpp"

#include <array>
#include <filesystem>
#include <map>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "core/files.hpp"
#include "report/format.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_page_warnings = 30;
constexpr std::size_t max_scenario_bytes = 100'000;

Json make_table_json(const TextTable& table, const Palette& palette) {
  constexpr std::array roles{"main", "part", "reference"};
  Json columns = Json::array();
  for (const TextTable::Column& column : table.columns) {
    columns.push_back(
        {{"group", column.group}, {"heading", column.heading}, {"headline", column.is_headline}});
  }
  Json rows = Json::array();
  for (const TextTable::Row& row : table.rows) {
    Json cells = Json::array();
    for (const TextTable::Cell& cell : row.cells)
      cells.push_back(Json::array({cell.text, cell.interval}));
    rows.push_back({{"label", row.label},
                    {"role", roles[static_cast<std::size_t>(row.role)]},
                    {"colour", row.config.empty() ? Json() : Json(palette.get_colour(row.config))},
                    {"cells", cells}});
  }
  return {{"title", table.title},
          {"corner", table.label_heading},
          {"columns", columns},
          {"rows", rows}};
}

/// JSON with no "<" in it, so that no text can end its script element.
std::string dump_script_json(const Json& json) {
  return boost::replace_all_copy(dump_json(json), "<", "\\u003c");
}

Json load_chart_specs(const Path& directory) {
  std::map<std::string, Json> specs;
  for (const auto& file : std::filesystem::directory_iterator(directory))
    specs[file.path().stem()] = Json::parse(read_file(file));
  return specs;
}

}  // namespace

Json make_section_json(const Section& section, const Palette& palette) {
  Json tables = Json::array();
  for (const TextTable& table : section.tables) tables.push_back(make_table_json(table, palette));
  std::vector<std::string> warnings = section.warnings;
  if (warnings.size() > max_page_warnings) {
    warnings.resize(max_page_warnings);
    warnings.push_back(fmt::format("… and {} more.", section.warnings.size() - max_page_warnings));
  }
  return {{"heading", section.heading}, {"lead", section.lead}, {"phrases", section.phrases},
          {"tables", tables},           {"warnings", warnings}, {"legend", section.legend},
          {"charts", section.charts}};
}

Json make_sliders_json(std::span<const Json> sweeps) {
  const SweepGrid grid(sweeps);
  Json keys = Json::array();
  for (const auto& item : sweeps.front().items()) {
    const std::string name = abbreviate_sweep_key(item.key(), sweeps.front());
    Json labels = Json::array();
    for (std::size_t point = 0; point < sweeps.size(); ++point)
      labels[grid.coordinates[point][keys.size()]] =
          name + " = " + format_sweep_value(sweeps[point].at(item.key()));
    keys.push_back({{"name", name}, {"labels", labels}});
  }
  return {{"keys", keys}, {"places", grid.coordinates}};
}

std::string format_subsampling_note(std::size_t shown_count, std::size_t total_count) {
  if (shown_count == total_count) return "";
  return fmt::format(
      "This page holds {} of the {}: evenly spaced ones and, as far as they fit, any marks and "
      "both sides of each jump.",
      shown_count, format_count(total_count, "point"));
}

std::string render_page(const RunDescription& run, Json content) {
  const Path web = get_resource_directory() / "web";
  content["title"] = run.title.empty() ? "policyfit report" : run.title;
  content["command"] = run.command;
  content["scenario"] = run.scenario.size() <= max_scenario_bytes
                            ? run.scenario
                            : "# Too long to show; it is saved beside this page.";
  content["specs"] = load_chart_specs(web / "charts");

  // {{content}} is the data, and any other {{name}} is a file of web/.
  const std::string html_template = read_file(web / "page.html");
  std::string page;
  std::size_t offset = 0;
  for (std::size_t open = 0; (open = html_template.find("{{", offset)) != std::string::npos;) {
    const std::size_t close = html_template.find("}}", open);
    const std::string name = html_template.substr(open + 2, close - open - 2);
    page.append(html_template, offset, open - offset);
    page += name == "content" ? dump_script_json(content) : read_file(web / name);
    offset = close + 2;
  }
  return page.append(html_template, offset);
}

}  // namespace policyfit
