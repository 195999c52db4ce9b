#include "evaluation/step_prediction.hpp"

#include "data/windows.hpp"
#include "model/predict.hpp"

namespace policyfit {

Matrix make_policy_inputs(const Policy& policy, const Demonstrations& rows) {
  const int history = policy.architecture.window.history;
  return history == 0 ? rows.observations : apply_window(rows, {history}).observations;
}

Distribution predict_step(const Policy& policy, const Demonstrations& rows) {
  constexpr std::size_t flow_draw_count = 16384;
  const Matrix inputs =
      policy.observations.size() > 0 ? make_policy_inputs(policy, rows) : Matrix(1, 0);
  return predict_distribution(
             policy, inputs,
             static_cast<std::int64_t>(std::max<std::size_t>(flow_draw_count / inputs.rows, 1)))
      .take_first_actions(std::ssize(policy.get_step_actions()));
}

}  // namespace policyfit
