#pragma once

#include <catch2/catch_test_macros.hpp>

#include "kernels/targets.hpp"
// kernels/targets.hpp configures Highway's targets, so it must be included first.
#include <hwy/targets.h>

namespace policyfit::testing {

/// Runs `check` with the kernels restricted to each instruction set that the CPU supports.
template <typename Check>
void for_each_instruction_set(Check check) {
  struct TargetGuard {
    ~TargetGuard() { hwy::SetSupportedTargetsForTest(0); }
  } const guard;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    INFO(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
}

}  // namespace policyfit::testing
