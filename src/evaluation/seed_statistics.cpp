#include "evaluation/seed_statistics.hpp"

#include <algorithm>
#include <cmath>

namespace policyfit {
namespace {

using SeedPointers = std::vector<const SeedResult*>;

std::vector<double> collect_values(const SeedPointers& seeds, const Metric& metric) {
  std::vector<double> values;
  for (const SeedResult* seed : seeds) {
    if (const OptionalMetric value = seed->metrics[metric.key]) values.push_back(*value);
  }
  return values;
}

PolicySummary average_seeds(const SeedPointers& seeds) {
  PolicySummary mean;
  for (const Metric& metric : get_metrics()) {
    if (const std::vector<double> values = collect_values(seeds, metric); !values.empty())
      mean.metrics[metric.key] =
          std::clamp(compute_mean(values), metric.range.low, metric.range.high);
  }
  const auto count = static_cast<double>(seeds.size());
  for (const SeedResult* seed : seeds) {
    for (const auto list : {&PolicySummary::mean, &PolicySummary::sd, &PolicySummary::mean_at_risk,
                            &PolicySummary::sd_at_risk, &PolicySummary::mode_shares}) {
      (mean.*list).resize((seed->*list).size());
      for (std::size_t i = 0; i < (mean.*list).size(); ++i)
        (mean.*list)[i] += (seed->*list)[i] / count;
    }
    if (!seed->band) continue;
    BandProbabilities& sum = mean.band ? *mean.band : mean.band.emplace();
    // A sum of equal parts can round to just over 1.
    for (const auto side :
         {&BandProbabilities::below, &BandProbabilities::inside, &BandProbabilities::above})
      sum.*side = std::min(sum.*side + (*seed->band).*side / count, 1.0);
  }
  for (double& share : mean.mode_shares) share = std::min(share, 1.0);
  const auto is_majority = [&](auto predicate) {
    return 2 * std::ranges::count_if(seeds, predicate) > std::ssize(seeds);
  };
  mean.switches_side = is_majority(&SeedResult::switches_side);
  for (std::size_t a = 0; !seeds.empty() && a < seeds[0]->switches.size(); ++a)
    mean.switches.push_back(is_majority([&](const SeedResult* seed) { return seed->switches[a]; }));
  return mean;
}

/// Compares the action moments, with a tolerance from the seeds' and the demonstrations' sds.
bool is_same_optimum(const SeedResult& first, const SeedResult& second,
                     const DemonstrationsResult& data) {
  const auto are_close = [&](auto mean, auto sd, std::span<const double> data_sd) {
    for (std::size_t a = 0; a < std::min(data_sd.size(), (first.*sd).size()); ++a) {
      const double tolerance =
          std::max(std::min((first.*sd)[a], (second.*sd)[a]) / 2, data_sd[a] / 5);
      if (std::abs((first.*mean)[a] - (second.*mean)[a]) > tolerance) return false;
      if (std::abs((first.*sd)[a] - (second.*sd)[a]) > tolerance) return false;
    }
    return true;
  };
  // Seeds that pass an obstacle on different sides have similar means over a whole episode.
  return are_close(&SeedResult::mean, &SeedResult::sd, data.sd) &&
         are_close(&SeedResult::mean_at_risk, &SeedResult::sd_at_risk, data.sd_at_risk) &&
         first.worse_optimum == second.worse_optimum;
}

const ExactProjection& find_nearest_optimum(const std::vector<ExactProjection>& optima,
                                            const PolicySummary& summary) {
  return *std::ranges::min_element(optima, {}, [&](const ExactProjection& optimum) {
    return std::hypot(optimum.mean - summary.mean[0], optimum.sd - summary.sd[0]);
  });
}

void add_groups(ConfigResult& result, const SeedPointers& seeds,
                const std::vector<ExactProjection>& optima) {
  std::vector<SeedPointers> groups;
  for (const SeedResult* seed : seeds) {
    auto group = std::ranges::find_if(groups, [&](const SeedPointers& members) {
      return is_same_optimum(*members[0], *seed, result.demonstrations);
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(seed);
  }
  for (const SeedPointers& members : groups) {
    SeedGroup& group = result.groups.emplace_back(average_seeds(members));
    for (const SeedResult* seed : members)
      group.seeds.push_back(static_cast<int>(seed - result.seeds.data()));
    group.worse_optimum = members[0]->worse_optimum;
    if (!optima.empty()) group.exact = find_nearest_optimum(optima, group);
  }
  std::ranges::stable_sort(result.groups, {}, [&](const SeedGroup& group) {
    const std::vector<double>& mean = group.mean_at_risk.empty() ? group.mean : group.mean_at_risk;
    return std::pair(group.worse_optimum, mean[result.primary_action]);
  });
}

/// Student's interval for the mean if the seeds share their data. With `resampled`, a prediction
/// interval for one data set, which more seeds estimate better but do not narrow.
std::optional<Interval> compute_seed_interval(std::span<const double> values, bool resampled,
                                              std::size_t bootstrap_block_count) {
  if (values.size() < 2) return std::nullopt;
  Estimate estimate = estimate_mean(values);
  if (resampled) estimate.standard_error *= std::sqrt(values.size() + 1);
  if (const auto blocks = static_cast<double>(bootstrap_block_count); blocks > 1) {
    // Bessel's correction and Satterthwaite's degrees of freedom, for a bootstrap of few blocks.
    estimate.standard_error *= std::sqrt(blocks / (blocks - 1));
    estimate.degrees_of_freedom = 1 / (1 / estimate.degrees_of_freedom + 1 / (blocks - 1));
  }
  return estimate.compute_interval();
}

/// From a fixed start and without disturbance, all rollouts of a deterministic policy are equal.
double count_distinct_rollouts(const ConfigResult& result, const SeedPointers& seeds,
                               const Metric& metric) {
  const auto is_fixed = [](Interval range) { return range.low == range.high; };
  const StartRegion& start = result.world->start;
  const bool is_deterministic = is_fixed(start.x) && is_fixed(start.y) &&
                                is_fixed(start.heading.value_or(Interval())) &&
                                (metric.at_mean || std::ranges::max(seeds[0]->sd) <= 0) &&
                                result.world->disturbance == Disturbance();
  return static_cast<double>(is_deterministic ? seeds.size() : result.rollouts->rollouts);
}

void add_interval(ConfigResult& result, const Metric& metric, const SeedPointers& seeds,
                  std::size_t bootstrap_block_count) {
  const std::vector<double> values = collect_values(seeds, metric);
  if (values.empty()) return;
  const auto include_interval = [&](std::optional<Interval> part) {
    if (!part) return;
    Interval& interval = result.intervals.try_emplace(metric.key, *part).first->second;
    interval = {std::max(std::min(interval.low, part->low), metric.range.low),
                std::min(std::max(interval.high, part->high), metric.range.high)};
  };
  include_interval(compute_seed_interval(values, result.resampled, bootstrap_block_count));
  // Seeds can agree by chance, above all on a rate of 0.
  if (result.rollouts && metric.compute && metric.interval == IntervalKind::proportion) {
    include_interval(compute_wilson_interval(*result.metrics[metric.key],
                                             count_distinct_rollouts(result, seeds, metric)));
  }
  if (!metric.score_episodes) return;
  std::vector<double> scores;
  for (const SeedResult* seed : seeds) {
    const auto outcomes = metric.at_mean ? seed->get_outcomes_at_mean() : seed->get_outcomes();
    std::ranges::copy(metric.score_episodes(outcomes), std::back_inserter(scores));
  }
  include_interval(estimate_mean(scores).compute_interval());
}

/// Only the pooled summary keeps paths.
std::optional<RolloutSummary> pool_seed_rollouts(
    std::vector<SeedResult>& seeds, std::optional<RolloutSummary> SeedResult::* rollouts) {
  std::vector<RolloutSummary> summaries;
  for (SeedResult& seed : seeds) {
    if (!(seed.*rollouts)) continue;
    summaries.push_back(*(seed.*rollouts));
    (seed.*rollouts)->paths.clear();
  }
  return summaries.empty() ? std::nullopt : std::optional(pool_summaries(summaries));
}

}  // namespace

void summarise_seeds(ConfigResult& result, const std::vector<ExactProjection>& optima,
                     std::size_t bootstrap_block_count) {
  SeedPointers trained;
  double worse_count = 0;
  for (SeedResult& seed : result.seeds) {
    if (seed.failure) continue;
    trained.push_back(&seed);
    if (!optima.empty() && !result.target.fitted)
      seed.worse_optimum |= !find_nearest_optimum(optima, seed).is_global;
    if (seed.worse_optimum) ++worse_count;
  }
  const auto count = static_cast<double>(result.seeds.size());
  result.failed_share = 1 - static_cast<double>(trained.size()) / count;
  result.worse_optimum_share = worse_count / count;
  static_cast<PolicySummary&>(result) = average_seeds(trained);
  result.rollouts = pool_seed_rollouts(result.seeds, &SeedResult::rollouts);
  result.rollouts_at_mean = pool_seed_rollouts(result.seeds, &SeedResult::rollouts_at_mean);
  for (const Metric& metric : get_metrics())
    add_interval(result, metric, trained, bootstrap_block_count);
  add_groups(result, trained, optima);
  if (result.groups.size() > 1)
    result.mean = result.sd = result.mean_at_risk = result.sd_at_risk = {};
}

}  // namespace policyfit
