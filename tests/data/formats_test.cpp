#include "data/formats.hpp"

#include <cmath>
#include <numeric>

#include <catch2/catch_approx.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "core/errors.hpp"
#include "core/random.hpp"
#include "data/sample_files.hpp"

namespace policyfit {
namespace {

using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
using namespace samples;

/// The mean and standard deviation of one action.
std::pair<double, double> compute_action_moments(const Demonstrations& data,
                                                 std::size_t action_index = 0) {
  double sum = 0, sum_of_squares = 0;
  for (std::size_t row = 0; row < data.row_count(); ++row) {
    const double value = data.actions.values[row * data.actions.columns + action_index];
    sum += value;
    sum_of_squares += value * value;
  }
  const auto count = static_cast<double>(data.row_count());
  return {sum / count, std::sqrt(sum_of_squares / count - std::pow(sum / count, 2))};
}

TEST_CASE("a real DonkeyCar tub") {
  const auto data =
      load_columns(testing::get_real_data_path("donkey_tub"), "user/angle", {"user/throttle"});
  CHECK(data.row_count() == 1000);
  CHECK(compute_action_moments(data).first == Approx(0.1605).margin(5e-5));
  CHECK(compute_action_moments(data).second == Approx(0.400).margin(5e-4));
}

TEST_CASE("real rollouts saved by imitation") {
  const auto data =
      load_columns(testing::get_real_data_path("imitation_pendulum.npz"), "acts", {"obs"});
  REQUIRE(data.row_count() == 11'200);
  REQUIRE(data.observations.columns == 3);
  CHECK(data.episode_count() == 56);
  CHECK(compute_action_moments(data).first == Approx(-0.14676).margin(5e-6));
  CHECK(compute_action_moments(data).second == Approx(0.860).margin(5e-4));

  // Gym's pendulum follows Δω = (15 sin θ + 3 torque) × 0.05, which holds only if actions and
  // observations are aligned.
  double max_error = 0;
  for (std::size_t row = 0; row + 1 < data.row_count(); ++row) {
    if (data.episodes[row] != data.episodes[row + 1]) continue;
    const double* observation = &data.observations.values[3 * row];
    const double speed =
        observation[2] + (15 * observation[1] + 3 * data.actions.values[row]) * 0.05;
    max_error = std::max(max_error, std::abs(std::clamp(speed, -8.0, 8.0) - observation[5]));
  }
  CHECK(max_error < 1e-5);
}

TEST_CASE("a real robosuite demonstration") {
  const auto data =
      load_columns(testing::get_real_data_path("robosuite_wipe_demo.hdf5"), "actions", {"states"});
  CHECK(data.row_count() == 174);
  CHECK(data.observations.columns == 15);
  REQUIRE(data.actions.columns == 6);
  CHECK(compute_action_moments(data, 2).first == Approx(-0.5811).margin(5e-5));
}

TEST_CASE("the same steps in every format give the same demonstrations") {
  const std::string name = GENERATE(
      "steps.csv", "steps.jsonl", "steps_flags.npz", "steps_imitation.npz", "steps_records.npy",
      "steps_flags.h5", "steps_groups.h5", "steps.parquet", "steps.arrow", "steps_episodes.arrow",
      "steps_episodes.parquet", "steps_episodes.jsonl", "steps_zeros.npz", "steps_ended.npz",
      "steps_lengths.npz", "steps_mask.h5");
  INFO(name);
  const bool is_text = name == "steps.csv" || name == "steps.jsonl";
  const auto data = load_columns(get_sample_path(name), "acts", {"obs"},
                                 is_text ? std::optional("episode") : std::nullopt);
  Values expected_observations(24);
  std::iota(expected_observations.begin(), expected_observations.end(), 0);
  CHECK(data.action_names == Names{"acts[0]"});
  CHECK(data.observation_names == Names{"obs[0][0]", "obs[0][1]", "obs[1][0]", "obs[1][1]"});
  CHECK(std::ranges::equal(data.actions.values, Values{-20.5, 19.5, -18.5, 23.5, 0.25, -3}));
  CHECK(std::ranges::equal(data.observations.values, expected_observations));
  CHECK(data.episodes == EpisodeIndices{0, 0, 1, 1, 1, 2});
  for (const SkippedRows& skipped : data.skipped) {
    CHECK(skipped.reason == "padding after an episode");
    CHECK(skipped.count == 3);
  }
  CHECK(load_actions(get_sample_path(name), "obs[1][0]") == Values{2, 6, 10, 14, 18, 22});
}

TEST_CASE("the extension selects the reader, or the error suggests a supported format") {
  const TemporaryDirectory scratch;
  CHECK(load_columns(scratch.create_file("A.NPZ", read_file(get_sample_path("steps_flags.npz"))),
                     "acts")
            .row_count() == 6);
  for (const char* name : {"log", "log.dat", "log.n"}) {
    CHECK(load_actions(scratch.create_file(name, "a,b\n1,2\n"), "b") == Values{2});
    CHECK(load_actions(scratch.create_file(name, R"({"a": 1, "b": 2})"), "b") == Values{2});
  }
  for (const auto& [name, hint] : {std::pair("a.XLSX", "save it as CSV"),
                                   {"a.pkl", "numpy.savez"},
                                   {"a.pt", "numpy.savez"},
                                   {"a.bag", "topics as CSV"},
                                   {"a.mcap", "topics as CSV"},
                                   {"a.mat", "writetable"},
                                   {"a.csv.gz", "unpack"},
                                   {"a.bin", "save it as CSV in UTF-8"}}) {
    CHECK_THAT(catch_load_error(scratch.create_file(name, std::string(9, '\0'))),
               ContainsSubstring(hint));
  }
}

TEST_CASE("JSON Lines skips a truncated line only at the end of the file") {
  const TemporaryDirectory scratch;
  const std::string content = "{\"a\": -20.5}\r\n{\"a\": 19.5}\n\n{\"a\": -18.5}\n";
  const std::string last_line = R"({"a": 23.5, "b": [true, "x\"", {"c": null}]})";
  for (std::size_t prefix_length = 1; prefix_length < last_line.size(); ++prefix_length) {
    for (const std::string& ending : {std::string(), std::string("\n\n"), std::string(9, '\0')}) {
      const auto data = load_columns(
          scratch.create_file("a.jsonl",
                              fmt::format("{}{:.{}}{}", content, last_line, prefix_length, ending)),
          "a");
      INFO(last_line.substr(0, prefix_length));
      CHECK(data.row_count() == 3);
      REQUIRE(data.skipped.size() == 1);
      CHECK(data.skipped[0].reason == "cut off");
      CHECK(data.skipped[0].first_lines == LineNumbers{5});
    }
  }
  CHECK_THAT(catch_load_error(scratch.create_file("a.jsonl", content + "{\"a\n" + content), "a"),
             ContainsSubstring("line 5: the line ends inside an object"));
}

