#include "report/terminal/terminal.hpp"

#include <algorithm>
#include <regex>
#include <sstream>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/random.hpp"
#include "report/format.hpp"
#include "report/points.hpp"
#include "report/sample_results.hpp"
#include "report/terminal/terminal_text.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

std::vector<std::string> split_into_lines(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// Collapses runs of spaces, after checking that each line fits in `max_line_width`.
std::string collapse_spaces(const std::string& text) {
  INFO(text);
  for (const std::string& line : split_into_lines(text))
    CHECK(get_display_width(line) <= max_line_width);
  return std::regex_replace(text, std::regex(" +"), " ");
}

std::string render_plain_run(const RunResult& run) {
  return collapse_spaces(render_run_text(run, ColourMode::plain));
}

}  // namespace

TEST_CASE("formatted values never round to a misleading 0%, 100% or -0.0") {
  CHECK(format_rate(0.191635) == "19.2%");
  CHECK(format_rate(0.001362) == "0.14%");
  CHECK(format_rate(0) == "0%");
  CHECK(format_rate(1e-9) == "<0.01%");
  CHECK(format_rate(0.99999) == ">99.9%");
  CHECK(format_whole_percent(0.9986) == ">99%");
  CHECK(format_fixed(-0.01, 1) == "0.0");
  CHECK(format_fixed(2.5e-12, choose_decimals(2.5e-12)) == "2.5e-12");
  CHECK(format_nats(15.31) == "15.3");
  CHECK(format_count(20000, "row") == "20,000 rows");
  CHECK(format_sweep_point(
            {{"world.obstacles.1.x", 9}, {"a.left.sd", 0.1 + 0.2}, {"a.right.sd", "wide"}}) ==
        "obstacles.1.x = 9, left.sd = 0.3, right.sd = wide");
}

TEST_CASE("strided indices increase from 0 to count - 1 and respect max_count") {
  RandomStream random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const std::size_t count = 1 + random.draw_index(300);
    const std::size_t max_count = 2 + random.draw_index(40);
    const auto indices = make_strided_indices(count, max_count);
    REQUIRE(indices.size() <= max_count);
    REQUIRE(indices.front() == 0);
    REQUIRE(indices.back() == count - 1);
    REQUIRE(std::ranges::adjacent_find(indices, std::greater_equal()) == indices.end());
  }
}

TEST_CASE("the obstacle's table separates the seed groups and shows the exact optima") {
  const std::string text = render_plain_run(make_obstacle_run());
  CHECK_THAT(text, ContainsSubstring("target: the true density"));
  CHECK_THAT(text, ContainsSubstring("\ndemonstrations 0.0 20.6 0.13% 50% 50%\n"));
  CHECK_THAT(text,
             ContainsSubstring("\nm-projection 0.0 20.6 0.724 0.693 19.2% ±0.2 100% 40% 40%\n"));
  CHECK_THAT(text, ContainsSubstring("\ne-projection 0.724 0.693 0.14% ±0.001 0%\n"));
  CHECK_THAT(text, ContainsSubstring("\n 4 seeds -20.0 5.0 "));
  CHECK_THAT(text, ContainsSubstring("\n 4 seeds 20.0 5.0 "));
  CHECK_THAT(text, ContainsSubstring("\n exact ±20.0 5.0 0.693 0.14%\n"));
  CHECK_THAT(text, ContainsSubstring("\n exact, local optimum 0.0 17.4 "));
  CHECK_THAT(text, ContainsSubstring("8 of 8 seeds ended on a worse, local optimum"));
  CHECK_THAT(text, ContainsSubstring("the luck of training, but not of the training data"));
  CHECK_THAT(text, ContainsSubstring("█") && ContainsSubstring("┴"));
  CHECK_THAT(text, !ContainsSubstring("coverage") && !ContainsSubstring("held-out"));
}

TEST_CASE("colour only adds ANSI escape sequences") {
  const std::string coloured = render_run_text(make_obstacle_run(), ColourMode::ansi);
  CHECK_THAT(coloured, ContainsSubstring("\x1b["));
  CHECK(std::regex_replace(coloured, std::regex("\x1b\\[[0-9;]*m"), "") ==
        render_run_text(make_obstacle_run(), ColourMode::plain));
}

TEST_CASE("failed seeds are shown as failed, with the reason") {
  RunResult run = make_obstacle_run();
  add_failed_seed(run.results[0], "the loss became NaN at step 12");
  run.results[1] = make_sample_config("reckless", {});
  add_failed_seed(run.results[1], "diverged");
  const std::string text = render_plain_run(run);
  CHECK_THAT(text, ContainsSubstring("\n 1 seed failed\n"));
  CHECK_THAT(text, ContainsSubstring("1 of 9 seeds failed: the loss became NaN at step 12."));
  CHECK_THAT(text, ContainsSubstring("\nreckless failed\n"));
}

