#include "policy_files/saved_policy.hpp"

#include <cmath>
#include <sstream>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <tbb/global_control.h>

#include "core/errors.hpp"
#include "policy_files/prediction_csv.hpp"
#include "policy_files/safetensors.hpp"
#include "support/files.hpp"
#include "support/policies.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;

namespace {

const Path fixture_path = get_source_path("tests/policy_files/format-1.safetensors");

/// The fixture. With h = relu((time − 1e9) / 2 + 3 × offset), the components of `steering` are
/// N(10 + 4h, 6) and N(6, 6), and their weights are ¾ and ¼.
Policy make_example_policy() {
  Policy policy =
      make_zero_policy({{{"time", "offset"}, {1e9, 0}, {2, 1}}, {{"steering"}, {10}, {4}}, {0.5}},
                       {heads::mixture, 2, {1}, Activation::relu});
  get_values(policy, "layers.0.weight") = {1, 3};
  get_values(policy, "layers.1.weight")[0] = 1;
  get_values(policy, "layers.1.bias")[1] = -1;
  get_values(policy, "layers.1.bias")[4] = 1.0986123F;  // log 3
  return policy;
}

Policy make_arbitrary_policy(RandomStream& random) {
  const auto make_scaling = [&](std::size_t count) {
    Scaling columns;
    for (std::size_t index = 0; index < count; ++index) {
      columns.names.push_back(fmt::format("조향 \"crc32\":\"{}", index));
      columns.offset.push_back(1e12 * random.draw_normal());
      columns.scale.push_back(std::exp(random.draw_normal()));
    }
    return columns;
  };
  Architecture architecture{
      list_heads().at(random.draw_index(4)), 1, {}, static_cast<Activation>(random.draw_index(2))};
  if (architecture.head.is_mixture || architecture.head.has_gate)
    architecture.components += static_cast<int>(random.draw_index(4));
  for (std::size_t layers = random.draw_index(3); layers > 0; --layers) {
    architecture.hidden.push_back(1 + static_cast<int>(random.draw_index(40)));
  }
  Standardisation standardisation{make_scaling(random.draw_index(4)),
                                  make_scaling(1 + random.draw_index(3))};
  standardisation.sd_floor.assign(standardisation.actions.size(), 0.01F);
  if (!architecture.head.is_stochastic || random.draw_index(2) == 0)
    return make_random_policy(standardisation, architecture, random);
  architecture.covariance = Covariance::full;
  standardisation.sd_ceiling.assign(standardisation.actions.size(), 3);
  standardisation.observations.limit.assign(standardisation.observations.size(), 10);
  standardisation.observations.period.assign(standardisation.observations.size(), 360);
  Policy policy = make_random_policy(standardisation, architecture, random);
  policy.unit = "°";
  policy.angles = "degrees";
  return policy;
}

struct PredictionOutput {
  std::string text;
  std::vector<std::vector<std::string>> rows;
  PredictionDiagnostics diagnostics;
};

PredictionOutput run_prediction(const Policy& policy, const std::string& csv,
                                std::optional<std::uint64_t> seed = {}) {
  const TemporaryDirectory scratch;
  std::stringstream out;
  PredictionOutput output{.diagnostics =
                              write_predictions(policy, scratch.create_file("data.csv", csv), seed,
                                                [&](std::string_view text) { out << text; })};
  output.text = out.str();
  for (std::string line; std::getline(out, line);) {
    std::istringstream cells(line + ",");
    output.rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');) output.rows.back().push_back(cell);
  }
  return output;
}

}  // namespace

TEST_CASE("format 1 stays readable") { CHECK(load_policy(fixture_path) == make_example_policy()); }

TEST_CASE("random policies round-trip through save and load") {
  const TemporaryDirectory scratch;
  RandomStream random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const Policy policy = make_arbitrary_policy(random);
    save_policy(policy, scratch.path() / "p");
    REQUIRE(load_policy(scratch.path() / "p") == policy);
  }
}

TEST_CASE("every corrupted byte and every truncation is detected") {
  const std::string original = read_file(fixture_path);
  const TemporaryDirectory scratch;
  RandomStream random(2);
  for (std::size_t offset = 0; offset < original.size(); ++offset) {
    std::string corrupted = original;
    corrupted[offset] = static_cast<char>(corrupted[offset] ^ (1 << random.draw_index(8)));
    REQUIRE_THROWS_AS(load_policy(scratch.create_file("p", corrupted)), InputError);
    REQUIRE_THROWS_AS(decode_safetensors(original.substr(0, offset)), std::runtime_error);
  }
  CHECK_THROWS_WITH(load_policy(scratch.create_file("p", original + "\n")),
                    ContainsSubstring("damaged"));
  CHECK_THROWS_WITH(decode_safetensors(original.substr(0, original.size() - 1)),
                    ContainsSubstring("tensor '") && ContainsSubstring("exceed the buffer size"));
}

