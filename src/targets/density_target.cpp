#include "targets/density_target.hpp"

#include <set>

#include <fmt/ranges.h>

#include "core/parallel.hpp"
#include "core/random.hpp"
#include "model/gaussian_mixture.hpp"

namespace policyfit {
namespace {

/// A component whose mean weight over the rows is below this gets no start.
constexpr double min_component_weight = 0.01;
constexpr std::int64_t max_gated_components = 12;
constexpr std::size_t max_groups = 3;
/// Training lowers a moment-matched Gaussian's KL by less than this, so worse groups are pruned.
constexpr double max_kl_excess = 0.3;

using Indices = std::vector<std::int64_t>;

/// At each row, the Gaussian with p's mean and variance.
Distribution match_moments(const Distribution& p) {
  const Tensor matched = torch::empty({2, 1, 1, p.action_count(), p.parameters().size(2)});
  auto values = matched.accessor<float, 5>();
  for (std::int64_t a = 0; a < p.action_count(); ++a) {
    for (std::int64_t row = 0; const Mixture& marginal : p.compute_marginals(a)) {
      const auto [mean, sd] = compute_mixture_moments(marginal);
      values[0][0][0][a][row] = static_cast<float>(mean);
      values[1][0][0][a][row++] = static_cast<float>(std::log(sd));
    }
  }
  return make_gaussian_mixture({matched[0], matched[1]});
}

/// The mixture of p's components at `indices` [1, K, rows or 1].
Distribution make_submixture(const Distribution& p, const Tensor& indices) {
  // Clamp the log weights, or negligible components would dominate the regression onto them.
  GaussianParameters selected = p.unpack_gaussians().select_components(indices);
  selected.log_weights = selected.log_weights.clamp_min(-8);
  return make_gaussian_mixture(selected);
}

Distribution make_submixture(const Distribution& p, const Indices& indices) {
  return make_submixture(p, at::tensor(indices).view({1, -1, 1}));
}

/// The optimal Gaussian may cover several adjacent components. Groups each of the `candidates` with
/// its nearest neighbours, and returns the groups with the lowest KL on a subsample of the rows.
std::vector<Indices> find_groups(const Distribution& all_rows, const Indices& candidates) {
  constexpr std::int64_t samples = 256;
  if (candidates.size() <= 2) return {};
  const Tensor& table = all_rows.parameters();
  const Tensor rows = (torch::arange(samples) * table.size(2)).div(samples, "floor");
  const Distribution p = all_rows.replace_parameters(table.index_select(2, rows));
  const Tensor noise = torch::empty({1, 1, p.action_count(), samples});
  RandomStream(0).fill_stratified(std::span(noise.data_ptr<float>(), noise.numel()), samples);
  const auto estimate_kl = [&](const Indices& indices) {
    const Distribution q = match_moments(make_submixture(p, indices));
    const Tensor x = q.draw(noise);
    return (q.log_prob(x) - p.log_prob(x)).mean().item<double>();
  };

  const Tensor means = p.means()[0].flatten(1).index_select(0, at::tensor(candidates));
  const Tensor neighbours =
      (means.unsqueeze(1) - means).square().sum(2).argsort(/*stable=*/true, 1, false);
  double min_kl = estimate_kl(candidates);
  std::set<Indices> unique_groups;
  for (std::int64_t i = 0; i < std::ssize(candidates); ++i) {
    min_kl = std::min(min_kl, estimate_kl({candidates[i]}));
    std::set<std::int64_t> group;
    for (std::int64_t j = 0; j + 1 < std::ssize(candidates); ++j) {
      group.insert(candidates[neighbours[i][j].item<std::int64_t>()]);
      if (j > 0) unique_groups.emplace(group.begin(), group.end());
    }
  }
  std::multimap<double, Indices> by_kl;
  for (const Indices& indices : unique_groups) by_kl.emplace(estimate_kl(indices), indices);
  std::vector<Indices> groups;
  for (const auto& [kl, indices] : by_kl) {
    if (groups.size() < max_groups && kl < min_kl + max_kl_excess) groups.push_back(indices);
  }
  return groups;
}

/// Starts near the optima of KL(q‖p) for a head with `components` components; docs/method.md lists
/// them. `p` is a mixture of Gaussians at each training row.
std::vector<StartPoint> make_mixture_starts(const Distribution& p, int components) {
  const Tensor weights = p.log_weights().exp().mean(2)[0];
  const Tensor order = weights.argsort(/*stable=*/true, 0, /*descending=*/true);
  const auto select_top_k = [&](std::int64_t count) {
    Indices indices;
    for (std::int64_t i = 0; i < count; ++i)
      indices.push_back(order[i % p.component_count()].item<std::int64_t>());
    return indices;
  };
  const auto make_start = [&](std::string name, const Indices& indices) {
    return StartPoint{.name = std::move(name),
                      .distribution = make_submixture(p, indices),
                      .components = indices};
  };
  if (components > 1) return {make_start("components", select_top_k(components))};
  if (p.component_count() == 1) return {make_start("wide", {0})};

  std::vector<StartPoint> starts = {{"wide", match_moments(p)}};
  Indices candidates;
  for (std::int64_t k = 0; k < p.component_count(); ++k) {
    if (weights[k].item<double>() < min_component_weight) continue;
    candidates.push_back(k);
    starts.push_back(make_start(fmt::format("component {}", k + 1), {k}));
  }
  for (Indices& group : find_groups(p, candidates)) {
    const Distribution matched = match_moments(make_submixture(p, group));
    for (std::int64_t& k : group) ++k;
    starts.push_back({fmt::format("components {}", fmt::join(group, "+")), matched});
  }
  const Tensor argmax = p.log_weights().argmax(1, true);
  if (!argmax.min().equal(argmax.max())) {
    starts.push_back({"heaviest component", make_submixture(p, argmax)});
    const std::int64_t gated_count = std::min(p.component_count(), max_gated_components);
    starts.push_back(make_start("gated components", select_top_k(gated_count)));
    starts.back().is_gated = true;
  }
  return starts;
}

Target::Cache build_cache(const PolicyStack& density, const Tensor& observations) {
  constexpr std::int64_t chunk_size = 4096;
  const Tensor rows = observations.size(1) > 0 ? observations : observations.slice(0, 0, 1);
  const Distribution first = density(rows.slice(0, 0, 1).unsqueeze(0));
  const Tensor table = torch::empty({rows.size(0), first.parameters().size(1)});
  parallel_for((rows.size(0) + chunk_size - 1) / chunk_size, [&](std::size_t index) {
    const std::int64_t row = static_cast<std::int64_t>(index) * chunk_size;
    const Distribution p = density(rows.slice(0, row, row + chunk_size).unsqueeze(0));
    table.slice(0, row, row + chunk_size).copy_(p.parameters()[0].t());
  });
  return {first, (table == table[0]).all().item<bool>() ? table.slice(0, 0, 1).clone() : table};
}

}  // namespace

DensityTarget::DensityTarget(Policy density, const Tensor& observations)
    : density_(std::make_shared<Policy>(std::move(density))),
      stack_(*density_),
      cache_(build_cache(stack_, observations)) {}

Tensor DensityTarget::log_prob(const Tensor& observations, const Tensor& actions) const {
  if (is_fusable(observations)) return stack_(observations).log_prob(actions);
  std::unique_lock lock(mutex_);
  if (!plain_stack_ || !plain_stack_->parameters().options().type_equal(observations.options()))
    plain_stack_.emplace(*density_, observations.options());
  const PolicyStack stack = *plain_stack_;
  lock.unlock();
  return stack(observations).log_prob(actions);
}

std::vector<StartPoint> DensityTarget::make_starts(int components) const {
  const std::scoped_lock lock(mutex_);
  std::vector<StartPoint>& cached = starts_[components];
  if (!cached.empty()) return cached;
  const Distribution p = cache_.first_row.replace_parameters(cache_.parameters.t().unsqueeze(0));
  cached = make_mixture_starts(p, components);
  for (StartPoint& start : cached) start.network = density_;
  return cached;
}

Policy make_mixture_policy(const KnownMixture& mixture, const Standardisation& standardisation) {
  const auto& [observations, actions, floor, ceiling] = standardisation;
  const MixtureLayout layout{std::ssize(mixture.components), 1};
  const Tensor weight = torch::zeros({layout.row_count(), observations.input_count()});
  const Tensor bias = torch::zeros(layout.row_count());
  // Sets `output` to (intercept + slopes · observation) / unit.
  const auto set_output = [&](std::ptrdiff_t output, double intercept,
                              std::span<const double> slopes, double unit) {
    for (std::ptrdiff_t i = 0; i < std::ssize(slopes); ++i) {
      weight[output][i] = slopes[i] * observations.scale[i] / unit;
      intercept += slopes[i] * observations.offset[i];
    }
    bias[output] = intercept / unit;
  };
  for (std::ptrdiff_t k = 0; k < layout.component_count; ++k) {
    const auto& [component, mean_slope, log_weight_slope] = mixture.components[k];
    set_output(layout.get_mean_row(k, 0), component.mean - actions.offset[0], mean_slope,
               actions.scale[0]);
    set_output(layout.get_log_sd_row(k, 0), std::log(component.sd / actions.scale[0]), {}, 1);
    if (layout.component_count > 1)
      set_output(layout.get_log_weight_row(k), std::log(component.weight), log_weight_slope, 1);
  }
  return make_linear_policy({observations, actions, {0}},
                            {heads::mixture, static_cast<int>(layout.component_count)}, weight,
                            bias);
}

}  // namespace policyfit
