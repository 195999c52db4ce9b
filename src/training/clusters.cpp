#include "training/clusters.hpp"

#include "model/gaussian_mixture.hpp"

namespace policyfit {
namespace {

/// [points, centres]
Tensor compute_squared_distances(const Tensor& points, const Tensor& centres) {
  return (points.square().sum(1, true) + centres.square().sum(1) - 2 * points.mm(centres.t()))
      .relu();
}

/// [centres, points]: 1 where the point belongs to the centre.
Tensor assign_clusters(const Tensor& distances) {
  return (distances.argmin(1) == torch::arange(distances.size(1)).unsqueeze(1))
      .to(distances.dtype());
}

/// Lloyd's algorithm. Returns the squared distances [points, count] from the final centres.
Tensor run_k_means(const Tensor& points, int count, RandomStream& random) {
  constexpr int iterations = 10;
  // k-means++: each centre is drawn in proportion to its squared distance from the earlier ones.
  Tensor centres =
      points[static_cast<std::int64_t>(random.draw_index(points.size(0)))].unsqueeze(0);
  while (centres.size(0) < count) {
    const Tensor cumulative = compute_squared_distances(points, centres).amin(1).cumsum(0);
    const Tensor chosen = (cumulative < random.draw_uniform() * cumulative[-1]).sum();
    centres = torch::cat({centres, points[chosen].unsqueeze(0)});
  }
  for (int i = 0; i < iterations; ++i) {
    // The old centre counts as a member, so no cluster is empty.
    const Tensor members = assign_clusters(compute_squared_distances(points, centres));
    centres = (members.mm(points) + centres) / (members.sum(1, true) + 1);
  }
  return compute_squared_distances(points, centres);
}

/// A mixture from its weights [K], means [K, A], and variances [K, A] or covariances [K, A, A].
Distribution make_mixture(const Tensor& weights, const Tensor& means, const Tensor& covariances) {
  const bool correlated = covariances.dim() == 3;
  const auto to_parameter = [](const Tensor& values) {
    return values.to(torch::kFloat).unsqueeze(0).unsqueeze(-1);
  };
  GaussianParameters gaussians{to_parameter(means),
                               correlated ? Tensor() : to_parameter(covariances.log() / 2),
                               to_parameter(weights.log().log_softmax(0))};
  if (correlated) {
    const Tensor factor = torch::linalg_cholesky(covariances);
    const Tensor sds = factor.diagonal(0, 1, 2);
    const Tensor pairs = torch::tril_indices(means.size(1), means.size(1), -1, torch::kLong);
    gaussians.log_sds = to_parameter(sds.log());
    gaussians.couplings = to_parameter(-(factor / sds.unsqueeze(1))
                                            .inverse()
                                            .index({torch::indexing::Slice(), pairs[0], pairs[1]}));
  }
  return make_gaussian_mixture(gaussians);
}

}  // namespace

Distribution cluster_actions(const TrainingSet& data, const Architecture& architecture,
                             RandomStream random) {
  constexpr int restarts = 3;
  const Tensor points =
      data.actions.index_select(0, data.sample_rows(1024, random)).to(torch::kDouble);
  const auto action_count = static_cast<int>(points.size(1));
  const bool correlated = get_layout(architecture, action_count).correlated;
  // A full-covariance component models correlations itself, so cluster on whitened distances.
  Tensor covariance = torch::ones(action_count, points.options());
  Tensor whitened = points;
  if (correlated) {
    covariance = points.t().cov(0) + 1e-3 * covariance.diag();
    whitened = points.mm(torch::linalg_cholesky(covariance).inverse().t());
  }
  Tensor distances;
  for (int restart = 0; restart < restarts; ++restart) {
    const Tensor candidate = run_k_means(whitened, architecture.components, random);
    if (restart == 0 || (candidate.amin(1).sum() < distances.amin(1).sum()).item<bool>())
      distances = candidate;
  }

  // One pseudo-observation with the data's covariance per cluster keeps every sd above 0.
  const Tensor members = assign_clusters(distances);
  const Tensor sizes = members.sum(1, true);
  const Tensor centres = members.mm(points) / sizes.clamp_min(1);
  const Tensor errors = members.unsqueeze(2) * (points - centres.unsqueeze(1));
  const Tensor scatter =
      correlated ? errors.mT().bmm(errors) + covariance : errors.square().sum(1) + 1;
  return make_mixture((sizes + 1).flatten(), centres,
                      scatter / (correlated ? sizes.unsqueeze(2) + 1 : sizes + 1));
}

Distribution fit_mixture(const Tensor& points, int component_count, RandomStream random) {
  constexpr int iterations = 30;
  // Added to each variance, so that no component collapses onto a line or a repeated point.
  constexpr double variance_floor = 1e-4;
  const Tensor x = points.to(torch::kDouble);
  const std::int64_t width = x.size(1);
  const Tensor products = (x.unsqueeze(2) * x.unsqueeze(1)).flatten(1);          // [n, width²]
  Tensor posteriors = assign_clusters(run_k_means(x, component_count, random));  // [K, n]
  for (int iteration = 0;; ++iteration) {
    const Tensor sizes = posteriors.sum(1, true) + 1e-6;
    const Tensor means = posteriors.mm(x) / sizes;
    const Tensor covariances = (posteriors.mm(products) / sizes).view({-1, width, width}) -
                               means.unsqueeze(2) * means.unsqueeze(1) +
                               variance_floor * torch::eye(width, x.options());
    if (iteration == iterations)
      return make_mixture(sizes.flatten(), means, width > 1 ? covariances : covariances.flatten(1));
    // (x − mean)ᵀ precision (x − mean), expanded.
    const Tensor precisions = covariances.inverse();
    const Tensor information = precisions.bmm(means.unsqueeze(2)).squeeze(2);
    const Tensor distances = precisions.flatten(1).mm(products.t()) - 2 * information.mm(x.t()) +
                             (information * means).sum(1, true);
    posteriors = (sizes.log() - (distances + covariances.logdet().unsqueeze(1)) / 2).softmax(0);
  }
}

}  // namespace policyfit
