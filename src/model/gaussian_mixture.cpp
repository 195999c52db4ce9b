#include "model/gaussian_mixture.hpp"

#include <cmath>
#include <numbers>

#include "model/fused.hpp"

namespace policyfit {
namespace {

/// The kernels do not check sizes, so `operand` must be [P, ...middle, B] exactly.
void check_operand(const char* name, const Tensor& packed, const Tensor& operand,
                   at::IntArrayRef middle) {
  TORCH_CHECK(operand.dim() == std::ssize(middle) + 2 && operand.size(0) == packed.size(0) &&
                  operand.sizes().slice(1, middle.size()) == middle &&
                  (packed.size(2) == 1 || packed.size(2) == operand.size(-1)),
              name, ": expected shape [", packed.size(0), ", ", c10::Join(", ", middle),
              ", batch] with a batch that matches ", packed.size(2), ", got ", operand.sizes());
}

/// The kernels' view of one policy's distributions, applied to `operand` [P, ..., B].
kernels::MixtureBatch make_view(MixtureLayout layout, const Tensor& packed, std::int64_t policy,
                                const Tensor& operand) {
  TORCH_CHECK(packed.size(1) == layout.row_count(), "expected ", layout.row_count(),
              " mixture parameters, got ", packed.size(1));
  return {layout, get_slice(packed, policy), packed.size(2), operand.size(-1)};
}

Tensor compute_unfused_log_prob(const GaussianParameters& q, const Tensor& x) {
  const Tensor errors = x.unsqueeze(2) - q.means.unsqueeze(1);  // [P, S, K, A, B]
  std::vector<Tensor> residuals = q.couplings.defined() ? errors.split(1, 3) : std::vector{errors};
  for (std::int64_t a = 1; a < std::ssize(residuals); ++a) {
    residuals[a] =
        residuals[a] - (q.get_couplings(a).unsqueeze(1) * errors.narrow(3, 0, a)).sum(3, true);
  }
  const Tensor log_sds = q.log_sds.unsqueeze(1);
  const Tensor z = torch::cat(residuals, 3) * (-log_sds).exp();
  const Tensor log_normal = -0.5 * z.square() - log_sds - 0.5 * std::log(2 * std::numbers::pi);
  return (log_normal.sum(3) + q.log_weights.unsqueeze(1)).logsumexp(2);
}

Tensor draw_unfused_samples(const GaussianParameters& q, const Tensor& noise) {
  const Tensor residuals = q.log_sds.exp() * noise;
  if (!q.couplings.defined()) return q.means + residuals;
  Tensor errors = residuals.narrow(2, 0, 1);
  for (std::int64_t a = 1; a < residuals.size(2); ++a) {
    errors = torch::cat(
        {errors, residuals.narrow(2, a, 1) + (q.get_couplings(a) * errors).sum(2, true)}, 2);
  }
  return q.means + errors;
}

class GaussianFamily final : public DistributionFamily {
 public:
  explicit GaussianFamily(MixtureLayout layout) : layout_(layout) {}

  std::int64_t component_count() const override { return layout_.component_count; }
  std::int64_t action_count() const override { return layout_.action_count; }

  GaussianParameters unpack_gaussians(const Tensor& packed) const override {
    const auto slice_components = [&](std::int64_t first, std::int64_t width) {
      return packed.narrow(1, first, component_count() * width)
          .unflatten(1, {component_count(), width});
    };
    return {slice_components(0, action_count()),
            slice_components(layout_.get_log_sd_row(0, 0), action_count()),
            component_count() > 1
                ? packed.narrow(1, layout_.get_log_weight_row(0), component_count())
                : packed.new_zeros({packed.size(0), 1, packed.size(2)}),
            layout_.correlated
                ? slice_components(layout_.get_coupling_row(0, 1, 0), layout_.pair_count())
                : Tensor()};
  }

  Tensor log_prob(const Tensor& packed, const Tensor& x) const override {
    check_operand("log_prob", packed, x, {x.size(1), action_count()});
    if (!is_fusable(packed) || !is_fusable(x))
      return compute_unfused_log_prob(unpack_gaussians(packed), x);
    const Tensor points = x.contiguous();
    const Tensor result = allocate_floats({x.size(0), x.size(1), x.size(3)});
    for (std::int64_t p = 0; p < x.size(0); ++p) {
      kernels::log_prob(make_view(layout_, packed, p, x), get_slice(points, p), x.size(1),
                        get_slice(result, p));
    }
    const auto backward = [layout = layout_, packed, points,
                           value = result.tensor_data()](const Tensor& gradient) {
      const std::array inputs = {make_zero_gradient(packed), make_zero_gradient(points)};
      for (std::int64_t p = 0; p < points.size(0); ++p) {
        kernels::log_prob_backward(make_view(layout, packed, p, points), get_slice(points, p),
                                   points.size(1), get_slice(value, p), get_slice(gradient, p),
                                   get_slice(inputs[0], p), get_slice(inputs[1], p));
      }
      return inputs;
    };
    return attach_backward(result, packed, points, backward);
  }

