#pragma once

#include <functional>
#include <vector>

#include "core/matrix.hpp"
#include "data/memory_table.hpp"
#include "simulation/environment.hpp"

namespace at {
class Tensor;
}

namespace policyfit {

/// Data and callbacks from a host program, such as the Python package. Each may be empty, and
/// the functions are called from several threads.
struct Extensions {
  std::vector<MemoryTable> tables;    ///< `demonstrations.file` may name these.
  EnvironmentMaker make_environment;  ///< For `world.gymnasium`.
  /// DAgger's labels [rows, `actions`] for some observations, in the demonstrations' columns.
  std::function<Matrix(const Matrix& observations, std::size_t actions)> expert;
  /// Objectives get this log p in place of the demonstrations'; see targets/function_target.hpp.
  std::function<at::Tensor(const at::Tensor& observations, const at::Tensor& actions)> target;
};

}  // namespace policyfit
