#pragma once

#include "evaluation/result.hpp"
#include "model/policy.hpp"

namespace policyfit {

/// The block means of every metric that has `score_rows`.
BlockScores score_policy(const Policy& policy, const Demonstrations& rows);

/// `scores` has a value for each row. Episodes are assigned round-robin to at most 40 blocks; rows
/// without episodes are assumed to be independent.
BlockMeans compute_block_means(std::span<const double> scores, const Demonstrations& rows);

/// For several policies on the same rows.
BlockScores average_scores(std::span<const BlockScores> scores);
/// For disjoint rows.
BlockScores concatenate_scores(std::span<const BlockScores> scores);

/// Sets every metric that has `score_rows`.
void set_held_out_metrics(const BlockScores& scores, Metrics& metrics);

/// Widens or creates the intervals of the metrics in `scores`, by the rows' sampling variance.
void add_row_variance(const BlockScores& scores, const Metrics& metrics,
                      MetricIntervals& intervals);

}  // namespace policyfit
