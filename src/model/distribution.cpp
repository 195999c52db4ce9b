#include "model/distribution.hpp"

#include "model/fused.hpp"
#include "model/gaussian_mixture.hpp"

namespace policyfit {
namespace {

[[noreturn]] void throw_unsupported(const char* operation) {
  TORCH_CHECK(false, "this distribution does not support ", operation);
}

}  // namespace

GaussianParameters GaussianParameters::select_components(const Tensor& indices) const {
  const auto gather_components = [&](const Tensor& values) {
    return values.take_along_dim(indices.unsqueeze(2), 1);
  };
  return {gather_components(means), gather_components(log_sds),
          log_weights.take_along_dim(indices, 1).log_softmax(1),
          couplings.defined() ? gather_components(couplings) : Tensor()};
}

GaussianParameters GaussianParameters::take_first_actions(std::int64_t count) const {
  // Each action is coupled only to earlier ones.
  return {means.narrow(2, 0, count), log_sds.narrow(2, 0, count), log_weights,
          couplings.defined() && count > 1 ? couplings.narrow(2, 0, count * (count - 1) / 2)
                                           : Tensor()};
}

GaussianParameters GaussianParameters::convert_covariance(Covariance covariance) const {
  const bool correlated = covariance == Covariance::full && means.size(2) > 1;
  if (correlated == couplings.defined()) return *this;
  const std::int64_t actions = means.size(2);
  if (correlated) {
    return {means, log_sds, log_weights,
            means.new_zeros(
                {means.size(0), means.size(1), actions * (actions - 1) / 2, means.size(3)})};
  }
  std::vector<Tensor> sds(actions);
  for (std::int64_t a = 0; a < actions; ++a) sds[a] = compute_marginal_sd(a);
  return {means, torch::stack(sds, 2).log(), log_weights};
}

Tensor GaussianParameters::compute_cholesky_row(std::int64_t a) const {
  // Row a of (I − couplings)⁻¹, by back substitution, times the conditional sds.
  Tensor row = torch::zeros_like(means);
  row.select(2, a).fill_(1);
  for (std::int64_t b = a; b > 0; --b) {
    row = row + torch::constant_pad_nd(row.narrow(2, b, 1) * get_couplings(b),
                                       {0, 0, 0, means.size(2) - b});
  }
  return row * log_sds.exp();
}

Tensor GaussianParameters::compute_marginal_sd(std::int64_t a) const {
  return couplings.defined() ? compute_cholesky_row(a).square().sum(2).sqrt()
                             : log_sds.select(2, a).exp();
}

Tensor DistributionFamily::log_prob(const Tensor& /*parameters*/, const Tensor& /*x*/) const {
  throw_unsupported("log_prob");
}

Tensor DistributionFamily::expectation(const Tensor& /*parameters*/, const Tensor& values) const {
  TORCH_CHECK(values.dim() == 3 && values.size(1) == 1,
              "expectation: expected shape [policies, 1, batch], got ", values.sizes());
  return values.mean({1, 2});
}

Tensor DistributionFamily::get_deterministic_action(const Tensor& /*parameters*/) const {
  throw_unsupported("deterministic_action");
}

Tensor DistributionFamily::rescale_parameters(const Tensor& /*parameters*/,
                                              const Tensor& /*offset*/,
                                              const Tensor& /*scale*/) const {
  throw_unsupported("rescaling");
}

Tensor DistributionFamily::compute_natural_gradient(const Tensor& /*parameters*/,
                                                    const Tensor& /*gradient*/) const {
  throw_unsupported("the natural gradient");
}

GaussianParameters DistributionFamily::unpack_gaussians(const Tensor& /*parameters*/) const {
  throw_unsupported("means, log_sds or log_weights");
}

Tensor DistributionFamily::velocity(const Tensor& /*parameters*/, const Tensor& /*x*/,
                                    const Tensor& /*time*/) const {
  throw_unsupported("velocity, which requires policy.head: flow");
}

Distribution Distribution::apply_squash(const Tensor& bounds) const {
  Distribution other = *this;
  other.squashing_ = bounds.defined() ? std::make_shared<TanhTransform>(bounds) : nullptr;
  return other;
}

Distribution Distribution::take_first_actions(std::int64_t count) const {
  if (count == action_count()) return *this;
  return make_gaussian_mixture(unpack_gaussians().take_first_actions(count))
      .apply_squash(squashing_ ? squashing_->bounds().narrow(2, 0, count) : Tensor());
}

Distribution Distribution::attach_natural_gradient() const {
  if (parameters_.size(2) == 1) return *this;
  const auto backward = [family = family_,
                         values = parameters_.tensor_data()](const Tensor& gradient) {
    return family->compute_natural_gradient(values, gradient);
  };
  return replace_parameters(fuse_unary_operator(parameters_.tensor_data(), parameters_, backward));
}

Tensor Distribution::log_prob(const Tensor& x) const {
  const auto compute_log_prob = [&](const Tensor& w) { return family_->log_prob(parameters_, w); };
  return squashing_ ? squashing_->log_prob(x, compute_log_prob) : compute_log_prob(x);
}

Tensor Distribution::draw(const Tensor& noise) const {
  const Tensor w = family_->draw(parameters_, noise);
  return squashing_ ? squashing_->squash_draw(w) : w;
}

Tensor Distribution::get_deterministic_action() const {
  const Tensor w = family_->get_deterministic_action(parameters_);
  return squashing_ ? (*squashing_)(w) : w;
}

Distribution Distribution::rescale_actions(const Tensor& offset, const Tensor& scale,
                                           torch::Dtype type) const {
  return replace_parameters(
             family_->rescale_parameters(parameters_.to(torch::kDouble), offset, scale).to(type))
      .apply_squash(squashing_ ? squashing_->rescale_bounds(offset, scale).to(type) : Tensor());
}

Tensor Distribution::to_action_tensor(const std::vector<double>& values) const {
  return at::tensor(values)
      .view({1, 1, -1, 1})
      .narrow(2, 0, action_count())
      .to(parameters_.device());
}

Distribution Distribution::to_user_units(const Scaling& actions) const {
  return rescale_actions(to_action_tensor(actions.offset), to_action_tensor(actions.scale),
                         torch::kDouble);
}

Distribution Distribution::to_standard_units(const Scaling& actions) const {
  const Tensor factor = 1 / to_action_tensor(actions.scale);
  return rescale_actions(-to_action_tensor(actions.offset) * factor, factor, torch::kFloat);
}

std::optional<Squash> Distribution::get_squash(std::size_t action) const {
  if (!squashing_) return std::nullopt;
  const Tensor bounds = squashing_->bounds()[0].select(1, static_cast<std::int64_t>(action));
  const auto [middle, half] = std::pair(bounds[0].item<double>(), bounds[1].item<double>());
  return Squash({middle - half, middle + half});
}

std::vector<Mixture> Distribution::compute_marginals(std::size_t action) const {
  const GaussianParameters mixture = unpack_gaussians();
  const auto a = static_cast<std::int64_t>(action);
  const Tensor table = torch::stack({mixture.log_weights[0].exp(), mixture.means[0].select(1, a),
                                     mixture.compute_marginal_sd(a)[0]})
                           .to(torch::kDouble);
  const auto values = table.accessor<double, 3>();
  std::vector<Mixture> mixtures(table.size(2), Mixture(table.size(1)));
  for (std::int64_t row = 0; row < values.size(2); ++row) {
    for (std::int64_t k = 0; k < values.size(1); ++k) {
      mixtures[row][k] = {values[0][k][row], values[1][k][row], values[2][k][row]};
    }
  }
  return mixtures;
}

}  // namespace policyfit