TEST_CASE("a JSON Lines log truncated by a power loss") {
  const Path path = testing::get_source_path("tests/data/inputs/cut_off.jsonl");
  CHECK(load_actions(path, "user/steering") == testing::expected_steering);
  CHECK(load_columns(path, "user/steering").skipped.at(0).first_lines == LineNumbers{5});
  CHECK_THAT(catch_load_error(path, "user/angle"),
             ContainsSubstring("Its columns are: user/steering."));
}

TEST_CASE("JSON Lines with missing values, late keys and mixed types") {
  const TemporaryDirectory scratch;
  const Path path =
      scratch.create_file("a.jsonl", R"({"a": NaN, "list": null, "id": 9007199254740992}
{"a": -Infinity, "list": [1, null], "id": 9007199254740993}
{"a": true, "list": [3, 4], "id": 9007199254740992, "obs": {"NaN \" x": 5, "y": NaN}}
{"a": "2.5", "list": [5, 6], "id": 9007199254740993, "word": "left"}
)");
  CHECK(load_actions(path, "a") == Values{1, 2.5});
  CHECK(load_columns(path, "a").skipped.at(0).first_lines == LineNumbers{1, 2});
  CHECK(load_actions(path, "list") == Values{3, 4, 5, 6});
  CHECK(load_columns(path, "obs").action_names == Names{"obs.NaN \" x"});
  CHECK(load_columns(path, "a", {}, "id").episode_count() == 2);
  CHECK_THAT(catch_load_error(path, "word"),
             ContainsSubstring("line 4: column 'word' holds 'left'"));
}

