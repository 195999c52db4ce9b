#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "data/csv_writer.hpp"
#include "data/load_helpers.hpp"

namespace policyfit::testing {
namespace {

Path get_input_file_path(const Path& name) { return get_source_path("tests/data/inputs") / name; }

TEST_CASE("sample files in other dialects give the same steering as clean.csv") {
  for (const char* name :
       {"clean.csv", "spreadsheet.csv", "quoted_decimal_comma.csv", "savetxt.txt"}) {
    CAPTURE(name);
    const auto loaded =
        load_file(get_input_file_path(name), {.action = {"steering"}, .observations = {"speed"}});
    CHECK(loaded.actions.values == expected_steering);
    CHECK(loaded.observations.values == Values{8.5, 9.5, 7.5, 8.5});
    CHECK(loaded.skipped.empty());
    CHECK(loaded.episodes.empty());
  }
  CHECK(load_file(get_input_file_path("simulator_decimal_comma.csv"), {.action = {"2"}})
            .actions.values == expected_steering);

  const auto ros =
      load_file(get_input_file_path("ros_constant_column.csv"),
                {.action = {"field.steering"}, .observations = {"%time", "field.speed"}});
  CHECK(ros.actions.values == expected_steering);
  CHECK(ros.observations(1, 0) == 1700000000100000002.0);
  CHECK(ros.observations(1, 1) == 0);

  const Values keyboard = load_file(get_input_file_path("mostly_zero.csv")).actions.values;
  CHECK(2 * std::ranges::count(keyboard, 0.0) > std::ssize(keyboard));
}

TEST_CASE("rows with missing values are skipped and counted") {
  const auto loaded = load_file(get_input_file_path("gaps.csv"));
  CHECK(loaded.actions.values == expected_steering);
  REQUIRE(loaded.skipped.size() == 1);
  CHECK(loaded.skipped[0].count == 2);
  CHECK(loaded.skipped[0].first_lines == LineNumbers{3, 6});

  const auto many_missing =
      load_text("t,steering\n1,2\n1,n/a\n\n1,inf\n1,#DIV/0!\n1,NULL\n1,1e999\n1,-\n");
  CHECK(many_missing.skipped.at(0).count == 6);
  CHECK(many_missing.skipped.at(0).first_lines == LineNumbers{3, 5, 6, 7, 8});
}

TEST_CASE("invalid sample files are rejected with the line and the cause") {
  CHECK_INPUT_ERROR(load_file(get_input_file_path("short_header.csv")), "line 2", "4 fields",
                    "has 2");
  CHECK_INPUT_ERROR(load_file(get_input_file_path("text_in_action.csv")), "line 3", "'steering'",
                    "'left'");
}

TEST_CASE("common text dialects give the same values") {
  for (const char* text : {
           "t,steering\r1,-20.5\r2,19.5\r",
           "t,steering\r\r\n1,-20.5\r\r\n2,19.5\r\r\n",
           "t\tsteering\n\t-20.5\n2\t19.5",
           "t | steering\n1 | -20.5\n2 | 19.5\n",
           "  t   steering\n  1   -20.5  \n  2\t19.5\n",
           "t steering\n1,5 -20,5\n2,5 19,5\n",
           "steering\n-20,5\n19,5\n",
           "steering\n-20.5\n\n   \n+19.5\n",
           "t,steering\n1,\u221220.5\n2,1.95E+1\n",
           "t;steering\n1;-20.500\n2;19.500\n",
           "sep=;\nt;steering\n1;-20.5\n2;19.5\n",
           "```csv\nt,steering\n1,-20.5\n2,19.5\n```\n",
           "# Exported: 2024\n# By: me\nt,steering\n1,-20.5\n2,19.5\n",
           "% t steering\n1 -20.5\n2 19.5\n",
           "#,steering\n1,-20.5\n2,19.5\n",
           "Rate,100\nDriver,Ann\n\nt,steering\n1,-20.5\n2,19.5\n",
           "Driver,Ann\nt,steering\n1,-20.5\n2,19.5\n",
           "Values,\nt,steering\ns,deg\n1,-20.5\n2,19.5\n",
           "t,steering\ns,1/m\n1,-20.5\n2,19.5\nMean,-0.5\n",
           "Run 3\nsteering\n-20.5\n19.5\n",
           "t,steering,\n1,-20.5,\n2,19.5,\n,,\n",
           "t,steering\n1,-20.5,\n2,19.5,\n",
           "t,steering,note\n1,-20.5,\n2,19.5,\n",
           ",steering\n0,-20.5\n1,19.5\n",
           "\"t\", \"steering\"\n\"1\", \"-20.5\"\n\"2\", \"19.5\"\n",
           "note,steering\n\"a, \"\"b\"\"\n1,2\",-20.5\n5\" wheel,19.5\n",
           "beams,steering\n1;2;3,-20.5\n4;5;6,19.5\n",
           "Speed, km/h;Steering\n8,5;-20,5\n9,5;19,5\n",
           "when,steering\n2024-01-02 10:00:00,-20.5\n2024-01-02 10:00:01,19.5\n",
           "t,steering\n#N/A,-20.5\n2,19.5\n",
           "steering,0,1\n-20.5,3,4\n19.5,5,6\n",
           "caf\xE9,steering\n1,-20.5\n2,19.5\n",
       }) {
    CAPTURE(text);
    CHECK(load_text(text).actions.values == Values{-20.5, 19.5});
  }
}

TEST_CASE("non-data lines are skipped and counted") {
  const auto loaded =
      load_text("t,steering\ns,deg\n1,-20.5\n# pause\nt,steering\n2,19.5\nTotal,-1\n3");
  CHECK(loaded.actions.values == Values{-20.5, 19.5});
  LineNumbers lines;
  for (const SkippedRows& skipped : loaded.skipped) lines.push_back(skipped.first_lines.at(0));
  CHECK(lines == LineNumbers{2, 4, 5, 7, 8});
}

TEST_CASE("a file without a header keeps its first row") {
  const FileSource second_column{.action = {"2"}};
  CHECK(load_text("8,5\n9,6\n", second_column).actions.values == Values{5, 6});
  CHECK(load_text("0,1,2\n3,4,5\n", second_column).actions.values == Values{1, 4});
  CHECK(load_text("a.jpg,1\nb.jpg,2\n", second_column).actions.values == Values{1, 2});
  CHECK(load_text("a.jpg,NaN\nb.jpg,2\n", second_column).skipped.at(0).first_lines ==
        LineNumbers{1});
  CHECK(load_text("8,5;-20,5\n9;19\n", second_column).actions.values == Values{-20.5, 19});
  CHECK(load_text("Run 3\n1.5,2\n3,4\n", second_column).actions.values == Values{2, 4});
  CHECK(load_text("1,2\n", second_column).action_names == Names{"column_2"});
  CHECK_INPUT_ERROR(load_text("1,2\n3,4\n"), "no header", "1 to 2");
}

TEST_CASE("pandas' default integer column labels are read as a header") {
  CHECK(load_text("0,1,2\n0.5,1.5,2.5\n", {.action = {"0"}}).actions.values == Values{0.5});
  CHECK(load_text(",0,1\n0,7,8\n", {.action = {"1"}}).actions.values == Values{8});
}

TEST_CASE("a decimal mark that first occurs after the sampled rows is detected") {
  for (const char* last_row : {"1;0,5\n", "1;0.5\n"}) {
    std::string text = "t;steering\n";
    for (int row = 0; row < 500; ++row) text += "1;0\n";
    CHECK(load_text(text + last_row).actions.values.back() == 0.5);
  }
}

TEST_CASE("a long file is read completely with LF, CRLF or CR line endings") {
  for (const char* line_ending : {"\n", "\r\n", "\r"}) {
    std::string text = fmt::format("t,steering{}", line_ending);
    Values expected;
    for (int row = 0; row < 30'000; ++row) {
      text += fmt::format("{},{}{}", row, expected.emplace_back(row / 8.0), line_ending);
    }
    const auto loaded = load_text(text + "0," + line_ending);
    CHECK(loaded.actions.values == expected);
    CHECK(loaded.skipped.at(0).first_lines == LineNumbers{30'002});
  }
}

TEST_CASE("text that exceeds the line or column limit is rejected") {
  CHECK_INPUT_ERROR(load_text(std::string(17 << 20, '1')), "line 1", "16 MiB");
  std::string wide_row = "1";
  for (int column = 0; column < 100'000; ++column) wide_row += ",1";
  CHECK_INPUT_ERROR(load_text(wide_row), "limit is 100000");
}

TEST_CASE("ambiguous and malformed text is rejected") {
  CHECK_INPUT_ERROR(load_text("t,steering\n1,\"1,200\"\n2,5\n"), "line 2", "thousands");
  CHECK_INPUT_ERROR(load_text("t;steering\n0,5;1.200\n1,5;5\n"), "line 2", "thousands");
  CHECK_INPUT_ERROR(load_text("t;steering\n1;20\n2;1.900\n"), "line 3", "thousands");
  CHECK_INPUT_ERROR(load_text("t,steering\n1,20.5-\n2,3\n"), "line 2", "trailing minus");
  CHECK_INPUT_ERROR(load_text("t;steering\n0.5;1.5\n1.5;2,5\n"), "line 3", "decimal commas");
  CHECK_INPUT_ERROR(load_text("t,steering\n1,-20,5\n2,19\n"), "line 2", "decimal commas");
  CHECK_INPUT_ERROR(load_text("a,-0,5,1\nb,0,1\nc,0,1\n", {.action = {"2"}}), "line 1",
                    "decimal commas");
  CHECK_INPUT_ERROR(load_text("t,steering\n1,(20.5)\n2,3\n"), "line 2", "brackets");
  CHECK_INPUT_ERROR(load_text("t,steering\n1,left\n2,3\n3,4\n"), "line 2", "'left'");
  CHECK_INPUT_ERROR(load_text("image,steering\na.jpg,20 deg\nb.jpg,3\n"), "line 2", "no unit");
  CHECK_INPUT_ERROR(load_text("steering\nleft\n3\n4\n"), "line 2", "'left'");
  CHECK_INPUT_ERROR(load_text("t,steering\n1,2\n3\n4,5\n"), "line 3", "1 field");
  CHECK_INPUT_ERROR(load_text("t,x,steering\n1,2\n3,4\n"), "line 2", "2 fields", "has 3");
  CHECK_INPUT_ERROR(load_text("t,steering\n0,1\n\"a,2\nb,3\n\"c,4\n"), "line 3", "quote");
  CHECK_INPUT_ERROR(load_text("t,steering\n1,2\n1,\x1b[31m\n"), "\\x1b[31m");
  CHECK_INPUT_ERROR(load_text(std::string_view("\xFF\xFEt\0,\0s\0\n\0", 10)), "UTF-16");
  CHECK_INPUT_ERROR(load_text(""), "is empty");
  CHECK_INPUT_ERROR(load_text("t,steering\n"), "no data rows");
  CHECK_INPUT_ERROR(load_text("t,steering\n1,\n2,\n"), "no usable row", "'steering' is missing");
}

TEST_CASE("CSV output is quoted and escapes spreadsheet formulas") {
  CHECK(format_csv_cell("mean_steering") == "mean_steering");
  CHECK(format_csv_cell("a, \"b\"") == "\"a, \"\"b\"\"\"");
  CHECK(format_csv_cell("=1+1") == "'=1+1");
  CHECK(format_csv_cell(" @sum") == "\"' @sum\"");
  std::string numbers;
  for (const double number : {0.1, std::nan(""), -2e30}) append_csv_number(numbers += ',', number);
  append_csv_number(numbers += ',', 0.1F);
  CHECK(numbers == ",0.1,,-2e+30,0.1");
}

TEST_CASE("demonstrations round-trip through CSV with any column names") {
  Names names = {"speed", "-x",           "'=y",   "a,b",  "say \"hi\"", "#n",    "2",
                 "1-2",   "obs[0]",       "nan",   "a;b",  "two\nlines", "Speed", "*",
                 "x y",   "\u89d2\u5ea6", "total", "true", "0.5"};
  RandomStream random(1);
  for (int trial = 0; trial < 200; ++trial) {
    random.shuffle(std::span(names));
    const std::size_t row_count = 1 + random() % 5;
    const auto observation_count = static_cast<std::ptrdiff_t>(random() % 3);
    Demonstrations written{.observation_names = {names.begin(), names.begin() + observation_count},
                           .action_names = {names.back()},
                           .observations = Matrix(row_count, observation_count),
                           .actions = Matrix(row_count, 1)};
    for (Matrix* matrix : {&written.observations, &written.actions}) {
      for (double& value : matrix->values) {
        value = std::ldexp(static_cast<double>(random() % 2001) - 1000,
                           static_cast<int>(random() % 80) - 40);
      }
    }
    FileSource source{.action = written.action_names, .observations = written.observation_names};
    for (std::uint32_t row = 0; trial % 2 == 0 && row < row_count; ++row) {
      written.episodes.push_back(row / 2);
      written.weights.push_back(0.1 + row);
      written.at_risk.push_back(row % 2 == 0);
      source.episode = "episode";
      source.weight = "weight";
      source.when = "at_risk";
    }
    const std::string csv = format_demonstrations_csv(written);
    CAPTURE(csv);
    const Demonstrations loaded = load_text(csv, source);
    CHECK(loaded.action_names == written.action_names);
    CHECK(loaded.observations == written.observations);
    CHECK(loaded.actions == written.actions);
    CHECK(loaded.episodes == written.episodes);
    CHECK(loaded.weights == written.weights);
    CHECK(loaded.at_risk == written.at_risk);
  }
}

}  // namespace
}  // namespace policyfit::testing
