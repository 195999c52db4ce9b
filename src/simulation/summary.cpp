#include "simulation/summary.hpp"

#include <cmath>

namespace policyfit {
namespace {

void add_term(std::optional<double>& sum, std::optional<double> term) {
  if (term) sum = sum.value_or(0) + *term;
}

}  // namespace

void RolloutAccumulator::add_episode(EpisodeScore score) {
  if (!score.outcome) return;
  ++outcome_counts_[static_cast<std::size_t>(*score.outcome)];
  if (score.outcome == Outcome::success && !score.route.empty()) {
    add_term(clearance_sum_, score.clearance);
    ++route_counts_[score.route];
  }
  if (!score.path.points.empty()) paths_.push_back(std::move(score.path));
}

void RolloutAccumulator::add_first_action(double action, Interval band) {
  add_term(in_band_count_, band.low <= action && action <= band.high ? 1 : 0);
}

void RolloutAccumulator::add_counts(const RolloutAccumulator& other) {
  for (std::size_t i = 0; double& count : outcome_counts_) count += other.outcome_counts_[i++];
  add_term(clearance_sum_, other.clearance_sum_);
  add_term(in_band_count_, other.in_band_count_);
  for (const auto& [route, count] : other.route_counts_) route_counts_[route] += count;
  paths_.insert(paths_.end(), other.paths_.begin(), other.paths_.end());
}

void RolloutAccumulator::add_summary(const RolloutSummary& summary) {
  const auto total = static_cast<double>(summary.rollouts);
  const std::array rates = {summary.success_rate, summary.collision_rate, summary.off_road_rate,
                            summary.time_out_rate};
  for (std::size_t i = 0; double& count : outcome_counts_) count += std::round(rates[i++] * total);
  const double successes = std::round(summary.success_rate * total);
  if (summary.clearance) add_term(clearance_sum_, *summary.clearance * successes);
  if (const auto rate = summary.first_decision_rate)
    add_term(in_band_count_, std::round(*rate * total));
  for (const auto& [route, fraction] : summary.routes)
    route_counts_[route] += std::round(fraction * successes);
}

RolloutSummary RolloutAccumulator::make_summary() const {
  const auto [successes, collisions, off_road, time_outs] = outcome_counts_;
  const double total = successes + collisions + off_road + time_outs;
  if (total == 0) return {};
  RolloutSummary summary{.rollouts = static_cast<std::size_t>(total),
                         .success_rate = successes / total,
                         .collision_rate = collisions / total,
                         .off_road_rate = off_road / total,
                         .time_out_rate = time_outs / total,
                         .paths = paths_};
  if (clearance_sum_) summary.clearance = *clearance_sum_ / successes;
  if (in_band_count_) summary.first_decision_rate = *in_band_count_ / total;
  for (const auto& [route, count] : route_counts_) {
    summary.routes[route] = count / successes;
    add_term(summary.route_entropy, count / successes * std::log2(successes / count));
  }
  return summary;
}

RolloutSummary pool_summaries(std::span<const RolloutSummary> summaries) {
  RolloutAccumulator accumulator;
  for (const RolloutSummary& summary : summaries) accumulator.add_summary(summary);
  RolloutSummary total = accumulator.make_summary();
  for (std::size_t i = 0; i < max_recorded_paths; ++i) {
    for (const RolloutSummary& summary : summaries) {
      if (i < summary.paths.size() && total.paths.size() < max_recorded_paths)
        total.paths.push_back(summary.paths[i]);
    }
  }
  return total;
}

}  // namespace policyfit
