#include "report/tables/exact_summary.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

#include "exact/sweep_selection.hpp"
#include "report/format.hpp"
#include "report/sentences.hpp"
#include "report/sweep_changes.hpp"
#include "report/tables/point_rows.hpp"
#include "report/tables/sweep_summary.hpp"

namespace policyfit {
namespace {

using Cell = TextTable::Cell;

int get_point_decimals(const ExactPoint& point) { return choose_decimals(point.m_projection.sd); }

/// The global e-projection with the highest mean.
const ExactProjection& find_best_projection(const ExactPoint& point) {
  return *std::ranges::max_element(point.e_projections, {}, [](const ExactProjection& optimum) {
    return std::pair(optimum.is_global, optimum.mean);
  });
}

/// The best e-projection's mean, prefixed with ± if its mirror image is also a global optimum.
std::string format_best_mean(const ExactPoint& point, int decimals) {
  const double mean = find_best_projection(point).mean;
  const bool is_mirrored = std::ranges::any_of(point.e_projections, [&](const auto& other) {
    return other.is_global && are_mirror_images(mean, other.mean, decimals);
  });
  return (is_mirrored ? "±" : "") + format_fixed(mean, decimals);
}

Cell make_precise_rate_cell(OptionalMetric rate) {
  if (!rate) return {};
  return {*rate > 0 && *rate < 5e-7 ? "<0.0001%" : format_fixed(100 * *rate, 4) + "%"};
}

/// Describes `transition` in the direction of increasing sweep value.
std::string describe_transition(const ExactResult& exact, const Transition& transition) {
  if (transition.kind == "global") return "the global optimum jumps to another branch";
  const auto get_sweep_value = [](const ExactPoint& point) {
    return point.sweep.front().get<double>();
  };
  const auto [lowest, highest] =
      std::ranges::minmax(exact.results | std::views::transform(get_sweep_value));
  const auto is_at_transition = [&, tolerance = 1e-5 * (highest - lowest)](const BranchPoint& end) {
    return std::abs(end.sweep_value - transition.sweep_value) < tolerance;
  };
  std::ptrdiff_t count_change = 0;
  for (const Branch& branch : exact.branches) {
    // A branch that reaches an end of the sweep neither appears nor vanishes there.
    count_change += int{is_at_transition(branch.front()) && branch.front().sweep_value > lowest} -
                    int{is_at_transition(branch.back()) && branch.back().sweep_value < highest};
  }
  if (count_change == 0) return "the local optima change";
  if (count_change == 1) return "a local optimum appears";
  if (count_change == -1) return "a local optimum vanishes";
  const char* verb = count_change > 0 ? "appear" : "vanish";
  return fmt::format("{} local optima {}", std::abs(count_change), verb);
}

}  // namespace

TextTable make_exact_table(const ExactPoint& point, const std::string& unit) {
  const std::string action = append_unit("action", unit);
  TextTable table{.columns{{action, "mean"},
                           {action, "sd"},
                           {"KL (nats)", "p‖q"},
                           {"KL (nats)", "q‖p"},
                           {"", "objective"},
                           {"", "collisions", true},
                           {"", "reward", true}}};
  // The demonstrations' row has no `config` and no KL; only e-projections have an objective.
  const auto add_row = [&](const std::string& label, const std::string& config,
                           const ExactProjection& q) {
    const int decimals = choose_decimals_for_sd(q.sd, get_point_decimals(point) + 2);
    const Cell kl = config.empty() ? Cell{} : Cell{format_fixed(q.kl, 5)};
    const bool has_objective =
        !config.empty() && &q != &point.m_projection && !point.divergence.is_reverse_kl();
    table.rows.emplace_back(label, TextTable::Role::main, config).cells = {
        {format_fixed(q.mean, decimals)},
        {format_fixed(q.sd, decimals)},
        q.is_forward_kl ? kl : Cell{},
        q.is_forward_kl ? Cell{} : kl,
        {has_objective ? format_fixed(q.objective, 5) : ""},
        make_precise_rate_cell(q.collision_rate),
        make_length_cell(q.mean_reward)};
  };
  add_row("demonstrations", "",
          {.mean = point.moments.mean,
           .sd = point.moments.sd,
           .collision_rate = point.collision_rate,
           .mean_reward = point.mean_reward});
  add_row("m-projection", "m-projection", point.m_projection);
  for (const ExactProjection& e : point.e_projections)
    add_row(get_projection_name(point) + (e.is_global ? ", global" : ", local only"),
            e.is_global ? "e-projection" : "local optimum", e);
  table.remove_blanks();
  return table;
}

TextTable make_exact_sweep_table(const ExactResult& exact, std::size_t max_rows) {
  TextTable table{.label_heading = format_sweep_keys(exact.results.front().sweep)};
  const bool any_alpha = std::ranges::any_of(
      exact.results, [](const ExactPoint& point) { return point.divergence.alpha > 0; });
  for (const char* group :
       {"m-projection", any_alpha ? "global α-projection" : "global e-projection"}) {
    for (const char* heading : {"mean", "sd", "KL", "collisions", "reward"})
      table.columns.push_back({group, heading});
  }
  table.columns.push_back({"local", "optima"});
  for (const std::size_t index : select_display_points(exact, max_rows)) {
    const ExactPoint& point = exact.results[index];
    const int decimals = get_point_decimals(point) + 1;
    TextTable::Row& row = table.rows.emplace_back(format_sweep_values(point.sweep));
    const auto add_cells = [&](std::string mean, const ExactProjection& projection) {
      row.cells.insert(
          row.cells.end(),
          {{std::move(mean)},
           {format_fixed(projection.sd, choose_decimals_for_sd(projection.sd, decimals))},
           make_nats_cell(projection.kl),
           make_rate_cell(projection.collision_rate),
           make_length_cell(projection.mean_reward)});
    };
    add_cells(format_fixed(point.m_projection.mean, decimals), point.m_projection);
    add_cells(format_best_mean(point, decimals), find_best_projection(point));
    row.cells.push_back({std::to_string(point.e_projections.size())});
  }
  table.remove_blanks();
  return table;
}

std::string describe_exact_point(const ExactPoint& point) {
  const int decimals = get_point_decimals(point);
  const auto describe_projection = [&](const std::string& mean, const ExactProjection& projection) {
    const std::string sd =
        format_fixed(projection.sd, choose_decimals_for_sd(projection.sd, decimals));
    const std::string text = fmt::format("mean {} and sd {}", mean, sd);
    const OptionalMetric rate = projection.collision_rate;
    return rate ? fmt::format("{}, and collides {} of the time", text, format_rate(*rate)) : text;
  };
  const std::size_t optimum_count = point.e_projections.size();
  return fmt::format(
      "The m-projection has {}. {} has {}.",
      describe_projection(format_fixed(point.m_projection.mean, decimals), point.m_projection),
      optimum_count == 1
          ? "The only " + get_projection_name(point)
          : fmt::format("The best of {} {}s", optimum_count, get_projection_name(point)),
      describe_projection(format_best_mean(point, decimals), find_best_projection(point)));
}

std::vector<std::string> describe_transitions(const ExactResult& exact) {
  std::vector<std::string> texts;
  for (const Transition& transition : exact.transitions) {
    const Json& sweep = exact.results.front().sweep;
    texts.push_back(fmt::format("At {} = {:.5g}, {}.",
                                abbreviate_sweep_key(sweep.begin().key(), sweep),
                                transition.sweep_value, describe_transition(exact, transition)));
  }
  if (!exact.branches.empty()) return texts;
  std::vector<OptimumChange> changes;
  for (const SweepGrid::Step& step : find_global_optimum_jumps(exact)) {
    changes.push_back(
        {step, fmt::format("The global optimum jumps {}.",
                           describe_sweep_step(exact.results[step.from].sweep,
                                               exact.results[step.to].sweep, step.key))});
  }
  std::ranges::move(describe_boundaries(changes, exact.results[0].sweep),
                    std::back_inserter(texts));
  return texts;
}

std::string get_projection_name(const ExactPoint& point) {
  return point.divergence.alpha > 0 ? "α-projection" : "e-projection";
}

std::vector<std::string> describe_inactive_keys(const ExactResult& exact) {
  std::vector<std::string> texts;
  texts.reserve(exact.inactive_keys.size());
  for (const std::string& key : exact.inactive_keys)
    texts.push_back(fmt::format(
        "{} changes no exact answer, so its sweep is left out; `policyfit run` shows what it does.",
        key));
  return texts;
}

std::vector<std::string> describe_exact_settings(const ExactResult& exact) {
  const ExactPoint& first = exact.results.front();
  std::vector<std::string> phrases{"exact answers"};
  if (exact.results.size() > 1)
    phrases.push_back(describe_sweep_size(first.sweep, exact.results.size()));
  const auto has_same_band = [&](const ExactPoint& point) {
    return point.collision_band == first.collision_band;
  };
  if (first.collision_band && std::ranges::all_of(exact.results, has_same_band)) {
    phrases.push_back(describe_band("collision", *first.collision_band, exact.unit));
  }
  const auto has_same_objective = [&](const ExactPoint& point) {
    return point.divergence == first.divergence;
  };
  if (!first.divergence.is_reverse_kl() && std::ranges::all_of(exact.results, has_same_objective)) {
    const auto [beta, alpha] = first.divergence;
    phrases.push_back(alpha > 0 ? fmt::format("α = {:g}", alpha)
                                : fmt::format("entropy weight {:g}", beta));
  }
  phrases.emplace_back("target: the true density");
  return phrases;
}

}  // namespace policyfit
