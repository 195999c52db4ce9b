#include "policy_files/prediction_csv.hpp"

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "data/csv_writer.hpp"
#include "data/observations.hpp"
#include "model/actor.hpp"
#include "model/predict.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_buffered_chunks = 64;

/// Whether the deterministic action can differ from the mean.
bool has_action_columns(const Policy& policy) {
  return policy.architecture.head.is_multimodal || !policy.architecture.bounds.empty();
}

std::string format_header(const Policy& policy, std::optional<std::uint64_t> seed) {
  const std::vector<std::string>& actions = policy.actions.names;
  std::vector<std::string> names;
  const auto add_columns = [&](const std::vector<std::string>& prefixes) {
    for (const std::string& action : actions) {
      for (const std::string& prefix : prefixes) names.push_back(format_csv_cell(prefix + action));
    }
  };
  const auto add_correlations = [&](const std::string& prefix) {
    if (policy.architecture.covariance != Covariance::full) return;
    for (std::size_t a = 0; a < actions.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b)
        names.push_back(format_csv_cell(prefix + "correlation_" + actions[b] + "_" + actions[a]));
    }
  };
  add_columns({"mean_", "sd_"});
  if (has_action_columns(policy)) add_columns({"action_"});
  if (!policy.architecture.head.is_mixture) {
    add_correlations("");
  } else {
    for (int k = 1; k <= policy.architecture.components; ++k) {
      const std::string component = fmt::format("component{}_", k);
      names.push_back(component + "weight");
      add_columns({component + "mean_", component + "sd_"});
      add_correlations(component);
    }
  }
  if (seed) add_columns({"sample_"});
  return fmt::format("{}\n", fmt::join(names, ","));
}

/// The loader also accepts a name as an index or a pattern, which would select another column.
void check_column_names(const Policy& policy, const Demonstrations& rows, const std::string& data) {
  const std::vector<std::string>& expected = policy.observations.names;
  const auto unmatched =
      std::ranges::mismatch(expected, rows.observation_names, {}, normalise_name, normalise_name)
          .in1;
  if (unmatched == expected.end()) return;
  throw InputError("{} has no column called '{}', which the policy observes; name it in the header",
                   data, escape_text(*unmatched));
}

/// [components, rows, pairs of actions], with no pairs where the actions are independent.
Tensor compute_correlations(const GaussianParameters& q) {
  const std::int64_t actions = q.means.size(2);
  if (!q.couplings.defined()) return q.means.new_empty({q.means.size(1), q.means.size(3), 0});
  std::vector<Tensor> unit_rows;
  std::vector<Tensor> pairs;
  for (std::int64_t a = 0; a < actions; ++a) {
    unit_rows.push_back(q.compute_cholesky_row(a)[0] / q.compute_marginal_sd(a)[0].unsqueeze(1));
    for (std::int64_t b = 0; b < a; ++b) pairs.push_back((unit_rows[a] * unit_rows[b]).sum(1));
  }
  return torch::stack(pairs, 2);
}

struct CsvChunk {
  std::string text;
  std::size_t empty_row_count = 0;
};

CsvChunk predict_chunk(const Actor& actor, const RowChunks& row_chunks, std::size_t index,
                       std::optional<std::uint64_t> seed) {
  const Policy& policy = actor.policy;
  const Matrix inputs = row_chunks.copy_chunk(index);
  const Distribution q = predict_distribution(policy, inputs);
  std::vector<std::vector<Mixture>> marginals(q.action_count());
  std::vector<std::optional<Squash>> squashes;
  for (std::size_t a = 0; a < marginals.size(); ++a) {
    marginals[a] = q.compute_marginals(a);
    squashes.push_back(q.get_squash(a));
  }
  const Tensor correlations = compute_correlations(q.unpack_gaussians());
  const Matrix actions =
      has_action_columns(policy) ? actor.select_actions(inputs) : Matrix(inputs.rows, 0);
  RandomStream random = RowChunks::make_stream(seed.value_or(0), index);
  const Matrix samples = seed ? actor.select_actions(inputs, &random) : Matrix();

  CsvChunk chunk;
  std::vector<double> cells;
  const auto add_cells = [&](std::span<const double> values) {
    cells.insert(cells.end(), values.begin(), values.end());
  };
  const auto add_moments = [&](const Mixture& action, std::size_t a) {
    const auto [mean, sd] = squashes[a] ? Marginal(action, squashes[a]).compute_moments()
                                        : compute_mixture_moments(action);
    add_cells({{mean, sd}});
  };
  const auto pairs = static_cast<std::size_t>(correlations.size(2));
  const auto add_correlations = [&](std::size_t k, std::size_t row) {
    if (pairs > 0)
      add_cells({correlations.const_data_ptr<double>() + (k * inputs.rows + row) * pairs, pairs});
  };
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    cells.clear();
    for (std::size_t a = 0; a < marginals.size(); ++a) add_moments(marginals[a][row], a);
    add_cells(actions.row(row));
    if (!policy.architecture.head.is_mixture) {
      add_correlations(0, row);
    } else {
      for (std::size_t k = 0; k < marginals[0][row].size(); ++k) {
        cells.push_back(marginals[0][row][k].weight);
        for (std::size_t a = 0; a < marginals.size(); ++a)
          add_moments({{1, marginals[a][row][k].mean, marginals[a][row][k].sd}}, a);
        add_correlations(k, row);
      }
    }
    if (seed) add_cells(samples.row(row));

    const bool is_valid = are_all_finite(inputs.row(row)) && are_all_finite(cells);
    chunk.empty_row_count += is_valid ? 0 : 1;
    for (const double cell : cells) {
      if (is_valid) append_csv_number(chunk.text, cell);
      chunk.text += ',';
    }
    chunk.text.back() = '\n';
  }
  return chunk;
}

}  // namespace

PredictionDiagnostics write_predictions(const Policy& policy, const std::string& data,
                                        std::optional<std::uint64_t> seed,
                                        const std::function<void(std::string_view)>& write,
                                        const ReadOptions& read_options,
                                        const std::optional<std::string>& episode) {
  const std::span actions = policy.get_step_actions();
  const std::span inputs = policy.get_step_observations();
  const Demonstrations observations =
      load_observations({.files = {data},
                         .action = std::vector(actions.begin(), actions.end()),
                         .observations = std::vector(inputs.begin(), inputs.end()),
                         .episode = episode,
                         .read_options = read_options},
                        policy.architecture.window.history);
  check_column_names(policy, observations, data);
  write(format_header(policy, seed));

  const Actor actor(policy);
  const RowChunks row_chunks{observations.observations};
  std::size_t empty_row_count = 0;
  for (std::size_t first = 0; first < row_chunks.size(); first += max_buffered_chunks) {
    std::vector<CsvChunk> chunks(std::min(max_buffered_chunks, row_chunks.size() - first));
    parallel_for(chunks.size(), [&](std::size_t index) {
      chunks[index] = predict_chunk(actor, row_chunks, first + index, seed);
    });
    for (const CsvChunk& chunk : chunks) {
      write(chunk.text);
      empty_row_count += chunk.empty_row_count;
    }
  }

  PredictionDiagnostics diagnostics{observations.skipped, observations.notes};
  if (empty_row_count > 0) {
    diagnostics.notes.push_back(
        fmt::format("{} of {} rows are left empty, because an observation is missing or too large.",
                    empty_row_count, observations.row_count()));
  }
  return diagnostics;
}

}  // namespace policyfit
