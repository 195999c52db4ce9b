// json_keys.txt lists the keys of every object in a run's JSON files, in their order.
#include <set>
#include <sstream>

#include <catch2/catch_test_macros.hpp>

#include "evaluation/result_json.hpp"
#include "experiment/run_directory.hpp"
#include "support/files.hpp"

using namespace policyfit;
using namespace policyfit::testing;

namespace {

/// A result in which every optional object is set and every list of objects has an element.
ConfigResult make_populated_result(const char* world) {
  Json json = Json::parse(R"({
    "band": {}, "between": {}, "divergence": {}, "training": {}, "intervals": {"coverage": {}},
    "rollouts": {"paths": [{}]}, "rollouts_at_mean": {"paths": [{}]}, "dagger_rounds": [{}],
    "demonstrations": {"band": {}, "rollouts": {"paths": [{}]}, "skipped": [{}]},
    "target": {"training": {}, "mixture": [{}], "reward": {
      "bumps": [{"height": 1, "mean": 0, "sd": 1}], "temperature": 1, "between": [0, 1]}},
    "blocks": {"by_metric": {"held_out_rmse": {}}},
    "references": [{"intervals": {"held_out_rmse": {}}, "blocks": {"by_metric": {"coverage": {}}}}],
    "groups": [{"band": {}, "exact": {}}],
    "seeds": [{"band": {}, "components": [{}], "rollouts": {}, "rollouts_at_mean": {}}],
    "pictures": {"observations": [{}], "other_actions": [{"observations": [{}]}]},
    "world": {
      "vehicle": {"type": "bicycle", "wheelbase": 1, "speed": 1, "max_steering": 1, "angles": ""},
      "obstacles": [], "start": {"x": [0, 0], "y": [0, 0], "heading": [0, 0]},
      "time_step": 1, "max_steps": 1, "rollouts": 1}})");
  json["world"].update(Json::parse(world));
  return json;
}

/// Adds a line "PATH: KEY KEY …" for each object, except for maps whose keys are data.
void collect_keys(const Json& json, const std::string& path, std::set<std::string>& lines) {
  if (json.is_array() || path.ends_with(".intervals") || path.ends_with(".by_metric")) {
    for (const Json& element : json)
      collect_keys(element, path + (json.is_array() ? "[]" : ".*"), lines);
  } else if (json.is_object() && !path.ends_with(".sweep") && !path.ends_with(".routes")) {
    std::string line = path + ":";
    for (const auto& item : json.items()) {
      line += " " + item.key();
      collect_keys(item.value(), path + "." + item.key(), lines);
    }
    lines.insert(line);
  }
}

}  // namespace

TEST_CASE("results.json, run.json and a stored unit have exactly the listed keys") {
  std::set<std::string> actual;
  for (const char* world :
       {R"({"obstacles": [{"x": 1, "y": 0, "radius": 1}], "edges": [-1, 1], "goal": {"x": 2}})",
        R"({"track": {"points": [], "width": 1, "closed": false, "laps": 1, "preview": 1},
            "disturbance": {"position": 1, "heading": 1}})"}) {
    const ConfigResult result = make_populated_result(world);
    const TemporaryDirectory directory;
    RunDirectory(directory.path(), {.units = {"config"}}, {}).store_unit(0, result, {});
    collect_keys(Json::parse(read_file(directory.path() / "run.json")), "run.json", actual);
    collect_keys(Json::parse(read_file(directory.path() / "units/1.json")), "unit", actual);
    collect_keys(make_results_json({.results = {result}}), "results.json", actual);
  }
  std::istringstream expected(read_file(get_source_path("tests/experiment/json_keys.txt")));
  for (std::string line; std::getline(expected, line);) {
    INFO("missing: " << line);
    CHECK(actual.erase(line) == 1);
  }
  CAPTURE(actual);
  CHECK(actual.empty());
}
