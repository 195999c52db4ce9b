#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "core/errors.hpp"
#include "core/random.hpp"
#include "scenario/study_helpers.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

using ErrorCases = std::vector<std::pair<std::string, std::string>>;

std::string get_load_error(const std::string& scenario, const Overrides& overrides = {}) {
  try {
    load_test_study(scenario, overrides);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

void check_load_errors(const ErrorCases& cases) {
  const TemporaryDirectory scratch;
  scratch.create_file("loop.yaml", "base: pool.yaml");
  scratch.create_file("pool.yaml", "\nbase: ./loop.yaml");
  scratch.create_file("typo.yaml", "objective: mse\ntraining:\n  step: 5");
  for (const auto& [text, message] : cases) {
    INFO(text.substr(0, 300));
    CHECK_THAT(get_load_error(scratch.create_file("s.yaml", text)), ContainsSubstring(message));
  }
}

}  // namespace

TEST_CASE("an invalid key or value is reported with its file, line, key and fix") {
  check_load_errors({
      {minimal_scenario + "seedz: 3", "s.yaml:2: seedz: unknown key; did you mean seeds?"},
      {minimal_scenario + "seeds: 3\nseeds: 4",
       "s.yaml:3: seeds: duplicate key, first given on line 2"},
      {minimal_scenario + "seeds: many", "s.yaml:2: seeds: expected an integer from 1 to 10000"},
      {minimal_scenario + "seeds: 2.5", "expected an integer"},
      {minimal_scenario + "seeds:\nseed: 1", "s.yaml:2: seeds: expected an integer"},
      {minimal_scenario + "seed: -1", "expected an integer from 0"},
      {minimal_scenario + "resample: maybe", "expected true or false"},
      {minimal_scenario + "count: 5", "did you mean demonstrations.count?"},
      {minimal_scenario + "training: {steps: 5}", "s.yaml:2: training: this is a config key"},
      {minimal_scenario + "collision: {between: [5, -5]}",
       "collision.between: expected low < high; write [-5, 5]"},
      {minimal_scenario + "collision: {between: [-0,5, 0,5]}", "expected two numbers"},
      {minimal_scenario + "collision: {between: [0, 1], when: x}",
       "collision.when: names a column"},
      {"title: x", "demonstrations is missing"},
      {"demonstrations:\n  two_peaks:\n    gap: 1\n    sd: 0",
       "s.yaml:4: demonstrations.two_peaks.sd: must be greater than 0"},
      {"demonstrations: {two_peaks: {gap: .nan, sd: 1}}", "gap: expected a finite number"},
      {"demonstrations: {two_peaks: {gap: inf, sd: 1}}", "gap: expected a finite number"},
      {"demonstrations: {two_peaks: {gap: 1,5, sd: 1}}", "a decimal point and no commas"},
      {"demonstrations: {two_peaks: {gap:1, sd: 1}}", "with the space"},
      {"demonstrations: {two_peaks: {gap: 1e20, sd: 1}}", "sd 1 is below 1e-12 × |mean|"},
      {"demonstrations: {mixture: [{weight: 0, mean: 0, sd: 1}]}", "every weight is 0"},
      {"demonstrations: {mixture: [{mean: 0, sd: 1, mean_slope: {x: 1}}]}",
       "not in demonstrations.observations"},
      {"demonstrations: {count: 5}", "no source is given"},
      {"demonstrations: {file: a, two_peaks: {}}", "mutually exclusive sources"},
      {"demonstrations: {file: a, action: b, count: 5}", "count: is not valid with file"},
      {"demonstrations: {file: a, action: b, density: true}", "only a known mixture"},
  });
}

TEST_CASE("an invalid config is reported at its source location") {
  check_load_errors({
      {minimal_scenario + "compare: [m-projektion]",
       "s.yaml:2: compare.1: \"m-projektion\" is neither a config file nor a built-in name; did "
       "you mean m-projection?"},
      {minimal_scenario + "compare: []", "expected 1 to 100 entries"},
      {minimal_scenario + "compare: [mse, mse]", "duplicate config name \"mse\""},
      {minimal_scenario + "compare: [loop.yaml]", "pool.yaml:2: base: ./loop.yaml is its own base"},
      {minimal_scenario + "compare: [typo.yaml]",
       "typo.yaml:3: training.step: unknown key; did you mean steps?"},
      {minimal_scenario + "compare: [{name: a}]", "has no objective"},
      {minimal_scenario + "compare: [{objective: {type: alfa}}]", "did you mean alpha?"},
      {minimal_scenario + "compare: [{objective: {type: alpha, alpha: 2}}]", "must be at most 1"},
      {minimal_scenario + "compare: [{objective: {type: mse, alpha: 1}}]",
       "objective.alpha: unknown key"},
      {minimal_scenario + "compare: [{base: mse, policy: {head: mixture}}]",
       "cannot train a mixture head"},
      {minimal_scenario + "compare: [{base: alpha, policy: {components: 3}}]",
       "add `head: mixture`"},
      {minimal_scenario + "compare: [{base: alpha, policy: {hidden: [1,024]}}]", "leading zero"},
      {minimal_scenario + "compare: [{base: alpha, training: {start: {mean: [1, 2], sd: 1}}}]",
       "one action"},
      {minimal_scenario + "compare: [{saved: none.safetensors}]", "there is no file"},
      {minimal_scenario + "compare: [{saved: loop.yaml, training: {steps: 1}}]",
       "evaluated as it is"},
  });
}

TEST_CASE("errors for malformed YAML and Windows paths name the cause") {
  const std::string file = "demonstrations:\n  action: a\n  file: ";
  check_load_errors({
      {"", "s.yaml is empty"},
      {"# nothing\n", "s.yaml is empty"},
      {"a,b\n1,2\n", "policyfit init"},
      {minimal_scenario + "title: \"open\nseeds: 3\n", "close the quotes"},
      {minimal_scenario + "compare: [mse\n", "is closed"},
      {"```yaml\n" + minimal_scenario + "```", "remove the ``` lines"},
      {"unit:\u00a0deg\n" + minimal_scenario, "no-break spaces"},
      {minimal_scenario + "\u00a0\u00a0seeds: 3", "no-break spaces"},
      {minimal_scenario + "title:", "s.yaml:2: title: has no value"},
      {minimal_scenario + "title: a: b", "s.yaml:2: not valid YAML"},
      {minimal_scenario + "---\nseeds: 3", "s.yaml:3: a second document"},
      {"{seeds: 1}, seed: 2", "s.yaml:1: expected a key"},
      {"demonstrations:\n\ttwo_peaks: {gap: 6, sd: 1}", "not tabs"},
      {minimal_scenario + "unit: \xb0", "s.yaml:2: unit: \"\\xb0\" is not UTF-8"},
      {minimal_scenario + "title: \"\\e[31m\"", "control character"},
      {file + "*.csv", "in quotes"},
      {file + R"(C:\logs\a.csv)",
       R"(s.yaml:3: demonstrations.file: C:\logs\a.csv is a Windows path)"},
      {file + R"("C:\logs\a.csv")", "write paths with /"},
      {file + R"("C:\Users\a.csv")", "write paths with /"},
      {file + R"("logs\a.csv")", "write paths with /"},
      {file + R"("logs\new.csv")", "write paths with /"},
  });
  CHECK_THAT(get_load_error("obstcle"), ContainsSubstring("did you mean obstacle?"));
  CHECK_THAT(get_load_error("no/such.yaml"),
             ContainsSubstring("there is no scenario file no/such.yaml"));
}

TEST_CASE("excessive sizes are rejected") {
  std::string nested_aliases = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 40; ++level) {
    nested_aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", level, level - 1);
  }
  std::string keys;
  for (int key = 0; key < 3000; ++key) keys += fmt::format("k{}: 1\n", key);
  const std::string config = minimal_scenario + "compare:\n- base: mse\n  ";
  check_load_errors({
      {nested_aliases, "exceeds 32 MB after alias expansion"},
      {keys, "3000 keys, over the limit of 2000"},
      {"a: &a [*a]", "inside its own anchor"},
      {"a: " + std::string(50'000, '['), "nesting depth exceeds 32"},
      {std::string(2 << 20, '#'), "too large"},
      {config + "training: {steps: 1e12}", "from 1 to 10000000"},
      {config + "training: {batch: 1000000}", "a batch of 1000000 × 129 units"},
      {config + "policy: {hidden: [4096, 4096, 4096]}", "weights, over the limit"},
      {config + "policy: {hidden: [4096, 4096]}\nseeds: 100", "100 seeds ×"},
      {"demonstrations: {two_peaks: {gap: 1, sd: 1}, count: 1e8, observations: {a: &u {uniform: "
       "[0, 1]}, b: *u}}",
       "100000000 rows × 3 columns"},
      {minimal_scenario + "sweep: {seed: {from: 0, to: 1e30}}", "increase step"},
      {minimal_scenario + "sweep: {seed: {from: 1, to: 999}, seeds: {from: 1, to: 999}}",
       "998001 points"},
      {minimal_scenario + "seeds: 999\nsweep: {seed: {from: 1, to: 999}}",
       "999 points × 2 configs × 999 seeds"},
  });
}

TEST_CASE("an invalid --set or sweep is reported with its argument") {
  for (const auto& [argument, message] : ErrorCases{
           {"seeds", "expected KEY=VALUE"},
           {"seeds=", "expected KEY=VALUE"},
           {"title=#1", "put the text in quotes"},
           {"a..b=1", "expected a dotted key"},
           {"seeds=0", "seeds: expected an integer"},
           {"seeds.x=1", "found a map"},
           {"seedz=null", "did you mean seeds?"},
           {"gap=5", "did you mean demonstrations.two_peaks.gap?"},
           {"steps=5", "did you mean training.steps?"},
           {"trainig.steps=5", "did you mean training?"},
           {"training.stepz=5", "did you mean steps?"},
           {"training.batch=1e6", "over the limit"},
           {"objective.alpha=0.5",
            "no config in compare has this key; add one whose objective is alpha"},
           {"objective.entropy_wait=2", "did you mean entropy_weight?"},
           {"policy.components=2", "it requires policy.head: mixture"},
           {"compare.0.name=a", "from 1 to 3"},
           {"compare.e-projektion.training.steps=1", "did you mean e-projection?"},
           {"collision.between.1=9", "expected low < high"},
           {"sweep={seeds: 3}", "expected a list of values"},
           {"sweep={seeds: []}", "expected 1 to"},
           {"sweep={seeds: [1, 1]}", "duplicate value 1"},
           {"sweep={seeds: {from: 1, to: 2, step: 0.5}}", "found \"1.5\""},
           {"sweep={seeds: {from: 2, to: 1}}", "step 1 gives no range from 2 to 1"},
           {"sweep={seeds: {from: 1, to: 1, step: 0}}", "step 0 gives no range"},
           {"sweep={sweep: [1]}", "cannot be swept"},
           {"sweep={seedz: [1]}", "did you mean seeds?"},
       }) {
    CHECK_THAT(get_load_error("obstacle", {argument}),
               ContainsSubstring("--set " + argument + ": ") && ContainsSubstring(message));
  }
}

TEST_CASE("a randomly mutated scenario either loads or throws InputError") {
  const std::string original =
      load_test_study("offset-obstacle", {"sweep={training.steps: [1, 2]}"}).resolved_yaml;
  const std::string mutation_characters = "{}[]:,-&*!|>'\"#\\\n\t .0e";
  const TemporaryDirectory scratch;
  RandomStream random(3);
  int accepted_count = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string text = original;
    text.replace(random.draw_index(text.size()), random.draw_index(4), random.draw_index(2),
                 mutation_characters[random.draw_index(mutation_characters.size())]);
    INFO(text);
    const std::string outcome = get_load_error(scratch.create_file("s.yaml", text));
    accepted_count += outcome == "accepted" ? 1 : 0;
    CHECK_THAT(outcome, ContainsSubstring("s.yaml:") || ContainsSubstring("accepted"));
  }
  CHECK(accepted_count < 150);
}