TEST_CASE("a newer, foreign or diverged policy is rejected with the reason") {
  const TemporaryDirectory scratch;
  Safetensors content = decode_safetensors(read_file(fixture_path));
  content.metadata["policyfit_format"] = "3";
  CHECK_THROWS_WITH(load_policy(scratch.create_file("p", encode_safetensors(content))),
                    ContainsSubstring("use a newer policyfit"));
  content.metadata.clear();
  CHECK_THROWS_WITH(load_policy(scratch.create_file("p", encode_safetensors(content))),
                    ContainsSubstring("is not a policy"));
  Policy diverged = make_example_policy();
  get_values(diverged, "layers.0.weight")[0] = NAN;
  save_policy(diverged, scratch.path() / "p");
  CHECK_THROWS_WITH(load_policy(scratch.path() / "p"), ContainsSubstring("diverged"));
}

TEST_CASE("predictions match observations by name and keep the rows") {
  const PredictionOutput output = run_prediction(
      make_example_policy(), "Offset,note,time\n0.5,a,1000000001\n,b,1e9\n-1,c,1e9\n");
  REQUIRE(output.rows.size() == 4);
  CHECK(output.text.starts_with(
      "mean_steering,sd_steering,action_steering,component1_weight,component1_mean_steering,"
      "component1_sd_steering,component2_weight,"));
  const std::vector<double> expected = {15, std::sqrt(36 + 27), 18, 0.75, 18, 6, 0.25, 6, 6};
  REQUIRE(output.rows[1].size() == expected.size());
  for (std::size_t cell = 0; cell < expected.size(); ++cell) {
    CHECK(std::stod(output.rows[1][cell]) == Approx(expected[cell]));
  }
  CHECK(output.rows[2] == std::vector<std::string>(expected.size()));
  CHECK(std::stod(output.rows[3][0]) == Approx(9));
  CHECK_THAT(output.diagnostics.notes.back(), ContainsSubstring("1 of 3 rows are left empty"));

  CHECK_THROWS_WITH(run_prediction(make_example_policy(), "time,ofset\n1,2\n"),
                    ContainsSubstring("offset"));
  Policy numbered = make_example_policy();
  numbered.observations.names[1] = "2";
  CHECK_THROWS_WITH(run_prediction(numbered, "time,other\n1,2\n"),
                    ContainsSubstring("no column called '2'"));
}

TEST_CASE("a mixture's moments stay accurate at a large action offset") {
  Policy policy = make_example_policy();
  policy.actions.offset[0] += 1e11;
  get_values(policy, "layers.1.bias")[4] = 0.3F;
  const double weight = 1 / (1 + std::exp(-0.3));
  const auto row = run_prediction(policy, "offset,time\n0,1e9\n").rows.at(1);
  CHECK(std::stod(row[0]) - 1e11 == Approx(6 + 4 * weight).margin(1e-3));
  CHECK(std::stod(row[1]) == Approx(std::sqrt(36 + 16 * weight * (1 - weight))).margin(1e-3));
}

TEST_CASE("predictions give correlations, clip sentinels and wrap angles") {
  Policy policy = make_zero_policy(make_identity_standardisation(2, 2),
                                   {.hidden = {}, .covariance = Covariance::full});
  policy.observations.limit = {10, 1000};
  policy.observations.period = {0, 360};
  get_values(policy, "layers.0.weight")[0] = get_values(policy, "layers.0.weight")[3] = 1;
  get_values(policy, "layers.0.bias") = {0, 0, std::log(10.0F), std::log(1.6F), 0.12F};
  const PredictionOutput output = run_prediction(policy, "o0,o1\n9999,350\n");
  CHECK(output.rows[0].back() == "correlation_a0_a1");
  const std::vector<double> expected = {10, 10, -10, 2, 0.6};
  for (std::size_t cell = 0; cell < expected.size(); ++cell)
    CHECK(std::stod(output.rows[1].at(cell)) == Approx(expected[cell]));
}

TEST_CASE("samples follow the policy and the seed, at any thread count") {
  constexpr int rows = 5000;
  std::string csv = "time,offset\n";
  for (int row = 0; row < rows; ++row) csv += "1000000001,0.5\n";
  const PredictionOutput output = run_prediction(make_example_policy(), csv, 7);
  CHECK(output.rows[0].back() == "sample_steering");
  double sum = 0;
  for (int row = 1; row <= rows; ++row) sum += std::stod(output.rows.at(row).back());
  CHECK(sum / rows == Approx(15).margin(4 * std::sqrt(63.0 / rows)));
  CHECK(output.rows[1] != output.rows[1025]);
  CHECK(run_prediction(make_example_policy(), csv, 8).rows[1] != output.rows[1]);
  const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  CHECK(run_prediction(make_example_policy(), csv, 7).rows == output.rows);
}
