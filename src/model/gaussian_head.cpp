#include <ranges>

#include "model/fused.hpp"
#include "model/gaussian_export.hpp"
#include "model/gaussian_mixture.hpp"
#include "model/head.hpp"

namespace policyfit {
namespace {

/// A mixture of Gaussians, its largest-weight component, one Gaussian or its mean. The outputs
/// follow `MixtureLayout`, with sd = min(floor + exp(raw), ceiling) and weights = softmax(logits).
class GaussianHead final : public Head {
 public:
  GaussianHead(const HeadDefinition& definition, MixtureLayout layout)
      : definition_(definition), layout_(layout), family_(make_gaussian_family(layout)) {}

  int output_count() const override { return static_cast<int>(layout_.row_count()); }

  Distribution make_distribution(const Network& network, const Tensor& observations,
                                 const Tensor& sd_limits) const override {
    Distribution mixture = make_training_distribution(network, observations, sd_limits);
    if (!definition_.has_gate) return mixture;
    const GaussianParameters experts = mixture.unpack_gaussians();
    return make_gaussian_mixture(experts.select_components(experts.log_weights.argmax(1, true)));
  }

  /// A hard gate passes no gradient, so its components train as a mixture.
  Distribution make_training_distribution(const Network& network, const Tensor& observations,
                                          const Tensor& sd_limits) const override {
    const Tensor outputs = network(observations);
    return definition_.is_stochastic ? decode_outputs(outputs, sd_limits)
                                     : make_point_masses(family_->unpack_gaussians(outputs).means);
  }

  /// A control loop calls this, so it allocates no tensor beyond the network's outputs.
  Matrix select_actions(const Network& network, const Tensor& observations, const Tensor& sd_limits,
                        RandomStream* noise) const override {
    const Tensor outputs = network(observations);
    const std::int64_t rows = outputs.size(2);
    float* packed = get_slice(outputs, 0);
    const bool samples = noise != nullptr && definition_.is_stochastic;
    if (samples) kernels::apply_head(layout_, get_slice(sd_limits, 0), rows, packed);
    Matrix actions(rows, layout_.action_count);
    for (std::int64_t row = 0; row < rows; ++row) {
      const auto read_output = [&](std::ptrdiff_t output) -> double {
        return packed[output * rows + row];
      };
      const auto read_logit = [&](std::ptrdiff_t k) {
        return read_output(layout_.get_log_weight_row(k));
      };
      std::ptrdiff_t k = 0;
      double u = samples ? noise->draw_uniform() : 0;
      if (samples && definition_.is_mixture) {
        while (k + 1 < layout_.component_count && (u -= std::exp(read_logit(k))) >= 0) ++k;
      } else if (layout_.component_count > 1) {
        k = std::ranges::max(std::views::iota(k, layout_.component_count), {}, read_logit);
      }
      for (std::ptrdiff_t a = 0; a < layout_.action_count; ++a) {
        double error =
            samples ? std::exp(read_output(layout_.get_log_sd_row(k, a))) * noise->draw_normal()
                    : 0;
        for (std::ptrdiff_t b = 0; samples && layout_.correlated && b < a; ++b)
          error += read_output(layout_.get_coupling_row(k, a, b)) *
                   (actions(row, b) - read_output(layout_.get_mean_row(k, b)));
        actions(row, a) = read_output(layout_.get_mean_row(k, a)) + error;
      }
    }
    return actions;
  }

  Tensor encode_start(const Distribution& start, const Tensor& sd_limits) const override {
    GaussianParameters raw = start.unpack_gaussians().convert_covariance(
        layout_.correlated ? Covariance::full : Covariance::diagonal);
    const Tensor floor = sd_limits.narrow(1, 0, 1).unsqueeze(3);
    raw.log_sds = torch::maximum(raw.log_sds.exp() - floor, floor / 10).log();
    return make_gaussian_mixture(raw).parameters();
  }

  void export_onnx(OnnxGraph& graph, const OnnxNetwork& network,
                   const Policy& policy) const override {
    export_gaussians(graph, network({}, 0), layout_, policy);
  }

 private:
  Distribution decode_outputs(const Tensor& outputs, const Tensor& sd_limits) const {
    if (!is_fusable(outputs)) {
      GaussianParameters parts = family_->unpack_gaussians(outputs);
      const std::vector<Tensor> limits = sd_limits.log().unsqueeze(3).split(1, 1);
      parts.log_sds = torch::logaddexp(parts.log_sds, limits[0]).minimum(limits[1]);
      parts.log_weights = parts.log_weights.log_softmax(1);
      return make_gaussian_mixture(parts);
    }
    const Tensor packed = copy_floats(outputs.contiguous());
    const std::int64_t rows = packed.size(2);
    const auto get_limits = [sd_limits](std::int64_t p) {
      return get_slice(sd_limits, p % sd_limits.size(0));
    };
    for (std::int64_t p = 0; p < packed.size(0); ++p)
      kernels::apply_head(layout_, get_limits(p), rows, get_slice(packed, p));
    const auto backward = [layout = layout_, get_limits, rows,
                           values = packed.tensor_data()](const Tensor& gradient) {
      Tensor input = copy_floats(gradient);
      for (std::int64_t p = 0; p < input.size(0); ++p) {
        kernels::apply_head_backward({layout, get_slice(values, p), rows, rows}, get_limits(p),
                                     get_slice(input, p));
      }
      return input;
    };
    return {family_, fuse_unary_operator(packed, outputs, backward)};
  }

  HeadDefinition definition_;
  MixtureLayout layout_;
  std::shared_ptr<const DistributionFamily> family_;
};

}  // namespace

std::shared_ptr<const Head> make_gaussian_head(const Architecture& architecture, int action_count) {
  return std::make_shared<GaussianHead>(architecture.head, get_layout(architecture, action_count));
}

}  // namespace policyfit
