#pragma once

#include <atomic>
#include <exception>
#include <mutex>

namespace policyfit {

/// Cooperative cancellation: any thread may request a stop, and workers poll for it with
/// `throw_if_interrupted`.
class Interruption {
 public:
  /// Only the first call's `reason` is stored.
  void request_stop(const std::exception_ptr& reason);

  /// Makes `source` the current Interruption of this thread, and of its nested `parallel_for`
  /// loops, until the Scope is destroyed.
  class Scope {
   public:
    explicit Scope(Interruption* source);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    Interruption* previous_;
  };

  /// The Interruption of this thread's innermost Scope, or null.
  static Interruption* get_current();

 private:
  friend void throw_if_interrupted();

  std::once_flag once_;
  std::atomic<bool> requested_ = false;
  std::exception_ptr reason_;
};

/// Rethrows the stored reason if a stop was requested on the current Interruption.
void throw_if_interrupted();

}  // namespace policyfit
