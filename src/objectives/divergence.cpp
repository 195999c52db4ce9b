#include "objectives/divergence.hpp"

#include <numbers>

namespace policyfit {

Tensor estimate_divergence(const Distribution& q, Batch& batch, const Integrand& integrand) {
  const Distribution p = batch.target();
  const auto estimate_half = [&](const Distribution& source) {
    const Tensor x = batch.draw(source);
    const Tensor log_p = p.log_prob(x);
    // Outside its bounds q is 0, and an integrand may multiply that by its logarithm.
    const Tensor log_q = q.log_prob(x).nan_to_num(std::nan(""), {}, -1e4);
    const Tensor log_m = torch::logaddexp(log_p, log_q.detach()) - std::numbers::ln2;
    return source.expectation(integrand(log_p - log_m, log_q - log_m)) / 2;
  };
  const Tensor p_term = estimate_half(p);
  return p_term + estimate_half(q.detach());
}

}  // namespace policyfit
