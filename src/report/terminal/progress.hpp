#pragma once

#include <chrono>

namespace policyfit {

/// A progress bar on stderr if that is a terminal; otherwise it writes nothing. It never hides
/// the cursor or sets a colour, so an interrupted program leaves the terminal state unchanged.
class ProgressBar {
 public:
  ProgressBar();
  /// Erases the bar.
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// `fraction` is in [0, 1]. Redraws are rate-limited. Not thread-safe.
  void show_progress(double fraction);

 private:
  using Clock = std::chrono::steady_clock;

  bool visible_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_ = start_;
};

}  // namespace policyfit
