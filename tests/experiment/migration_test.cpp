// format-1 and format-1-late were written by the first and the last release of run format 1.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "evaluation/result_json.hpp"
#include "report/terminal/terminal.hpp"
#include "support/runs.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

Path copy_fixture(const TemporaryDirectory& scratch, const std::string& name) {
  copy(get_source_path("tests/experiment/" + name), scratch.path() / name,
       std::filesystem::copy_options::recursive);
  return scratch.path() / name;
}

Json read_json(const Path& file) { return Json::parse(read_file(file)); }

}  // namespace

TEST_CASE("a directory of format 1 opens with its stored values, and its units are not modified") {
  const TemporaryDirectory scratch;
  const Path directory = copy_fixture(scratch, GENERATE("format-1", "format-1-late"));
  const std::string plan = read_file(directory / "run.json");
  const std::string unit = read_file(directory / "units/1.json");
  const Json actual = Json(report_run(directory).results.at(0)).flatten();
  CHECK(read_file(directory / "run.json") == plan);
  CHECK(read_file(directory / "units/1.json") == unit);
  CHECK(read_json(directory / "results.json")["format"] == run_format);

  const Json stored = Json::parse(unit)["result"].flatten();
  for (const auto& [path, value] : stored.items()) {
    if (value.is_null() || path == "/target/steps" || path.find("/blocks/") != std::string::npos ||
        (path.starts_with("/references/") && path.ends_with("/switches_side")))
      continue;
    INFO(path);
    CHECK(actual.value(path, Json()) == value);
  }
}

TEST_CASE("the late form of format 1 reproduces its stored results and paired tests") {
  const TemporaryDirectory scratch;
  const Path directory = copy_fixture(scratch, "format-1-late");
  const std::string expected_csv = read_file(directory / "results.csv");
  Json expected = read_json(directory / "results.json");
  expected["format"] = run_format;
  expected["results"][0]["target"].erase("steps");
  const std::string text = render_run_text(report_run(directory), ColourMode::plain);
  CHECK(read_json(directory / "results.json") == expected);
  CHECK(read_file(directory / "results.csv") == expected_csv);
  for (const std::string heading : {"RMSE", "log-likelihood", "energy"})
    CHECK_THAT(text, ContainsSubstring(heading + ", m-projection and constant baseline differ by"));
}

TEST_CASE("the migration fills in the fields that the early form of format 1 lacks") {
  const TemporaryDirectory scratch;
  const Path directory = copy_fixture(scratch, "format-1");
  Json unit = read_json(directory / "units/1.json");
  unit["result"]["target"]["held_out_log_likelihood"] = -3.5;
  unit["result"]["rollouts"] = Json::parse(R"({"paths": [{"points": [[0, 0], [1, 0]]}]})");
  write_file(directory / "units/1.json", dump_json(unit));
  write_file(directory / "results.csv", "written without a manifest");

  const ConfigResult result = report_run(directory).results.at(0);
  CHECK(result.groups.at(0).exact->is_forward_kl);
  CHECK(result.rollouts->paths.at(0).steps == std::vector{0, 1});
  CHECK(result.baselines.at(0).name == fitted_density_name);
  CHECK(result.baselines.at(0).metrics["held_out_log_likelihood"] == -3.5);
}

TEST_CASE("a unit of format 1 is rejected if it belongs to another run or is corrupt") {
  const TemporaryDirectory scratch;
  const Path early = copy_fixture(scratch, "format-1");
  const Path late = copy_fixture(scratch, "format-1-late");
  const std::string early_unit = read_file(early / "units/1.json");
  write_file(early / "units/1.json", read_file(late / "units/1.json"));
  write_file(late / "units/1.json", early_unit);
  CHECK_THROWS_WITH(report_run(early), ContainsSubstring("another run"));
  CHECK_THROWS_WITH(report_run(late), ContainsSubstring("another run"));
  write_file(early / "units/1.json", R"({"format": 1, "result": {"groups": 3}})");
  CHECK_THROWS_WITH(report_run(early), ContainsSubstring("1.json is damaged"));
}
