#pragma once

#include <functional>

namespace policyfit {

struct Progress {
  /// Called from any thread with each newly completed fraction of the task.
  std::function<void(double)> advance = [](double) {};

  /// The Progress of a subtask that accounts for `fraction` of this task.
  Progress make_subtask(double fraction) const {
    return {[parent = advance, fraction](double done) { parent(done * fraction); }};
  }
};

}  // namespace policyfit
