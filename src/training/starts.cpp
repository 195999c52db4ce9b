#include "training/starts.hpp"

#include <cmath>

#include "model/gaussian_mixture.hpp"
#include "model/policy_stack.hpp"
#include "training/clusters.hpp"

namespace policyfit {
namespace {

/// One Gaussian. A mixture's components are offset slightly, to break their symmetry.
Distribution make_gaussian_start(const Tensor& mean, const Tensor& sd, int components) {
  const Tensor shifts = (torch::arange(components, torch::kFloat) - (components - 1) / 2.0) / 10;
  const Tensor means = (mean + sd * shifts.unsqueeze(1)).view({1, components, -1, 1});
  return make_gaussian_mixture({means, sd.log().view({1, 1, -1, 1}).expand_as(means),
                                torch::full({1, components, 1}, -std::log(components))});
}

/// Approximates the Gaussians that squash to `goal`, by linearising the squash at their means.
Distribution unsquash_gaussians(const Distribution& goal, const Tensor& bounds) {
  const TanhTransform squash(bounds);
  const Tensor half_width = bounds.narrow(1, 1, 1).unsqueeze(3);
  GaussianParameters q = goal.unpack_gaussians();
  q.means = squash.invert_squash(q.means);
  const Tensor y = (squash(q.means) - bounds.narrow(1, 0, 1).unsqueeze(3)) / half_width;
  q.log_sds = (q.log_sds - (1 - y.square()).log()).minimum(half_width.log());
  return make_gaussian_mixture(q);
}

std::vector<StartPoint> make_unbounded_starts(const TrainingSet& data,
                                              const Architecture& architecture,
                                              const StartOptions& options, bool has_local_optima,
                                              RandomStream random) {
  const int components = architecture.components;
  const Scaling& actions = data.standardisation.actions;
  if (options.kind == StartOptions::Kind::given) {
    std::vector<float> mean, sd;
    for (std::size_t a = 0; a < actions.scale.size(); ++a) {
      const double value = options.mean[a % options.mean.size()];
      mean.push_back(static_cast<float>(actions.standardise_value(value, a)));
      sd.push_back(static_cast<float>(options.sd[a % options.sd.size()] / actions.scale[a]));
    }
    return {{"given", make_gaussian_start(at::tensor(mean), at::tensor(sd), components)}};
  }
  const StartPoint centre{"centre", make_gaussian_start(torch::zeros(actions.size()),
                                                        torch::ones(actions.size()), components)};
  if (options.kind == StartOptions::Kind::centre || (components == 1 && !has_local_optima))
    return {centre};

  std::vector<StartPoint> starts;
  if (components > 1) starts.push_back({"clusters", cluster_actions(data, architecture, random)});
  for (StartPoint& start :
       data.target ? data.target->make_starts(components) : std::vector<StartPoint>()) {
    start.distribution = make_gaussian_mixture(
        start.distribution.unpack_gaussians().convert_covariance(architecture.covariance));
    const Tensor& rows = start.distribution.parameters();
    if (data.observations.size(1) == 0 || (rows == rows.slice(2, 0, 1)).all().item<bool>()) {
      if (start.is_gated) continue;
      start.distribution = start.distribution.replace_parameters(rows.mean(2, true));
    }
    starts.push_back(std::move(start));
  }
  if (starts.empty()) return {centre};
  return starts;
}

}  // namespace

std::vector<StartPoint> make_starts(const TrainingSet& data, const Architecture& architecture,
                                    const StartOptions& options, bool has_local_optima,
                                    RandomStream random) {
  std::vector<StartPoint> starts = make_unbounded_starts(
      data, architecture, options, has_local_optima && architecture.head.has_closed_form, random);
  const Tensor bounds = standardise_bounds(architecture, data.standardisation.actions);
  for (StartPoint& start : starts) {
    if (!bounds.defined() || start.is_unsquashed) continue;
    start.distribution = unsquash_gaussians(start.distribution, bounds);
    start.components.clear();  // The outputs of `start.network` no longer give the goal.
  }
  return starts;
}

Policy make_initial_policy(const TrainingSet& data, Architecture architecture,
                           const StartPoint& start, double sharpness, RandomStream random) {
  if (start.is_gated) {
    architecture.head = heads::gated;
    architecture.components = static_cast<int>(start.distribution.component_count());
  }
  Policy policy = make_zero_policy(data.standardisation, architecture);
  const Tensor is_varying = data.find_varying_observations();
  make_backbone(policy)->initialise_parameters(
      policy.parameters,
      {.observations = data.observations, .is_varying = is_varying, .sharpness = sharpness},
      random);
  const Distribution average =
      start.distribution.replace_parameters(start.distribution.parameters().mean(2, true));
  set_output_bias(policy, make_head(policy)->encode_start(average, make_sd_limits(policy)));
  return policy;
}

bool apply_warm_start(Policy& policy, const StartPoint& start) {
  const Policy& source = *start.network;
  copy_hidden_parameters(source, policy);
  if (start.components.empty() || !policy.architecture.head.has_gaussian_outputs) return false;
  policy.sd_floor = source.sd_floor;
  policy.sd_ceiling = source.sd_ceiling;
  // Each column of an output parameter has the layout of a packed mixture.
  const auto family = make_gaussian_family(get_layout(source.architecture, source.actions.size()));
  const Tensor indices = at::tensor(start.components);
  const Covariance covariance = policy.architecture.covariance;
  copy_output_parameters(source, policy, [&](const Tensor& columns) {
    const GaussianParameters all = family->unpack_gaussians(columns.unsqueeze(0));
    GaussianParameters selected = all.select_components(indices.view({1, -1, 1}));
    selected.log_weights = all.log_weights.index_select(1, indices);
    if (covariance == Covariance::diagonal) selected.couplings = Tensor();
    return make_gaussian_mixture(selected.convert_covariance(covariance)).parameters();
  });
  return true;
}

}  // namespace policyfit
