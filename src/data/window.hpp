#pragma once

#include <algorithm>

namespace policyfit {

/// A policy's history length and action chunk.
struct Window {
  int history = 0;  ///< Preceding steps whose observations and actions are also inputs.
  int predict = 1;  ///< Steps of actions in one predicted chunk.
  int execute = 1;  ///< Steps of a chunk that are executed before the next prediction.

  bool operator==(const Window&) const = default;
};

/// The smallest window that contains both.
inline Window merge_windows(Window first, Window second) {
  return {.history = std::max(first.history, second.history),
          .predict = std::max(first.predict, second.predict)};
}

}  // namespace policyfit
