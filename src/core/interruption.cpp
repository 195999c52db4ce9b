#include "core/interruption.hpp"

#include <utility>

namespace policyfit {
namespace {

thread_local Interruption* active = nullptr;

}  // namespace

void Interruption::request_stop(const std::exception_ptr& reason) {
  std::call_once(once_, [&] {
    reason_ = reason;
    requested_ = true;
  });
}

Interruption::Scope::Scope(Interruption* source) : previous_(std::exchange(active, source)) {}

Interruption::Scope::~Scope() { active = previous_; }

Interruption* Interruption::get_current() { return active; }

void throw_if_interrupted() {
  if (active != nullptr && active->requested_) std::rethrow_exception(active->reason_);
}

}  // namespace policyfit
