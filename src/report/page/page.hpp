#pragma once

#include "report/page/chart.hpp"
#include "report/tables/table.hpp"

namespace policyfit {

/// A part of a page, shown in the order of its members.
struct Section {
  std::string heading;
  std::string lead;
  std::vector<std::string> phrases;
  std::vector<TextTable> tables;
  std::vector<std::string> warnings;
  std::vector<std::string> legend;
  std::vector<Chart> charts;
};

/// The section as web/scripts/page.js reads it.
Json make_section_json(const Section& section, const Palette& palette);

/// Slider data for web/scripts/elements.js: the swept `keys`, each with its `labels`, and in
/// `coordinates` each point's label indices.
Json make_sliders_json(std::span<const Json> sweeps);

/// A note that the page holds `shown_count` of `total_count` points; empty if they are equal.
std::string format_subsampling_note(std::size_t shown_count, std::size_t total_count);

/// One self-contained file: the templates, libraries and chart specs of web/ around `content`,
/// with the run's title, command and scenario.
std::string render_page(const RunDescription& run, Json content);

}  // namespace policyfit
