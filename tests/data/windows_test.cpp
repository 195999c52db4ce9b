#include "data/windows.hpp"

#include <set>

#include <catch2/catch_approx.hpp>

#include "core/random.hpp"
#include "data/load_helpers.hpp"
#include "data/observations.hpp"
#include "data/subsets.hpp"

using namespace policyfit;
using namespace policyfit::testing;

namespace {

Demonstrations load_windowed(std::string_view text, Window window) {
  Demonstrations rows = load_text(text, {.action = {"a"}, .observations = {"o"}});
  add_context(rows, window);
  return apply_window(rows, window);
}

}  // namespace

TEST_CASE("a window contains history and future actions, padded at episode boundaries") {
  const Demonstrations rows =
      load_windowed("o,a\n1,10\n2,20\n3,30\n", {.history = 2, .predict = 2});
  CHECK(rows.observation_names == Names{"o", "o@-1", "a@-1", "o@-2", "a@-2"});
  CHECK(rows.action_names == Names{"a", "a@+1"});
  CHECK(rows.observations.values == Values{1, 1, 0, 1, 0, 2, 1, 10, 1, 0, 3, 2, 20, 1, 10});
  CHECK(rows.actions.values == Values{10, 20, 20, 30, 30, 30});
}

TEST_CASE("a window's stride is rows_per_step") {
  Demonstrations rows =
      load_text("o,a\n1,10\n2,20\n3,30\n4,40\n5,50\n", {.action = {"a"}, .observations = {"o"}});
  add_context(rows, {.history = 1, .predict = 2}, 2);
  CHECK(rows.past.values == Values{1, 0, 2, 0, 1, 10, 2, 20, 3, 30});
  CHECK(rows.future.values == Values{30, 40, 50, 40, 50});
}

TEST_CASE("a window stops at a row that the reader or the loader skipped") {
  for (const std::string gap : {"7,\n", "# 7,70\n", "o,a\n"}) {
    CAPTURE(gap);
    const Demonstrations rows =
        load_windowed("o,a\n1,10\n2,20\n" + gap + "3,30\n4,40\n", {.history = 1, .predict = 2});
    CHECK(rows.observations.values == Values{1, 1, 0, 2, 1, 10, 3, 3, 0, 4, 3, 30});
    CHECK(rows.actions.values == Values{10, 20, 20, 20, 30, 40, 40, 40});
  }
}

TEST_CASE("in random interleaved episodes, a window contains only adjacent steps of one episode") {
  RandomStream random(4);
  for (int trial = 0; trial < 20; ++trial) {
    // Both columns are 1000 × episode + step, so each value identifies its row.
    std::string text = "run,o,a\n";
    std::array steps = {1001, 2001, 3001};
    std::set<double> kept;
    for (int row = 0; row < 60; ++row) {
      const std::size_t episode = random.draw_index(3);
      const int value = steps[episode]++;
      const bool is_missing = random.draw_uniform() < 0.1;
      text += fmt::format("{},{},{}\n", episode, value, is_missing ? "" : std::to_string(value));
      if (!is_missing) kept.insert(value);
    }
    Demonstrations data =
        load_text(text, {.action = {"a"}, .observations = {"o"}, .episode = "run"});
    add_context(data, {.history = 3, .predict = 4});
    const Demonstrations rows =
        apply_window(subsample_rows(data, 30), {.history = 1, .predict = 2});
    for (std::size_t row = 0; row < rows.row_count(); ++row) {
      const double current = rows.observations(row, 0);
      CHECK(rows.observations(row, 1) == (kept.contains(current - 1) ? current - 1 : current));
      CHECK(rows.observations(row, 2) == (kept.contains(current - 1) ? current - 1 : 0));
      CHECK(rows.actions(row, 1) == (kept.contains(current + 1) ? current + 1 : current));
    }
  }
}

TEST_CASE("reward weighting is stable for rewards of any magnitude") {
  const Demonstrations rows =
      load_text("a,w,r\n1,2,5000\n2,1,5001\n3,1,\n4,1,-1e9\n",
                {.action = {"a"}, .weight = "w", .reward = RewardWeighting{"r", 0.5}});
  CHECK(rows.actions.values == Values{1, 2, 4});
  CHECK(rows.weights[0] / rows.weights[1] == Catch::Approx(2 * std::exp(-2)));
  CHECK(rows.weights[2] > 0);
}

TEST_CASE("an action outside its bounds is an error with a line number; one on a bound is valid") {
  const FileSource source{.action = {"a"}, .scale = {10}, .bounds = {{-4, 4}}};
  CHECK(load_text("a\n0.4000000059\n-0.4\n", source).row_count() == 2);
  CHECK_INPUT_ERROR(load_text("a\n0.4\n# a note\n0.41\n", source), "line 4", "4.1",
                    "policy.bounds");
}

TEST_CASE("a missing action restarts the history of a prediction, and adds a note") {
  const TemporaryDirectory scratch;
  const Path file = scratch.create_file("log.csv", "o,a\n1,10\n2,\n3,30\n4,\n");
  const Demonstrations rows =
      load_observations({.files = {file}, .action = {"a"}, .observations = {"o"}}, 1);
  CHECK(rows.observations.values == Values{1, 1, 0, 2, 1, 10, 3, 3, 0, 4, 3, 30});
  CHECK(rows.notes.at(0).starts_with("An action is missing in 1 of 4 rows"));
}