TEST_CASE("a fitted density without a band gets the columns that apply to it") {
  ConfigResult config = make_sample_config("e-projection", {{0.3, 20}});
  config.collision_band.reset();
  config.band = config.demonstrations.band = {};
  config.metrics["collision_rate"] = config.metrics["collision_rate_at_mean"] =
      config.demonstrations.metrics["collision_rate"] = {};
  config.metrics["rare_share"] = 0.012;
  config.metrics["coverage"] = 0.52;
  config.switches_side = config.groups[0].switches_side = config.seeds[0].switches_side = true;
  config.target.fitted = config.resampled = true;
  config.target.held_out_log_likelihood = 1.25;
  config.actions.emplace_back("throttle");
  for (auto* moments :
       {&config.mean, &config.sd, &config.demonstrations.mean, &config.demonstrations.sd}) {
    moments->push_back(0.25);
  }
  config.demonstrations.skipped = {{"log.csv", "steering is empty", 7, {3, 9}}};
  const std::string text = render_plain_run({{"Mine"}, {config}});
  CHECK_THAT(text, ContainsSubstring("target: the fitted density (2 components)"));
  CHECK_THAT(text, ContainsSubstring("\ne-projection switches 20.0 0.724 0.693 1.20% 52.0%"));
  CHECK_THAT(text, ContainsSubstring("weight on mode") && ContainsSubstring("can be positive"));
  CHECK_THAT(text, ContainsSubstring("throttle") && ContainsSubstring("0.250 0.250"));
  CHECK_THAT(text,
             ContainsSubstring("log.csv: skipped 7 rows, steering is empty (lines 3, 9, …)."));
  CHECK_THAT(text, ContainsSubstring("luck of the data, training and") &&
                       !ContainsSubstring("collisions"));
}

TEST_CASE("a world adds rollout metrics for the policies and the driver") {
  ConfigResult config = make_sample_config("m-projection", {{0, 20}});
  config.world.emplace();
  config.rollouts = config.demonstrations.rollouts = {.rollouts = 100,
                                                      .success_rate = 0.8,
                                                      .off_road_rate = 0.15,
                                                      .time_out_rate = 0.05,
                                                      .clearance = 0.8,
                                                      .routes{{"L", 0.25}, {"R", 0.75}},
                                                      .route_entropy = 0.81,
                                                      .first_decision_rate = 0.17};
  config.metrics["success_rate"] = 0.8;
  config.intervals["success_rate"] = {0.77, 0.83};
  const std::string text = render_plain_run({{"Road"}, {config}});
  CHECK_THAT(text, ContainsSubstring("80.0% ±3.0 15.0% 5.00% 17.0%\n"));
  CHECK_THAT(text, ContainsSubstring("\ndemonstrations 0.800 0.81 25% 75%\n"));
  CHECK_THAT(text, ContainsSubstring("success off road time-out"));

  ConfigResult second = config;
  config.sweep = {{"seed", 1}};
  second.sweep = {{"seed", 2}};
  CHECK_THAT(render_plain_run({{"Road"}, {config, second}}),
             ContainsSubstring("2 80.0% 0% 15.0% 5.00%\n"));
}

TEST_CASE("user text is escaped, and wide characters keep the columns aligned") {
  CHECK(escape_control_characters("a\x1b[2J\n\xff\u202e") == R"(a\x1b[2J\n\xff\u202e)");
  CHECK(escape_control_characters(R"(C:\logs "조향각")") == R"(C:\logs "조향각")");
  CHECK(get_display_width("조향각 ±5") == 9);
  CHECK(truncate_to_width("조향각조향각", 7) == "조향각…");

  RunResult run{
      {"\x1b]0;title\a", "\r"},
      {make_sample_config("조향각\x1b[2J", {{0, 20}}), make_sample_config("plain", {{0, 20}})}};
  for (ConfigResult& config : run.results) config.actions = {"조향각\x9b"};
  run.results[0].notes = {"\x1b[H"};
  const std::string text = render_run_text(run, ColourMode::plain);
  CHECK(text.find_first_of("\x1b\a\r") == std::string::npos);
  std::vector<std::size_t> widths;
  for (const std::string& line : split_into_lines(text)) {
    if (line.ends_with("%")) widths.push_back(get_display_width(line));
  }
  CHECK(widths == std::vector(3, widths.at(0)));
}

TEST_CASE("a sweep of any length fits in 40 lines and shows where the optimum changes") {
  const std::string text = render_plain_run(make_sweep_run(301, 137));
  CHECK(split_into_lines(text).size() <= 40);
  CHECK_THAT(text, ContainsSubstring("\n136 0.13% 0.0 20.0 19.7% ±0.2 0.0 17.0 23.1% ±0.2\n137 "));
  CHECK_THAT(text, ContainsSubstring(" ±20.0 5.0 0.13%"));
  CHECK_THAT(text, ContainsSubstring("e-projection goes from covering every mode to one mode "
                                     "between gap = 136 and 137."));
  CHECK_THAT(text, !ContainsSubstring("m-projection goes") && ContainsSubstring("of 301 points"));
}

TEST_CASE("exact output lists every optimum and transition") {
  ExactResult exact = make_obstacle_exact_result();
  std::string text = collapse_spaces(render_exact_text(exact, ColourMode::plain));
  CHECK_THAT(text, ContainsSubstring("\nm-projection 0.000 20.616 0.72355 19.1635%\n"));
  CHECK_THAT(text, ContainsSubstring("\ne-projection, global -19.998 5.004 0.69305 0.1362%\n"));
  CHECK_THAT(text, ContainsSubstring("\ne-projection, local only 0.000 17.364 1.87120 22.6621%\n"));

  exact.results.resize(200, exact.results[0]);
  for (int gap = 0; gap < 200; ++gap) {
    exact.results[gap].sweep = {{"two_peaks.gap", gap}};
    exact.results[gap].mixture = make_two_peak_mixture(gap);
  }
  exact.transitions = {{"global", 5.60016}};
  text = collapse_spaces(render_exact_text(exact, ColourMode::plain));
  CHECK(split_into_lines(text).size() <= 40);
  CHECK_THAT(text, ContainsSubstring("\n199 0.00 20.62 0.724 19.2% ±20.00 5.00 0.693 0.14% 3\n"));
  CHECK_THAT(text,
             ContainsSubstring("At gap = 5.6002, the global optimum jumps to another branch."));
}
