#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/statistics.hpp"

namespace policyfit {

enum class Outcome { success, collision, off_road, time_out };
constexpr std::array outcome_names = {"success", "collision", "off-road", "time-out"};

struct EpisodePath {
  Outcome outcome = Outcome::success;
  std::vector<std::array<double, 2>> points;  ///< x, y
  std::vector<int> steps{};                   ///< The step count at each point.
};

/// The result of one episode. An environment sets a return, an outcome or both.
struct EpisodeScore {
  std::optional<double> episode_return;
  std::optional<Outcome> outcome;
  double clearance = 0;  ///< The minimum distance to an obstacle's edge; used if there is a route.
  std::string route;     ///< Per obstacle: L or R for the side last passed on, - if not reached.
  EpisodePath path;      ///< Empty unless recorded for plots.
};

/// Statistics of the episodes that have an outcome. The four outcome rates sum to 1.
struct RolloutSummary {
  std::size_t rollouts = 0;
  double success_rate = 0;
  double collision_rate = 0;
  double off_road_rate = 0;
  double time_out_rate = 0;
  std::optional<double> clearance;       ///< The mean over successful episodes.
  std::map<std::string, double> routes;  ///< The fraction of successful episodes on each route.
  std::optional<double> route_entropy;   ///< In bits.
  std::optional<double> first_decision_rate;  ///< Of first actions within the collision band.
  std::vector<EpisodePath> paths;             ///< The first few, for plots.

  double get_failure_rate() const { return 1 - success_rate; }
};

/// The maximum size of `RolloutSummary::paths`.
constexpr std::size_t max_recorded_paths = 32;

/// The counts behind a `RolloutSummary`, which unlike its rates can be added exactly.
class RolloutAccumulator {
 public:
  void add_episode(EpisodeScore score);
  void add_first_action(double action, Interval band);
  void add_counts(const RolloutAccumulator& other);
  /// Adds the counts behind `summary`, without its paths.
  void add_summary(const RolloutSummary& summary);
  RolloutSummary make_summary() const;

 private:
  std::array<double, 4> outcome_counts_{};
  std::optional<double> clearance_sum_;
  std::optional<double> in_band_count_;
  std::map<std::string, double> route_counts_;
  std::vector<EpisodePath> paths_;
};

/// The summary of all their episodes, with their paths interleaved.
RolloutSummary pool_summaries(std::span<const RolloutSummary> summaries);

}  // namespace policyfit