  Tensor draw(const Tensor& packed, const Tensor& noise) const override {
    check_operand("draw", packed, noise, {component_count(), action_count()});
    if (!is_fusable(packed) || !is_fusable(noise) || noise.requires_grad() || layout_.correlated) {
      return draw_unfused_samples(unpack_gaussians(packed), noise);
    }
    const Tensor epsilon = noise.contiguous();
    const Tensor result = allocate_floats(noise.sizes());
    for (std::int64_t p = 0; p < noise.size(0); ++p) {
      kernels::draw_samples(make_view(layout_, packed, p, epsilon), get_slice(epsilon, p),
                            get_slice(result, p));
    }
    return attach_backward(
        result, packed, {}, [layout = layout_, packed, epsilon](const Tensor& gradient) {
          const Tensor input = make_zero_gradient(packed);
          for (std::int64_t p = 0; p < epsilon.size(0); ++p) {
            kernels::draw_samples_backward(make_view(layout, packed, p, epsilon),
                                           get_slice(epsilon, p), get_slice(gradient, p),
                                           get_slice(input, p));
          }
          return std::array{input, Tensor()};
        });
  }

  Tensor expectation(const Tensor& packed, const Tensor& values) const override {
    check_operand("expectation", packed, values, {component_count()});
    if (!is_fusable(packed) || !is_fusable(values)) {
      return (unpack_gaussians(packed).log_weights.exp() * values).sum(1).mean(1);
    }
    const Tensor terms = values.contiguous();
    const Tensor result = allocate_floats({values.size(0)});
    for (std::int64_t p = 0; p < values.size(0); ++p) {
      *get_slice(result, p) =
          kernels::compute_expectation(make_view(layout_, packed, p, terms), get_slice(terms, p));
    }
    const Tensor weight_source = component_count() > 1 ? packed : Tensor();
    const auto backward = [layout = layout_, packed, terms, weight_source](const Tensor& gradient) {
      const std::array inputs = {make_zero_gradient(terms), make_zero_gradient(weight_source)};
      for (std::int64_t p = 0; p < terms.size(0); ++p) {
        kernels::compute_expectation_backward(make_view(layout, packed, p, terms),
                                              get_slice(terms, p), *get_slice(gradient, p),
                                              get_slice(inputs[1], p), get_slice(inputs[0], p));
      }
      return inputs;
    };
    return attach_backward(result, terms, weight_source, backward);
  }

  /// The largest-weight component's mean, since the overall mean may lie between modes.
  Tensor get_deterministic_action(const Tensor& packed) const override {
    const GaussianParameters q = unpack_gaussians(packed);
    if (component_count() == 1) return q.means;
    return q.means.take_along_dim(q.log_weights.argmax(1, true).unsqueeze(2), 1);
  }

  Tensor rescale_parameters(const Tensor& packed, const Tensor& offset,
                            const Tensor& scale) const override {
    // Float weights miss a sum of 1 by 1e-7, which would shift a mean by that fraction of its
    // offset.
    const auto [means, log_sds, log_weights, couplings] = unpack_gaussians(packed);
    GaussianParameters result{offset + scale * means, log_sds + scale.log(),
                              log_weights.log_softmax(1)};
    if (couplings.defined()) {
      const Tensor pairs = torch::tril_indices(action_count(), action_count(), -1, torch::kLong);
      result.couplings =
          couplings * scale.index_select(2, pairs[0]) / scale.index_select(2, pairs[1]);
    }
    return make_gaussian_mixture(result).parameters();
  }

  Tensor compute_natural_gradient(const Tensor& packed, const Tensor& gradient) const override {
    if (!is_fusable(packed)) {
      const GaussianParameters q = unpack_gaussians(packed);
      const Tensor variances = (2 * q.log_sds).exp();
      const Tensor mean_variance =
          (q.log_weights.exp().unsqueeze(2) * variances).sum(1, true).mean(3, true);
      Tensor weighted = gradient.clone();
      unpack_gaussians(weighted).means.mul_(variances / mean_variance);
      return weighted;
    }
    Tensor weighted = copy_floats(gradient);
    for (std::int64_t p = 0; p < packed.size(0); ++p) {
      kernels::scale_gradient_by_variance(make_view(layout_, packed, p, packed),
                                          get_slice(weighted, p));
    }
    return weighted;
  }

 private:
  MixtureLayout layout_;
};

}  // namespace

std::shared_ptr<const DistributionFamily> make_gaussian_family(MixtureLayout layout) {
  return std::make_shared<GaussianFamily>(layout);
}

Distribution make_gaussian_mixture(const GaussianParameters& q) {
  const MixtureLayout layout{q.means.size(1), q.means.size(2), q.couplings.defined()};
  std::vector<Tensor> rows = {q.means.flatten(1, 2), q.log_sds.flatten(1, 2)};
  if (layout.component_count > 1) rows.push_back(q.log_weights);
  if (layout.correlated) rows.push_back(q.couplings.flatten(1, 2));
  return {make_gaussian_family(layout), torch::cat(rows, 1)};
}

}  // namespace policyfit
