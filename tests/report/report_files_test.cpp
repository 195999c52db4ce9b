#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/random.hpp"
#include "report/page/html.hpp"
#include "report/sample_results.hpp"
#include "report/tables/csv.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

namespace {

/// Parses the page's embedded JSON, up to the first </script.
Json parse_page_content(const std::string& page) {
  const std::string opening_tag = R"(<script id="content" type="application/json">)";
  const std::size_t start = page.find(opening_tag) + opening_tag.size();
  return Json::parse(page.substr(start, page.find("</script", start) - start));
}

std::vector<std::string> list_chart_specs(const Json& section) {
  std::vector<std::string> specs;
  for (const Json& chart : section["charts"]) specs.push_back(chart["spec"]);
  return specs;
}

/// A config whose plot data exceeds every size limit of the page.
ConfigResult make_oversized_config(const std::string& name) {
  RandomStream random(3);
  ConfigResult config =
      make_sample_config(name, {{-20, 5}, {-10, 5}, {0, 17}, {10, 5}, {20, 5}}, 10);
  PlotData& plots = config.plot_data;
  plots.steps.assign(300, 1);
  for (auto& losses : plots.losses) {
    losses.resize(300);
    std::ranges::generate(losses, [&] { return random.draw_normal(); });
  }
  ScatterPlotData scatter{"offset"};
  EpisodePath path{Outcome::collision};
  for (int row = 0; row < 1000; ++row) {
    scatter.demonstrations.push_back({random.draw_normal(), random.draw_normal()});
    scatter.policy.push_back({random.draw_normal(), random.draw_normal(), random.draw_normal()});
    if (row < 200) path.points.push_back({random.draw_normal(), random.draw_normal()});
  }
  path.steps.resize(path.points.size());
  std::iota(path.steps.begin(), path.steps.end(), 0);
  plots.observations.assign(3, scatter);
  config.world.emplace();
  config.rollouts = config.rollouts_at_mean = {.paths = std::vector(max_recorded_paths, path)};
  return config;
}

}  // namespace

TEST_CASE("results.csv has one row per policy, and a failed seed has no metrics") {
  RunResult run = make_sweep_run(2, 1);
  add_failed_seed(run.results[0], "diverged, at step 3");
  const std::string csv = format_results_csv(run);
  CHECK(std::ranges::count(csv, '\n') == 1 + 5 + 4 + 4 + 8);
  CHECK_THAT(csv,
             StartsWith("demonstrations.two_peaks.gap,config,seed,objective_type,target,start,"
                        "failure,group,worse_optimum,switches_side,mean_steering,sd_steering,"));
  CHECK_THAT(csv, ContainsSubstring("\n1,e-projection,3,e-projection,true,,,0,false,false,-20,5,"));
  CHECK_THAT(csv, ContainsSubstring("\n1,e-projection,4,e-projection,true,,,1,false,false,20,5,"));
  CHECK_THAT(csv, ContainsSubstring("\"diverged, at step 3\",,false,false,,,,,,,,,,,,,,,,,,,\n"));

  const std::string curves = format_curves_csv(run);
  CHECK(std::ranges::count(curves, '\n') == 1 + 3 * 20);
  CHECK_THAT(curves, StartsWith("demonstrations.two_peaks.gap,config,seed,step,loss\n"
                                "0,m-projection,0,100,2.5\n0,m-projection,0,200,1.25\n"));
}

TEST_CASE("CSV output escapes formulas in user text and keeps column names distinct") {
  RunResult run{{}, {make_sample_config("=1+1", {{0, 20}}, 1)}};
  run.results[0].sweep = {{"seed", -3}, {"title", "=1+1"}, {"policy.hidden", {8, 8}}};
  CHECK_THAT(format_curves_csv(run),
             StartsWith("sweep.seed,title,policy.hidden,config,seed,step,loss\n"));
  for (const std::string& csv : {format_results_csv(run), format_curves_csv(run)}) {
    CHECK_THAT(csv, ContainsSubstring("\n-3,") && ContainsSubstring("\"[8,8]\""));
    CHECK_THAT(csv,
               ContainsSubstring("'=1+1") && !ContainsSubstring(",=") && !ContainsSubstring("\"="));
  }
}

TEST_CASE("a report states its finding and has only the applicable charts") {
  const std::string page = render_run_page(make_obstacle_run());
  const Json content = parse_page_content(page);
  CHECK(content["summary"]["lead"] ==
        "The collision rate is 19.2% for m-projection, 0.14% for e-projection and 22.7% for "
        "e-projection from the centre, against 0.13% for the demonstrations.");
  CHECK(list_chart_specs(content["summary"]) ==
        std::vector<std::string>{"density", "rates", "training"});
  CHECK(content["points"].is_null());
  CHECK(content["command"] == "policyfit run obstacle");
  CHECK_THAT(page, ContainsSubstring("University of Washington Interactive Data Lab"));
}

TEST_CASE("the explorer is embedded in a run's report, with a button for each sweep mark") {
  ExactResult exact = make_obstacle_exact_result();
  CHECK(parse_page_content(render_run_page(make_obstacle_run()))["offersExplorer"] == true);
  const Json combined = parse_page_content(render_run_page(make_obstacle_run(), exact));
  CHECK(combined["offersExplorer"] == false);
  CHECK(combined["explorer"]["frames"][0]["e_projections"][1]["ending"] ==
        "ends at a local optimum: mean 0.0, sd 17.4, KL 1.871, collisions 22.7%");

  exact.results.resize(3, exact.results[0]);
  for (int point = 0; point < 3; ++point) {
    exact.results[point].sweep = {{"gap", 10 * point}};
    exact.results[point].mixture = make_two_peak_mixture(10 * point);
  }
  exact.marks = {20, 9};
  CHECK(dump_json(parse_page_content(render_exact_page(exact))["explorer"]["jumps"]) ==
        R"([{"label":"20","index":2},{"label":"10","index":1}])");
}

TEST_CASE("user text cannot escape the page's embedded JSON") {
  for (const char* text : {"</script><b>", "<!--<script>", "{{page.css}}", "조향각"}) {
    RunResult run{{text, text, text, text}, {make_sample_config(text, {{0, 20}})}};
    const Json content = parse_page_content(render_run_page(run));
    CHECK(content["title"] == text);
    CHECK(content["scenario"] == text);
    CHECK(content["summary"]["tables"][0]["rows"][1]["label"] == text);
  }
}

TEST_CASE("a page stays under 3 MB for any run size, and reports what it omits") {
  const std::string long_sweep = render_run_page(make_sweep_run(3000, 1000));
  CHECK(long_sweep.size() < 3'000'000);
  const Json content = parse_page_content(long_sweep);
  CHECK_THAT(content["summary"]["charts"][0]["caption"], ContainsSubstring("of 3,000 points"));
  CHECK_THAT(content["points"]["note"], ContainsSubstring("of the 3,000 points"));

  RunResult large_run;
  large_run.results.assign(20, make_oversized_config(""));
  for (int i = 0; i < 20; ++i) large_run.results[i].name = "config " + std::to_string(i);
  const std::string page = render_run_page(large_run);
  CHECK(page.size() < 3'000'000);
  CHECK(parse_page_content(page)["summary"]["legend"].back() ==
        "The figures show the first 12 configs.");
  for (int i = 0; i < 20; ++i) large_run.results[i].sweep = {{"part", i / 10}};
  CHECK(render_run_page(large_run).size() < 3'000'000);
}
