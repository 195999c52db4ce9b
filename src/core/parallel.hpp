#pragma once

#include <cstddef>

#include <tbb/parallel_for.h>

#include "core/interruption.hpp"

namespace policyfit {

/// Calls `body(index)` for each index in [0, count) on TBB's threads. Either every call completes
/// or it throws: the isolated context prevents the silent early return of tbb::parallel_for when an
/// enclosing loop has thrown.
template <typename Body>
void parallel_for(std::size_t count, const Body& body) {
  tbb::task_group_context context(tbb::task_group_context::isolated);
  const auto run_iteration = [&body, source = Interruption::get_current()](std::size_t index) {
    const Interruption::Scope scope(source);
    throw_if_interrupted();
    body(index);
  };
  tbb::parallel_for(std::size_t{0}, count, run_iteration, context);
}

}  // namespace policyfit
