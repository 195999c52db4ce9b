#include "model/controller.hpp"

#include "data/windows.hpp"

namespace policyfit {

Controller::Controller(std::shared_ptr<const Actor> actor, std::size_t episode_count)
    : actor_(std::move(actor)),
      histories_(episode_count, actor_->policy.observations.names.size() -
                                    actor_->policy.get_step_observations().size()),
      chunks_(episode_count, actor_->policy.actions.names.size()) {}

Matrix Controller::select_actions(const Matrix& observations, std::span<const std::size_t> active,
                                  RandomStream* noise) {
  const Window window = actor_->policy.architecture.window;
  if (window == Window()) return actor_->select_actions(observations, noise);
  Matrix actions(active.size(), actor_->policy.get_step_actions().size());
  const std::size_t chunk_step = step_ % window.execute;
  if (chunk_step == 0) {
    Matrix windows(active.size(), observations.columns + histories_.columns);
    for (std::size_t row = 0; row < active.size(); ++row) {
      if (step_ == 0)
        initialise_history(histories_.row(active[row]), observations.row(row), actions.columns);
      std::ranges::copy(histories_.row(active[row]),
                        std::ranges::copy(observations.row(row), windows.row(row).begin()).out);
    }
    const Matrix chunks = actor_->select_actions(windows, noise);
    for (std::size_t row = 0; row < active.size(); ++row)
      std::ranges::copy(chunks.row(row), chunks_.row(active[row]).begin());
  }
  for (std::size_t row = 0; row < active.size(); ++row) {
    const auto planned =
        chunks_.row(active[row]).subspan(chunk_step * actions.columns, actions.columns);
    std::ranges::copy(planned, actions.row(row).begin());
    push_history(histories_.row(active[row]), observations.row(row), planned);
  }
  ++step_;
  return actions;
}

}  // namespace policyfit
