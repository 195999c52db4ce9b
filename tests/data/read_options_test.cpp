// Explicit read options and the handling of missing values.
#include <fmt/format.h>

#include "data/load_helpers.hpp"

namespace policyfit {
namespace {

using testing::Values;

Demonstrations load_log(std::string_view text, const ReadOptions& options = {},
                        const Path& name = "log.csv") {
  return testing::load_text(text, {.action = {"a"}, .observations = {"x"}, .read_options = options},
                            name);
}

/// 200 rows; every `period`th has the observation `missing_text` and the action `missing_action`.
std::string make_log_with_gaps(std::string_view missing_text, int period, int missing_action) {
  std::string text = "x,a\n";
  for (int row = 0; row < 200; ++row) {
    text += row % period == 1 ? fmt::format("{},{}\n", missing_text, missing_action)
                              : fmt::format("{},{}\n", row, row % 3 - 1);
  }
  return text;
}

TEST_CASE("skipping is an error if it would drop many rows, or the rows of one mode") {
  CHECK_INPUT_ERROR(load_log(make_log_with_gaps("inf", 2, 0)), "line 3", "'x'", "100 of 200 rows",
                    "`cap`", "`missing: skip`");
  CHECK_INPUT_ERROR(load_log(make_log_with_gaps("", 25, 9)), "8 of 200 rows", "`missing: carry`");
  CHECK(load_log(make_log_with_gaps("", 25, 0)).row_count() == 192);
  CHECK(load_log(make_log_with_gaps("inf", 2, 0), {.missing = MissingValues::skip}).row_count() ==
        100);
}

TEST_CASE("cap replaces infinite observations, in text and in JSON") {
  CHECK(load_log("x,a\ninf,1\n-inf,1\n50,1\nnan,1\n", {.cap = 10}).observations.values ==
        Values{10, -10, 50});
  const std::string_view lines = "{\"x\": Infinity, \"a\": 1}\n{\"x\": 2, \"a\": 1}\n";
  CHECK(load_log(lines, {.cap = 10}, "log.jsonl").observations.values == Values{10, 2});
}

TEST_CASE("topics logged in alternate rows need forward fill, which stays within an episode") {
  const std::string_view text = "run,x,a\n1,5,\n1,,1\n1,6,\n1,,2\n2,,3\n2,7,\n2,,4\n";
  CHECK_INPUT_ERROR(load_log(text), "share no row", "4 rows", "`missing: carry`");
  const Demonstrations data =
      testing::load_text(text, {.action = {"a"},
                                .observations = {"x"},
                                .episode = "run",
                                .read_options = {.missing = MissingValues::carry}});
  CHECK(data.observations.values == Values{5, 6, 7});
  CHECK(data.actions.values == Values{1, 2, 4});
}

TEST_CASE("a pattern excludes the episode and weight columns, which a name still selects") {
  const auto select_observations = [](std::vector<std::string> selectors) {
    FileSource source{.action = {"a"}, .observations = std::move(selectors), .episode = "run"};
    source.weight = "w";
    return testing::load_text("run,x,w,a\n1,5,2,0\n2,6,1,1\n", source).observation_names;
  };
  CHECK(select_observations({"*"}) == std::vector<std::string>{"x"});
  CHECK(select_observations({"1-4", "run"}) == std::vector<std::string>{"x", "run"});
  CHECK_INPUT_ERROR(select_observations({"w..a"}),
                    "matches only action, episode, weight or reward");
  CHECK_INPUT_ERROR(load_log("x,a\nok,1\nok,2\n"), "the whole column is text");
}

TEST_CASE("an explicit separator, decimal mark and header override detection") {
  CHECK(load_log("x::a\n1::2\n", {.separator = "::"}).actions.values == Values{2});
  CHECK(load_log("x;a\n1;1.234\n1;2\n", {.decimal = '.'}).actions.values == Values{1.234, 2});
  CHECK(load_log("x\ta\n1\t1,234\n", {.decimal = ','}).actions.values == Values{1.234});
  CHECK(load_log("\"open title\n7,8\nx,a\n1,2\n", {.header = 3}).actions.values == Values{2});
  const auto load_second_column = [](std::string_view text, std::size_t header) {
    return testing::load_text(text, {.action = {"2"}, .read_options = {.header = header}})
        .actions.values;
  };
  CHECK(load_second_column("0,1,2\n0.5,1.5,2.5\n", 0) == Values{1, 1.5});
  CHECK(load_second_column("10,20\n1,5\n", 1).size() == 1);

  CHECK_INPUT_ERROR(load_log("x;a\n1;2\n", {.separator = ","}), "no column 'a'");
  CHECK_INPUT_ERROR(load_log("x;a\n1;2,5\n", {.decimal = '.'}), "'2,5'");
  CHECK_INPUT_ERROR(load_second_column("x,a\n1,2\n", 0), "'a', which is not a number");
  CHECK_INPUT_ERROR(load_log("x,a\n\n1,2\n", {.header = 2}), "line 2", "but it is empty");
}

TEST_CASE("the error identifies a list in a cell, or two separators in a line") {
  CHECK_INPUT_ERROR(load_log("x,a\n\"[1.5, 2.5]\",1\n"), "split the list");
  CHECK_INPUT_ERROR(load_log("a.png -3.5,2024-01-05 09:10\nb.png 1.25,2024-01-05 09:11\n"),
                    "by spaces and by commas");
}

}  // namespace
}  // namespace policyfit
