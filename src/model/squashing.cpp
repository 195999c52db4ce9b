#include "model/squashing.hpp"

#include <numbers>

namespace policyfit {

TanhTransform::TanhTransform(const Tensor& bounds)
    : bounds_(bounds),
      middle_(bounds.narrow(1, 0, 1).unsqueeze(3)),
      half_(bounds.narrow(1, 1, 1).unsqueeze(3)) {}

Tensor TanhTransform::operator()(const Tensor& w) const {
  return middle_.addcmul(half_, ((w - middle_) / half_).tanh());
}

Tensor TanhTransform::squash_draw(const Tensor& w) const {
  return draws_.emplace_back((*this)(w), w).first;
}

Tensor TanhTransform::find_cached_draw(const Tensor& x) const {
  for (const auto& [drawn, w] : draws_) {
    if (drawn.is_same(x) && x._version() == 0) return w;
  }
  return {};
}

Tensor TanhTransform::invert_squash(const Tensor& x) const {
  if (Tensor w = find_cached_draw(x); w.defined()) return w;
  const Tensor y = (x - middle_) / half_;
  const Tensor clamped =
      y.where(y.abs() < 1 - Squash::bound_tolerance, y.sign() * (1 - Squash::bound_inset));
  return middle_.addcmul(half_, clamped.atanh());
}

Tensor TanhTransform::log_prob(const Tensor& x,
                               const std::function<Tensor(const Tensor&)>& log_density) const {
  const Tensor w = invert_squash(x);
  // log(1 − tanh² u) = 2 (log 2 − u − softplus(−2u)), which is numerically stable.
  const Tensor u = (w - middle_) / half_;
  const Tensor log_slopes = (std::numbers::ln2 - u - torch::softplus(u * -2)) * 2;
  Tensor log_q = log_density(w) - log_slopes.sum(2);
  if (find_cached_draw(x).defined()) return log_q;
  // Twice the loader's tolerance, so that rounding puts no accepted row outside the bounds.
  return log_q.masked_fill(((x - middle_).abs() > half_ * (1 + 2 * Squash::bound_tolerance)).any(2),
                           -infinity);
}

Tensor TanhTransform::rescale_bounds(const Tensor& offset, const Tensor& scale) const {
  return torch::cat({offset + scale * middle_, scale * half_}, 1).squeeze(3);
}

Tensor standardise_bounds(const Architecture& architecture, const Scaling& actions) {
  if (architecture.bounds.empty()) return {};
  std::vector<double> values(2 * actions.names.size());
  for (int a = 0; a < actions.size(); ++a) {
    const Squash squash = architecture.get_squash(a).value();
    values[a] = (squash.centre - actions.offset[a]) / actions.scale[a];
    values[actions.size() + a] = squash.half_width / actions.scale[a];
  }
  return at::tensor(values).view({1, 2, -1}).to(torch::kFloat);
}

}  // namespace policyfit