TEST_CASE("JSON Lines preserves row order and full precision across batches") {
  RandomStream random(1);
  Values values(20'000);
  std::string text;
  for (double& value : values) {
    value = random.draw_normal() * std::exp(20 * random.draw_normal());
    text += fmt::format("{{\"a\": {}}}\n", value);
  }
  const TemporaryDirectory scratch;
  const Path path = scratch.create_file("a.jsonl", text + R"({"late": 7})");
  CHECK(load_actions(path, "a") == values);
  CHECK(load_actions(path, "late") == Values{7});
}

TEST_CASE("invalid JSON is rejected with the reason") {
  const TemporaryDirectory scratch;
  std::string image = R"({"a": 1, "acts": [0)";
  for (std::size_t pixel = 0; pixel < max_array_width; ++pixel) image += ",0";
  for (const auto& [text, reason] : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {R"([{"acts": 1})", "ends inside a JSON list or object"},
           {"{\n \"acts\": 1\n", "ends inside a JSON list or object"},
           {"[\n {\"acts\": 1},\n ]", "line 3: invalid JSON at character 2"},
           {R"([{"acts": 1},])", "line 1: invalid JSON at character 14"},
           {"{\"acts\": 1}\n[1]", "line 2: expected a JSON object, got an array"},
           {"{\"acts\": 1\n{\"acts\": 2}", "one complete JSON object per line"},
           {"{\"acts\": 1}\n7", "line 2: expected a JSON object, got a scalar"},
           {"{\"acts\": 1}\n{\"acts\": 1,5}", "line 2: invalid JSON at character 12"},
           {R"({"acts": 1}{"acts": 2})", "invalid JSON"},
           {R"({"acts": 1})" + std::string(1, '\0') + R"({"acts": 2})", "NUL byte"},
           {R"({"acts": )" + std::string(100'000, '['), "nested more than 16 deep"},
           {fmt::format("{0}]}}\n{0}]}}", image), "over 10000 values a row"}}) {
    CHECK_THAT(catch_load_error(scratch.create_file("a.json", text)), ContainsSubstring(reason));
  }
}

TEST_CASE("arrays of every numeric type, in both byte orders") {
  const Path path = get_sample_path(GENERATE("types.npz", "types.h5"));
  for (const std::string dtype :
       {"i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}) {
    INFO(path << ' ' << dtype);
    const double first = dtype[0] == 'u' ? 200 : -100;
    CHECK(load_actions(path, "*_" + dtype) == Values{first, first, 1, 1});
  }
  CHECK(load_actions(path, "test_acts") == Values{0, 1, 2, 3, 4});
  CHECK_THROWS_WITH(load_columns(path, "big_f4", {"test_acts"}),
                    ContainsSubstring("length differs from"));
}

TEST_CASE("the columns of an unstructured .npy are selected by number") {
  CHECK(load_actions(get_sample_path("plain.npy"), "2") == Values{1, 5, 9, 13, 17, 21});
  const TemporaryDirectory scratch;
  CHECK(load_actions(scratch.create_file("a.npy", make_npy_bytes("'|u1'", "(2L,)", "AB")), "1") ==
        Values{65, 66});
  const auto nested = make_npy_bytes("[('L (m)', [(('title', 'x'), '|i1')])]", "(1,)", "\xFF");
  CHECK(load_actions(scratch.create_file("a.npy", nested), "L (m).x") == Values{-1});
}

TEST_CASE("Parquet nulls, booleans, dictionaries, lists and structs") {
  const Path path = get_sample_path("types.parquet");
  CHECK(load_actions(path, "number") == Values{1.5, 3, 4});
  CHECK(load_columns(path, "number").skipped.at(0).first_lines == LineNumbers{2});
  CHECK(load_actions(path, "flag") == Values{1, 0, 0, 1});
  CHECK(load_actions(path, "small") == Values{-1, 2, 3, 4});
  CHECK(load_actions(path, "exact") == Values{0.25, 0.5, -1.75, 2});
  CHECK(load_actions(path, "beams") == Values{1, 2, 5, 6});
  CHECK(load_actions(path, "pose") == Values{1, 2, 3, 4, 7, 8});
  CHECK(load_columns(path, "flag", {}, "driver").episodes == EpisodeIndices{0, 1, 1, 0});
  CHECK(load_actions(get_sample_path("ragged.parquet"), "beams") == Values{1, 2});
}

TEST_CASE("pickles, oversized arrays and invalid headers are rejected") {
  CHECK_THAT(catch_load_error(get_sample_path("pickled.npy")), ContainsSubstring("never loaded"));
  CHECK_THAT(catch_load_error(get_sample_path("steps_imitation.npz"), "infos"),
             ContainsSubstring("non-numeric type"));
  CHECK_THAT(catch_load_error(get_sample_path("loop.h5")), ContainsSubstring("over 16 deep"));
  for (const auto& [array, reason] : {std::pair("huge", "over 500000000 values"),
                                      {"lzf", "compression='gzip'"},
                                      {"images", "over 10000 values a row"}}) {
    CHECK_THAT(catch_load_error(get_sample_path("unreadable.h5"), array),
               ContainsSubstring(reason));
  }
  const TemporaryDirectory scratch;
  for (const auto& [bytes, reason] :
       {std::pair(make_npy_bytes("'<f8'", "(400000000,)"), "declares 3200000000"),
        {make_npy_bytes("'<f8'", "(4294967296, 4294967296)"), "corrupt header"},
        {make_npy_bytes("'<f8'", "(-1,)"), "corrupt header"},
        {make_npy_bytes("'<f8'", "(1000000000000, 0)"), "no numeric array"},
        {make_npy_bytes("'|u1'", "(1,)", "AB"), "has 2 bytes of data"}}) {
    CHECK_THAT(catch_load_error(scratch.create_file("a.npy", bytes), "1"),
               ContainsSubstring(reason));
  }
}

TEST_CASE("the error for a truncated or wrong-format binary file names the file") {
  const Path name = GENERATE("steps_records.npy", "steps_flags.npz", "steps_imitation.npz",
                             "steps_flags.h5", "steps_groups.h5", "steps.parquet", "steps.arrow");
  const std::string content = read_file(get_sample_path(name));
  const TemporaryDirectory scratch;
  for (std::size_t prefix_length = 0; prefix_length < content.size();
       prefix_length += 1 + (content.size() - prefix_length) / 8) {
    CHECK_THAT(catch_load_error(scratch.create_file(name, content.substr(0, prefix_length))),
               ContainsSubstring(name) && ContainsSubstring("again"));
  }
  CHECK_THAT(catch_load_error(scratch.create_file(name, "acts\n1\n2\n3\n4\n")),
             ContainsSubstring("not"));
}

TEST_CASE("formats with checksums detect a corrupt value") {
  const Path name = GENERATE("steps_flags.npz", "steps.parquet");
  std::string bytes = read_file(get_sample_path(name));
  const std::size_t offset = bytes.find("\xA4\xC1");  // The two high bytes of -20.5F.
  REQUIRE(offset != std::string::npos);
  bytes[offset] = 0;
  const TemporaryDirectory scratch;
  CHECK_THAT(catch_load_error(scratch.create_file(name, bytes)), ContainsSubstring("corrupt"));
}

TEST_CASE("a corrupt byte yields a table or an InputError") {
  const Path name =
      GENERATE("steps.jsonl", "steps_records.npy", "steps_imitation.npz", "steps_groups.h5",
               "steps.parquet", "steps_episodes.arrow", "steps_episodes.jsonl", "steps_zeros.npz");
  const std::string content = read_file(get_sample_path(name));
  const TemporaryDirectory scratch;
  RandomStream random(2);
  int error_count = 0;
  for (int trial = 0; trial < 100; ++trial) {
    std::string bytes = content;
    bytes[random.draw_index(bytes.size())] = static_cast<char>(random.draw_index(256));
    error_count += catch_load_error(scratch.create_file(name, bytes)) != "no refusal";
  }
  CHECK(error_count > 0);
}

}  // namespace
}  // namespace policyfit
