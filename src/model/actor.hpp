#pragma once

#include <optional>

#include "model/policy_stack.hpp"

namespace policyfit {

/// A policy prepared for inference in the user's units. Thread-safe.
class Actor {
 public:
  explicit Actor(Policy source) : policy(std::move(source)), stack_(policy) {}

  /// [rows, actions]: one sample per row, or the deterministic actions if `noise` is null. A row
  /// with a missing observation gets NaN.
  Matrix select_actions(const Matrix& observations, RandomStream* noise = nullptr) const;
  /// The same for any number of rows, on all threads. The samples match `policyfit predict`.
  Matrix select_actions_in_chunks(const Matrix& observations,
                                  std::optional<std::uint64_t> seed) const;
  /// The log density of each row's actions.
  std::vector<double> log_prob(const Matrix& observations, const Matrix& actions) const;

  const Policy policy;

 private:
  PolicyStack stack_;
};

/// Splits a matrix into chunks of rows. Each has its own random stream, so seeded samples depend
/// on `max_rows`.
struct RowChunks {
  static constexpr std::size_t max_rows = 1024;
  const Matrix& matrix;

  std::size_t size() const { return (matrix.rows + max_rows - 1) / max_rows; }
  Matrix copy_chunk(std::size_t index) const;
  static RandomStream make_stream(std::uint64_t seed, std::size_t index) {
    return RandomStream(seed).make_child("predict", index);
  }
};

}  // namespace policyfit
