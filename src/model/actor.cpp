#include "model/actor.hpp"

#include <limits>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "model/predict.hpp"

namespace policyfit {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

Tensor make_inputs(const Policy& policy, const Matrix& observations) {
  return standardise_rows(observations, policy.observations).unsqueeze(0);
}

}  // namespace

Matrix Actor::select_actions(const Matrix& observations, RandomStream* noise) const {
  Matrix actions = stack_.select_actions(make_inputs(policy, observations), noise);
  for (std::size_t row = 0; row < actions.rows; ++row) {
    const bool is_valid = are_all_finite(observations.row(row));
    for (std::size_t a = 0; a < actions.columns; ++a) {
      const double w = policy.actions.offset[a] + policy.actions.scale[a] * actions(row, a);
      const std::optional<Squash> squash = policy.architecture.get_squash(a);
      actions(row, a) = !is_valid ? missing : squash ? (*squash)(w) : w;
    }
  }
  return actions;
}

Matrix Actor::select_actions_in_chunks(const Matrix& observations,
                                       std::optional<std::uint64_t> seed) const {
  const RowChunks chunks{observations};
  Matrix actions(observations.rows, policy.actions.size());
  const auto process_chunk = [&](std::size_t index) {
    RandomStream noise = RowChunks::make_stream(seed.value_or(0), index);
    std::ranges::copy(select_actions(chunks.copy_chunk(index), seed ? &noise : nullptr).values,
                      actions.row(index * RowChunks::max_rows).begin());
  };
  chunks.size() == 1 ? process_chunk(0) : parallel_for(chunks.size(), process_chunk);
  return actions;
}

std::vector<double> Actor::log_prob(const Matrix& observations, const Matrix& actions) const {
  if (!policy.architecture.head.has_density) {
    throw InputError("log_prob requires a density, which a {} head does not have",
                     policy.architecture.head.name);
  }
  double log_scale = 0;
  for (const double scale : policy.actions.scale) log_scale += std::log(scale);
  std::vector<double> log_densities(actions.rows);
  parallel_for(RowChunks{actions}.size(), [&](std::size_t index) {
    const Matrix observation_chunk = RowChunks{observations}.copy_chunk(index);
    const Matrix action_chunk = RowChunks{actions}.copy_chunk(index);
    const Tensor log_q =
        stack_(make_inputs(policy, observation_chunk))
            .log_prob(standardise_rows(action_chunk, policy.actions).t().unsqueeze(0).unsqueeze(0));
    for (std::size_t row = 0; row < observation_chunk.rows; ++row) {
      log_densities[index * RowChunks::max_rows + row] =
          are_all_finite(observation_chunk.row(row)) && are_all_finite(action_chunk.row(row))
              ? log_q.const_data_ptr<float>()[row] - log_scale
              : missing;
    }
  });
  return log_densities;
}

Matrix RowChunks::copy_chunk(std::size_t index) const {
  const std::size_t first = index * max_rows;
  Matrix chunk(std::min(max_rows, matrix.rows - first), matrix.columns);
  std::copy_n(matrix.row(first).data(), chunk.values.size(), chunk.values.begin());
  return chunk;
}

}  // namespace policyfit
