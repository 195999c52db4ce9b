#include "data/known_mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace policyfit {
namespace {

double evaluate_linear(double intercept, std::span<const double> slopes,
                       std::span<const double> observed) {
  const std::span used = observed.first(std::min(slopes.size(), observed.size()));
  return std::inner_product(used.begin(), used.end(), slopes.begin(), intercept);
}

double draw_from_mixture(const Mixture& mixture, RandomStream& random) {
  double remaining = random.draw_uniform();
  std::size_t k = 0;
  while (k + 1 < mixture.size() && remaining >= mixture[k].weight) remaining -= mixture[k++].weight;
  return mixture[k].mean + mixture[k].sd * random.draw_normal();
}

}  // namespace

Mixture KnownMixture::get_conditional(std::span<const double> observed) const {
  // Softmax of the log weights; subtracting the maximum prevents overflow with steep slopes.
  Mixture mixture;
  mixture.reserve(components.size());
  for (const LinearComponent& linear : components) {
    mixture.push_back({.weight = evaluate_linear(std::log(linear.intercept.weight),
                                                 linear.log_weight_slope, observed),
                       .mean = evaluate_linear(linear.intercept.mean, linear.mean_slope, observed),
                       .sd = linear.intercept.sd});
  }
  const double max_log_weight = std::ranges::max(mixture, {}, &Component::weight).weight;
  double total = 0;
  for (Component& component : mixture) {
    component.weight = std::exp(component.weight - max_log_weight);
    total += component.weight;
  }
  for (Component& component : mixture) component.weight /= total;
  return mixture;
}

Demonstrations draw_demonstrations(const KnownMixture& known, RandomStream random) {
  Demonstrations samples{.action_names = {"action"},
                         .observations = Matrix(known.sample_count, known.observations.size()),
                         .actions = Matrix(known.sample_count, 1)};
  for (const auto& [name, range] : known.observations) samples.observation_names.push_back(name);

  Mixture mixture = known.get_conditional();
  for (std::size_t row = 0; row < known.sample_count; ++row) {
    const std::span<double> observed = samples.observations.row(row);
    for (std::size_t column = 0; column < observed.size(); ++column) {
      const Interval range = known.observations[column].uniform;
      observed[column] = random.draw_uniform(range.low, range.high);
    }
    if (!observed.empty()) mixture = known.get_conditional(observed);
    samples.actions(row, 0) = draw_from_mixture(mixture, random);
  }
  return samples;
}

}  // namespace policyfit
