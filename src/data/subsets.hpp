#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "data/demonstrations.hpp"

namespace policyfit {

using RowIndices = std::vector<std::uint32_t>;

/// Copies `rows`, renumbering the episodes and omitting `skipped` and `notes`.
Demonstrations select_rows(const Demonstrations& data, std::span<const std::uint32_t> rows);

/// Appends the rows of `source`, which must have the same columns, as new episodes.
void append_rows(Demonstrations& target, const Demonstrations& source);

/// All rows if there are at most `limit`, else an unweighted stratified sample of `limit` rows,
/// drawn in proportion to the weights.
Demonstrations subsample_rows(const Demonstrations& data, std::size_t limit);

/// The rows that `collision.when` marks; nullopt if there are none.
std::optional<Demonstrations> select_band_rows(const Demonstrations& data);

/// The number of consecutive rows per effectively independent row: the largest integrated
/// autocorrelation time of the actions and their absolute deviations.
double estimate_correlation_time(const Demonstrations& data);

/// How rows are grouped into blocks. It is chosen once per data set and applies to all its subsets.
enum class BlockingMode { episodes, runs };

/// Episodes if there are at least 10. With fewer, each may cover a different mode (such as one log
/// per side), so the blocks are runs of consecutive rows, which are strongly correlated.
BlockingMode choose_blocking_mode(const Demonstrations& data);

/// Partitions the rows into approximately independent blocks.
std::vector<RowIndices> split_into_blocks(const Demonstrations& data, BlockingMode blocking);

/// Randomly assigns whole blocks to at most `fold_count` folds of similar row counts. Returns the
/// block indices of each fold.
std::vector<RowIndices> assign_folds(const std::vector<RowIndices>& blocks, std::size_t fold_count,
                                     RandomStream random);

/// The rows of the blocks at `indices`, in ascending order.
RowIndices collect_block_rows(const std::vector<RowIndices>& blocks,
                              std::span<const std::uint32_t> indices);

/// The indices in [0, row_count) that are not in `rows`, which must be sorted.
RowIndices get_complement_rows(const RowIndices& rows, std::size_t row_count);

/// The resampling units of the bootstrap: episodes, or runs several correlation times long.
std::vector<RowIndices> make_bootstrap_blocks(const Demonstrations& data, BlockingMode blocking);

/// The block bootstrap: draws as many blocks as there are, with replacement. A repeat increases a
/// row's weight instead of copying it, so that a later split cannot separate duplicates.
Demonstrations draw_bootstrap_sample(const Demonstrations& data, BlockingMode blocking,
                                     RandomStream random);

}  // namespace policyfit
