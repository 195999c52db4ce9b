#include <algorithm>
#include <cmath>

#include "metrics/metric.hpp"

namespace policyfit {
namespace {

/// At each row, E‖x − a‖ − ½ E‖x − x′‖ for independent draws x and x′ (Gneiting and Raftery, 2007).
/// Up to a constant of the data it is half the energy distance, so it is strictly proper.
std::vector<double> compute_energy_scores(const RowPredictions& predictions) {
  const Matrix& actions = predictions.actions;
  const std::size_t draw_count = std::clamp<std::size_t>(32768 / actions.rows, 2, 32);
  RandomStream noise(3);
  std::vector<double> scores(actions.rows);
  Matrix previous;
  for (std::size_t draw = 0; draw < draw_count; ++draw) {
    Matrix x = predictions.act(&noise);
    for (std::size_t row = 0; row < actions.rows; ++row) {
      const auto compute_distance = [&](const Matrix& to) {
        return std::sqrt(compute_squared_distance(x.row(row).first(actions.columns), to.row(row)));
      };
      scores[row] += compute_distance(actions) / static_cast<double>(draw_count);
      if (draw > 0)
        scores[row] -= compute_distance(previous) / 2 / static_cast<double>(draw_count - 1);
    }
    previous = std::move(x);
  }
  return scores;
}

}  // namespace

Metric make_energy_score_metric() {
  return {.key = "held_out_energy_score",
          .heading = "energy",
          .legend = "E‖x − a‖ − ½ E‖x − x′‖ for draws x and unseen actions a; lower is better.",
          .format = MetricFormat::action_distance,
          .loss_sign = 1,
          .column_order = 1,
          .score_rows = compute_energy_scores};
}

}  // namespace policyfit
