#include "report/tables/point_rows.hpp"

#include <algorithm>
#include <cmath>

#include "report/format.hpp"

namespace policyfit {
namespace {

using Role = TextTable::Role;

constexpr std::size_t max_table_groups = 8;

RowSummary summarise_demonstrations(const ConfigResult& config) {
  const DemonstrationsResult& source = config.demonstrations;
  RowSummary summary{{.mean = source.mean,
                      .sd = source.sd,
                      .mean_at_risk = source.mean_at_risk,
                      .sd_at_risk = source.sd_at_risk,
                      .band = source.band,
                      .metrics = source.metrics},
                     "demonstrations"};
  summary.rollouts = source.rollouts;
  if (!config.target.fitted) summary.mode_shares = config.target.mode_shares;
  return summary;
}

RowSummary summarise_density(const ConfigResult& config) {
  RowSummary summary{.label = fitted_density_name, .role = Role::detail};
  // In a world, collision_rate is per rollout, not the density's mass in the band.
  if (!config.world) summary.metrics["collision_rate"] = config.target.collision_rate;
  summary.mode_shares = config.target.mode_shares;
  return summary;
}

RowSummary summarise_config(const ConfigResult& config) {
  RowSummary summary{PolicySummary(config)};
  summary.label = summary.config = config.name;
  summary.intervals = config.intervals;
  summary.rollouts = config.rollouts;
  summary.rollouts_at_mean = config.rollouts_at_mean;
  summary.failed = config.groups.empty();
  if (config.groups.size() > 1) {
    summary.mean = summary.sd = summary.mode_shares = {};
    summary.band.reset();
    summary.switches_side = false;
    summary.switches.clear();
  }
  // Mode shares are undefined for sd = 0.
  if (!summary.sd.empty() && summary.sd[config.primary_action] == 0) summary.mode_shares.clear();
  return summary;
}

RowSummary summarise_group(const ConfigResult& config, const SeedGroup& group) {
  RowSummary summary{PolicySummary(group), format_count(group.seeds.size(), "seed"), Role::detail};
  const auto pool_rollouts = [&](std::optional<RolloutSummary> SeedResult::* rollouts) {
    std::vector<RolloutSummary> summaries;
    for (const int seed : group.seeds) {
      if (const auto& result = config.seeds[seed].*rollouts) summaries.push_back(*result);
    }
    return summaries.empty() ? std::nullopt : std::optional(pool_summaries(summaries));
  };
  summary.rollouts = pool_rollouts(&SeedResult::rollouts);
  summary.rollouts_at_mean = pool_rollouts(&SeedResult::rollouts_at_mean);
  if (group.worse_optimum) summary.label += ", worse optimum";
  return summary;
}

RowSummary summarise_exact(const ExactProjection& exact) {
  RowSummary summary{.label = exact.is_global ? "exact" : "exact, local optimum",
                     .role = Role::reference};
  summary.mean = {exact.mean};
  summary.sd = {exact.sd};
  summary.metrics[exact.is_forward_kl ? "forward_kl" : "reverse_kl"] = exact.kl;
  summary.metrics["collision_rate"] = exact.collision_rate;
  summary.metrics["mean_reward"] = exact.mean_reward;
  return summary;
}

/// One row for each exact optimum that the groups are near; mirror images share a row.
void add_exact_summaries(const ConfigResult& config, std::span<const std::size_t> groups,
                         std::vector<RowSummary>& summaries) {
  const auto first = std::ssize(summaries);
  for (const std::size_t group : groups) {
    if (!config.groups[group].exact) continue;
    const RowSummary exact = summarise_exact(*config.groups[group].exact);
    const auto duplicate =
        std::find_if(summaries.begin() + first, summaries.end(), [&](const auto& row) {
          const auto is_close = [&](double a, double b) {
            return std::abs(a - b) < 1e-5 * exact.sd[0];
          };
          return row.label == exact.label && is_close(row.sd[0], exact.sd[0]) &&
                 is_close(std::abs(row.mean[0]), std::abs(exact.mean[0])) &&
                 format_rate(row.metrics["collision_rate"].value_or(0)) ==
                     format_rate(exact.metrics["collision_rate"].value_or(0));
        });
    if (duplicate == summaries.end()) {
      summaries.push_back(exact);
    } else {
      duplicate->mirrored |=
          are_mirror_images(duplicate->mean[0], exact.mean[0], choose_action_decimals(config));
    }
  }
}

}  // namespace

std::vector<RowSummary> summarise_point(Point point) {
  std::vector<RowSummary> summaries{summarise_demonstrations(point.front())};
  if (point.front().target.fitted) summaries.push_back(summarise_density(point.front()));
  for (const ConfigResult& config : point) {
    summaries.push_back(summarise_config(config));
    const std::vector<std::size_t> groups = find_largest_groups(config, max_table_groups);
    if (groups.size() > 1) {
      for (const std::size_t group : groups)
        summaries.push_back(summarise_group(config, config.groups[group]));
    }
    const auto failed_count = std::ranges::count_if(
        config.seeds, [](const SeedResult& seed) { return seed.failure.has_value(); });
    if (failed_count > 0 && !groups.empty()) {
      summaries.push_back(
          {.label = format_count(failed_count, "seed"), .role = Role::detail, .failed = true});
    }
    add_exact_summaries(config, groups, summaries);
  }
  return summaries;
}

bool are_mirror_images(double mean, double other, int decimals) {
  const double step = std::pow(10.0, -decimals);
  return std::abs(mean + other) < 2 * step && std::abs(mean - other) > 4 * step;
}

}  // namespace policyfit
