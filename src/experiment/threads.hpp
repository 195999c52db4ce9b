#pragma once

#include <functional>

namespace policyfit {

/// Runs `work` on at most `jobs` threads, or one per core for 0, with LibTorch's own threading off.
/// That setting is restored on return.
void run_with_threads(int jobs, const std::function<void()>& work);

/// Sets LibTorch's default dtype to float32, which this library assumes, for the guard's lifetime.
/// A host program may have set it to float64.
class DefaultDtypeGuard {
 public:
  DefaultDtypeGuard();
  DefaultDtypeGuard(const DefaultDtypeGuard&) = delete;
  DefaultDtypeGuard& operator=(const DefaultDtypeGuard&) = delete;
  ~DefaultDtypeGuard();
};

}  // namespace policyfit
