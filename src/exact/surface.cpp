#include "exact/surface.hpp"

#include <numbers>

#include "core/errors.hpp"
#include "exact/quadrature.hpp"

namespace policyfit {
namespace {

double compute_gaussian_entropy(double sd) {
  return std::log(sd) + std::log(2 * std::numbers::pi * std::numbers::e) / 2;
}

}  // namespace

ObjectiveSurface::ObjectiveSurface(const KnownTarget& target, Divergence objective)
    : divergence(objective), mixture_(target.mixture) {
  if (target.reward) {
    tempered_ = reward_ = std::make_shared<RewardDensity>(*target.reward);
    Reward tempered_reward = *target.reward;
    tempered_reward.temperature *= divergence.entropy_weight;
    if (tempered_reward != *target.reward)
      tempered_ = std::make_shared<RewardDensity>(tempered_reward);
    sd_range_ = {tempered_->min_sd(), 8 * reward_->squash.half_width};
    moments_ = reward_->compute_moments();
    min_forward_kl_ = compute_gaussian_entropy(moments_.sd) - reward_->compute_entropy();
    return;
  }
  std::erase_if(mixture_, [](const Component& component) { return component.weight == 0; });
  const Component narrowest = std::ranges::min(mixture_, {}, &Component::sd);
  origin = narrowest.mean;
  double width = 0;
  for (Component& component : mixture_) {
    component.mean -= origin;
    width = std::max(width, std::abs(component.mean) + component.sd);
  }
  if (!(width / narrowest.sd <= 1e30)) {
    throw InputError(
        "mixture: width {:g} / minimum sd {:g} exceeds the solver's limit of 1e30; raise that sd",
        width, narrowest.sd);
  }
  // At β = 1 no optimum is narrower than the narrowest component, since (−log p)″ ≤ 1 / its sd².
  const double sd_factor = std::sqrt(divergence.entropy_weight);
  sd_range_ = {narrowest.sd * std::min(sd_factor, 1.0), 4 * width * std::max(sd_factor, 1.0)};
  moments_ = compute_mixture_moments(mixture_);
  // KL(p‖q) = H(q) − H(p), and H(p) = Σ weightₖ (H(pₖ) + KL(pₖ‖p)).
  for (const auto& [weight, mean, sd] : mixture_)
    min_forward_kl_ +=
        weight * (std::log(moments_.sd / sd) - differentiate_reverse_kl({mean, sd}).value);
}

ObjectiveDerivatives ObjectiveSurface::differentiate_reverse_kl(Gaussian q) const {
  return reward_ ? reward_->compute_reverse_kl(q) : policyfit::compute_reverse_kl(mixture_, q);
}

ObjectiveDerivatives ObjectiveSurface::differentiate_forward_kl(Gaussian q) const {
  const double shift = (q.mean - moments_.mean) / q.sd;
  const double second_moment = std::pow(moments_.sd / q.sd, 2) + shift * shift;
  return {.value = min_forward_kl_ + std::log(q.sd / moments_.sd) + (second_moment - 1) / 2,
          .d_u = shift,
          .d_t = 1 - second_moment,
          .d_uu = 1,
          .d_ut = -2 * shift,
          .d_tt = 2 * second_moment};
}

/// −log(∫ p^α q^(1−α)) / (α (1 − α)). Its derivatives are moments of q's standard score z under the
/// normalised integrand.
ObjectiveDerivatives ObjectiveSurface::differentiate_renyi(Gaussian q) const {
  const double alpha = divergence.alpha;
  const double q_exponent = 1 - alpha;
  std::vector<double> knots = reward_ ? reward_->knots() : std::vector<double>();
  add_gaussian_knots(knots, {q.mean, q.sd / std::sqrt(q_exponent)});
  for (const Component& component : mixture_) {
    // Each component's product with q is a Gaussian, which may lie far from both.
    const double component_precision = alpha / (component.sd * component.sd);
    const double precision = component_precision + q_exponent / (q.sd * q.sd);
    add_gaussian_knots(knots, {std::lerp(q.mean, component.mean, component_precision / precision),
                               1 / std::sqrt(precision)});
  }
  std::array<double, 5> sums{};  // Of z⁰ … z⁴, in units of exp(max_log_term).
  double max_log_term = -infinity;
  for_each_quadrature_node(std::move(knots), [&](double x, double node_weight) {
    const double z = (x - q.mean) / q.sd;
    const double log_p =
        reward_ ? reward_->compute_log_density(x) : compute_log_density(mixture_, x);
    const double log_term =
        alpha * log_p + q_exponent * ((1 - z * z) / 2 - compute_gaussian_entropy(q.sd));
    if (log_term > max_log_term) {
      for (double& sum : sums) sum *= std::exp(max_log_term - log_term);
      max_log_term = log_term;
    }
    for (double term = node_weight * std::exp(log_term - max_log_term); double& sum : sums)
      sum += std::exchange(term, term * z);
  });
  const double m1 = sums[1] / sums[0], m2 = sums[2] / sums[0];
  const double m3 = sums[3] / sums[0], m4 = sums[4] / sums[0];
  return {.value = -(max_log_term + std::log(sums[0])) / (alpha * q_exponent),
          .d_u = -m1 / alpha,
          .d_t = (1 - m2) / alpha,
          .d_uu = (1 - q_exponent * (m2 - m1 * m1)) / alpha,
          .d_ut = (2 * m1 - q_exponent * (m3 - m1 * m2)) / alpha,
          .d_tt = (2 * m2 - q_exponent * (m4 - m2 * m2)) / alpha};
}

ObjectiveDerivatives ObjectiveSurface::compute_derivatives(Gaussian q) const {
  if (divergence.is_forward_kl()) return differentiate_forward_kl(q);
  if (divergence.alpha >= Divergence::alpha_tolerance) return differentiate_renyi(q);
  const double beta = divergence.entropy_weight;
  if (reward_) {
    const auto [value, u, t, uu, ut, tt] = tempered_->compute_reverse_kl(q);
    return {.value = beta * (value - tempered_->log_normaliser()) + reward_->log_normaliser(),
            .d_u = beta * u,
            .d_t = beta * t,
            .d_uu = beta * uu,
            .d_ut = beta * ut,
            .d_tt = beta * tt};
  }
  ObjectiveDerivatives kl = differentiate_reverse_kl(q);
  kl.value += (1 - beta) * compute_gaussian_entropy(q.sd);
  kl.d_t += 1 - beta;
  return kl;
}

double ObjectiveSurface::compute_objective(Gaussian q) const {
  const double value = compute_derivatives(subtract_origin(q)).value;
  if (divergence.entropy_weight != 1) return value;
  const double factor = divergence.alpha * (1 - divergence.alpha);
  const bool is_kl = divergence.is_forward_kl() || divergence.is_reverse_kl();
  return std::max(0.0, is_kl ? value : -std::expm1(-factor * value) / factor);
}

double ObjectiveSurface::compute_reverse_kl(Gaussian q) const {
  return std::max(0.0, differentiate_reverse_kl(subtract_origin(q)).value);
}

Marginal ObjectiveSurface::make_target_marginal() const {
  if (reward_) return reward_->make_marginal();
  Mixture uncentred = mixture_;
  for (Component& component : uncentred) component.mean += origin;
  return uncentred;
}

Marginal ObjectiveSurface::make_action_marginal(Gaussian q) const {
  return {{{1, q.mean, q.sd}}, reward_ ? std::optional(reward_->squash) : std::nullopt};
}

OptionalMetric ObjectiveSurface::compute_mean_reward() const {
  return reward_ ? OptionalMetric(reward_->compute_mean_reward()) : OptionalMetric();
}

OptionalMetric ObjectiveSurface::compute_mean_reward(Gaussian q) const {
  if (!reward_) return std::nullopt;
  std::vector<double> knots = reward_->knots();
  add_gaussian_knots(knots, q);
  double sum = 0;
  for_each_quadrature_node(std::move(knots), [&](double w, double node_weight) {
    sum += node_weight * std::exp(compute_log_density({{1, q.mean, q.sd}}, w)) *
           reward_->reward(reward_->squash(w));
  });
  return sum;
}

std::vector<double> ObjectiveSurface::find_initial_points() const {
  if (!reward_) return find_mixture_modes(mixture_);
  std::vector<double> means;
  for (const Gaussian& mode : tempered_->peaks()) means.push_back(mode.mean);
  return means;
}

}  // namespace policyfit
