#include <cmath>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>

#include "evaluation/seed_statistics.hpp"
#include "report/terminal/terminal.hpp"
#include "support/runs.hpp"

using namespace policyfit;
using namespace policyfit::testing;
using Catch::Matchers::ContainsSubstring;

namespace {

/// Registers a metric for the duration of a test.
class ScopedMetric {
 public:
  explicit ScopedMetric(const Metric& metric) : key_(metric.key) { register_metric(metric); }
  ScopedMetric(const ScopedMetric&) = delete;
  ScopedMetric& operator=(const ScopedMetric&) = delete;
  ~ScopedMetric() { unregister_metric(key_); }

 private:
  std::string key_;
};

std::vector<double> compute_absolute_errors(const RowPredictions& predictions) {
  const Matrix predicted = predictions.act(nullptr);
  std::vector<double> errors(predicted.rows);
  for (std::size_t row = 0; row < errors.size(); ++row)
    errors[row] = std::abs(predicted(row, 0) - predictions.actions(row, 0));
  return errors;
}

}  // namespace

TEST_CASE("a registered metric appears in results.json, results.csv and the held-out table") {
  const TemporaryDirectory scratch;
  const Path directory = scratch.path() / "out";
  {
    const ScopedMetric metric({.key = "held_out_mae",
                               .heading = "MAE",
                               .format = MetricFormat::action_distance,
                               .score_rows = compute_absolute_errors});
    run_with_output_directory(directory, "obstacle",
                              {"compare=m-projection", "seeds=2", "training.steps=50",
                               "demonstrations.density={components: 2, max_steps: 50}"});

    // The mean action is 0, and the peaks are at ±20.
    const Json result = Json::parse(read_file(directory / "results.json"))["results"][0];
    for (const Json& model : {result, result["references"][0]}) {
      const double value = model.at("held_out_mae");
      CHECK(value == make_approx_within(0.2, 20));
      CHECK(model["intervals"].at("held_out_mae")["low"] < value);
      CHECK(model["intervals"].at("held_out_mae")["high"] > value);
    }
    const std::string seed_value = dump_json(result["seeds"][1].at("held_out_mae"));
    CHECK_THAT(read_file(directory / "results.csv"),
               ContainsSubstring(",held_out_mae,") &&
                   ContainsSubstring(",constant_held_out_mae,") &&
                   ContainsSubstring("," + seed_value.substr(0, 7)));
    const std::string cell = fmt::format(" {:.1f} ±0.", result["held_out_mae"].get<double>());
    CHECK_THAT(render_run_text(report_run(directory), ColourMode::plain),
               ContainsSubstring("MAE (deg)") && ContainsSubstring(cell));
  }
  // A program without the metric still opens the run.
  CHECK_THAT(render_run_text(report_run(directory), ColourMode::plain), !ContainsSubstring("MAE"));
}

TEST_CASE("duplicate and unknown metric keys are rejected") {
  CHECK_THROWS_WITH(register_metric({.key = "coverage"}),
                    ContainsSubstring("'coverage' is already"));
  CHECK_THROWS_WITH(Metrics()["covrage"], ContainsSubstring("'covrage' is not registered"));
}

TEST_CASE("the interval of a mean return includes the variance over episodes") {
  ConfigResult result;
  SeedResult seed{{.mean = {0}, .sd = {1}}};
  seed.returns = {1, 3};
  seed.returns_at_mean = {5, 5};
  seed.metrics.set_from_outcomes(seed.get_outcomes(), seed.get_outcomes_at_mean());
  result.seeds = {seed, seed};
  summarise_seeds(result, {}, 0);
  CHECK(result.metrics["mean_return"] == 2);
  // Student's quantile for 3 degrees of freedom, and the standard error of {1, 3, 1, 3}.
  CHECK(result.intervals.at("mean_return").high ==
        make_approx_within(1e-3, 2 + 3.1824 / std::sqrt(3)));
  CHECK(result.intervals.at("mean_return_at_mean") == Interval{5, 5});
}
