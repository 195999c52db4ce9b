#pragma once

#include "model/actor.hpp"

namespace policyfit {

/// Runs a policy on episodes in lockstep, keeping each one's history and current action chunk.
class Controller {
 public:
  Controller(std::shared_ptr<const Actor> actor, std::size_t episode_count);

  /// [rows, actions of one step], from the `observations` of the episodes whose indices are
  /// `active`. The actions are deterministic if `noise` is null.
  Matrix select_actions(const Matrix& observations, std::span<const std::size_t> active,
                        RandomStream* noise);

 private:
  std::shared_ptr<const Actor> actor_;
  Matrix histories_;  ///< One row per episode, in the layout of data/windows.hpp.
  Matrix chunks_;     ///< One row per episode.
  std::size_t step_ = 0;
};

}  // namespace policyfit
