#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/matrix.hpp"
#include "core/statistics.hpp"
#include "data/memory_table.hpp"
#include "data/read_options.hpp"

namespace policyfit {

/// The rows of one file that were skipped for one reason.
struct SkippedRows {
  std::string file;
  std::string reason;
  std::size_t count = 0;
  std::vector<std::size_t> first_lines;  ///< 1-based; at most five.
};

/// One row per decision, all values finite and in the user's units.
struct Demonstrations {
  std::vector<std::string> observation_names;
  std::vector<std::string> action_names;
  Matrix observations;                  ///< [rows, observations]
  Matrix actions;                       ///< [rows, actions]
  std::vector<double> weights;          ///< Positive; empty means uniform weights.
  std::vector<std::uint32_t> episodes;  ///< Consecutive from 0; empty without episodes.
  std::vector<bool> at_risk;            ///< `collision.when`; empty means all rows.
  std::vector<SkippedRows> skipped;
  std::vector<std::string> notes;  ///< Messages on how the files were parsed.
  Matrix states;                   ///< The vehicle state at each row, as far as known; else empty.
  /// Whether the preceding row of the same episode was skipped; empty if none was.
  std::vector<bool> after_gap;
  /// Each row's history and future actions, if a policy needs them; see windows.hpp.
  Matrix past;
  Matrix future;

  std::size_t row_count() const { return actions.rows; }
  std::size_t episode_count() const {
    return episodes.empty() ? 0 : std::ranges::max(episodes) + 1;
  }
  double get_weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
};

/// Reward-weighted regression (Peters and Schaal, 2007): row weight = exp(reward / temperature).
struct RewardWeighting {
  std::string column;
  double temperature = 1;
  bool operator==(const RewardWeighting&) const = default;
};

/// The files and columns to read. A column selector is a name, number, range or pattern.
struct FileSource {
  Path base_directory;             ///< The base of relative entries in `files`.
  std::vector<std::string> files;  ///< Paths or globs.
  std::vector<std::string> action;
  std::vector<std::string> observations;
  std::optional<std::string> episode;
  std::optional<std::string> weight;
  std::optional<std::string> when;
  std::vector<double> scale;  ///< Action multipliers: none, one for all, or one each.
  ReadOptions read_options;
  std::optional<RewardWeighting> reward;
  std::vector<Interval> bounds;  ///< Valid action ranges: none, one for all, or one each.

  bool operator==(const FileSource&) const = default;
};

/// Throws InputError if a file is missing, corrupt or ambiguous, or has no usable row. Entries of
/// `source.files` that name tables in `memory` are read from there.
Demonstrations load_demonstrations(const FileSource& source,
                                   std::span<const MemoryTable> memory = {});

}  // namespace policyfit
