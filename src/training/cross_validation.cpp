#include "training/cross_validation.hpp"

#include "core/parallel.hpp"
#include "model/policy_operations.hpp"

namespace policyfit {
namespace {

constexpr std::size_t max_folds = 5;
constexpr std::size_t max_parts_per_fold = 8;

/// [n, columns]: the index of each value among `count` quantile bins. Ties share a bin.
Tensor assign_quantile_bins(const Tensor& values, std::int64_t count) {
  const Tensor columns = values.t().contiguous();
  return (torch::searchsorted(std::get<0>(columns.sort(1)), columns) * count)
      .div(values.size(0), "floor")
      .t();
}

/// [penalties, A, O + 1]: for each penalty λ, the slopes W and, last, the intercepts b that
/// minimise the weighted mean of ‖W x + b − y‖² plus λ ‖W‖².
Tensor fit_ridge_path(const WeightedRows& rows, const Tensor& penalties) {
  const Tensor x_mean = (rows.weights * rows.x).sum(0);
  const Tensor y_mean = (rows.weights * rows.y).sum(0);
  const Tensor x = (rows.x - x_mean) * rows.weights.sqrt();
  const Tensor y = (rows.y - y_mean) * rows.weights.sqrt();
  // Wᵀ = (XᵀX + λ)⁻¹ XᵀY = Xᵀ (XXᵀ + λ)⁻¹ Y. Decompose the smaller matrix once for all λ.
  const bool is_tall = x.size(0) >= x.size(1);
  const auto [values, vectors] = torch::linalg_eigh(is_tall ? x.t().mm(x) : x.mm(x.t()));
  const Tensor coefficients = vectors.t().mm(is_tall ? x.t().mm(y) : y) /
                              (values.relu() + penalties.unsqueeze(1)).unsqueeze(2);
  const Tensor slopes = (is_tall ? vectors : x.t().mm(vectors)).matmul(coefficients).mT();
  return torch::cat({slopes, (y_mean - slopes.matmul(x_mean)).unsqueeze(2)}, 2);
}

/// [penalties, A]: the weighted mean squared errors of a ridge path.
Tensor compute_path_errors(const Tensor& path, const WeightedRows& rows) {
  const Tensor predicted = path.slice(2, 0, -1).matmul(rows.x.t()) + path.slice(2, -1);
  return ((predicted - rows.y.t()).square() * rows.weights.t()).sum(2);
}

/// The indices of the observations on which an action depends, linearly or not, by a χ² test of
/// independence between their quantile bins with Bonferroni's correction.
Tensor screen_observations(const WeightedRows& rows) {
  constexpr std::int64_t max_rows = 4000;
  constexpr std::int64_t action_bins = 4;
  const std::int64_t stride = 1 + (rows.x.size(0) - 1) / max_rows;
  const Tensor x = rows.x.slice(0, 0, {}, stride);
  const std::int64_t bins = std::clamp<std::int64_t>(x.size(0) / 100, 2, 16);
  const Tensor x_bins = assign_quantile_bins(x, bins) + bins * torch::arange(x.size(1));
  const Tensor y_bins = assign_quantile_bins(rows.y.slice(0, 0, {}, stride), action_bins);
  const double threshold =
      compute_chi_squared_quantile(static_cast<double>((bins - 1) * (action_bins - 1)),
                                   0.01 / static_cast<double>(x.size(1) * y_bins.size(1)));
  Tensor is_relevant = torch::zeros(x.size(1), torch::kBool);
  for (const Tensor& action : y_bins.split(1, 1)) {
    const Tensor counts = (x_bins * action_bins + action)
                              .flatten()
                              .bincount({}, x.size(1) * bins * action_bins)
                              .view({-1, bins, action_bins})
                              .to(torch::kDouble);
    const Tensor expected = counts.sum(2, true) * counts.sum(1, true) / x.size(0);
    is_relevant |=
        ((counts - expected).square() / expected.clamp_min(1e-9)).sum({1, 2}) > threshold;
  }
  return is_relevant.nonzero().flatten();
}

}  // namespace

CrossValidation::CrossValidation(const Demonstrations& rows, BlockingMode blocking, TrainingSet set,
                                 RandomStream random)
    : full_set(std::move(set)),
      correlation_time(policyfit::estimate_correlation_time(rows)),
      weights_(rows.weights),
      all_rows_(get_complement_rows({}, rows.row_count())) {
  const std::vector<RowIndices> blocks = split_into_blocks(rows, blocking);
  std::vector<RowIndices> fold_blocks = assign_folds(blocks, max_folds, random);
  const double required =
      std::ceil(1000 * max_folds * correlation_time / static_cast<double>(rows.row_count()));
  const auto fold_count =
      std::min(fold_blocks.size(), static_cast<std::size_t>(std::max(required, 2.0)));
  fold_blocks.resize(fold_count < 2 ? 0 : fold_count);
  for (const RowIndices& indices : fold_blocks) {
    Fold& fold = folds.emplace_back();
    fold.held_out_rows = collect_block_rows(blocks, indices);
    fold.training_rows = get_complement_rows(fold.held_out_rows, rows.row_count());
    std::vector<RowIndices> parts(std::min(max_parts_per_fold, indices.size()));
    for (std::size_t i = 0; i < indices.size(); ++i) parts[i % parts.size()].push_back(indices[i]);
    for (const RowIndices& part : parts) {
      double& weight = part_weights_.emplace_back();
      for (const std::uint32_t row : fold.parts.emplace_back(collect_block_rows(blocks, part)))
        weight += rows.get_weight(row);
    }
  }
  if (full_set.observations.size(1) == 0) return;
  screened_indices_ = screen_observations(sample_weighted_rows(all_rows_));
  select_ridge_penalty();
}

WeightedRows CrossValidation::sample_weighted_rows(const RowIndices& rows) const {
  // A ridge regression costs n · O · min(n, O).
  const auto width =
      static_cast<std::size_t>(std::max<std::int64_t>(full_set.observations.size(1), 1));
  RowIndices indices = sample_row_indices(
      rows.size(), {}, std::clamp<std::size_t>(1'000'000'000 / (width * width), 500, 20000));
  std::vector<double> weights;
  for (std::uint32_t& row : indices) {
    row = rows[row];
    weights.push_back(weights_.empty() ? 1 : weights_[row]);
  }
  const Tensor index = make_index_tensor(indices);
  const Tensor column = at::tensor(weights).unsqueeze(1);
  return {full_set.observations.index_select(0, index).to(torch::kDouble),
          full_set.actions.index_select(0, index).to(torch::kDouble), column / column.sum()};
}

void CrossValidation::select_ridge_penalty() {
  const Tensor penalties = torch::logspace(-6, 3, 10, 10, torch::kDouble);
  std::vector<Tensor> paths(folds.size() + 1);
  std::vector<Tensor> errors(folds.size());  // Each is [penalties, A].
  parallel_for(paths.size(), [&](std::size_t i) {
    paths[i] = fit_ridge_path(
        sample_weighted_rows(i < folds.size() ? folds[i].training_rows : all_rows_), penalties);
    if (i < folds.size())
      errors[i] = compute_path_errors(paths[i], sample_weighted_rows(folds[i].held_out_rows));
  });
  const Tensor mean = folds.empty() ? compute_path_errors(paths[0], sample_weighted_rows(all_rows_))
                                    : torch::stack(errors).mean(0);
  const auto best = mean.sum(1).argmin().item<std::int64_t>();
  for (const Tensor& path : paths) ridge_coefficients_.push_back(path[best].clone());
  action_variance_ = mean[-1].mean().item<double>();
  ridge_sds_ = mean[best].sqrt();
}

std::vector<FeatureSet> CrossValidation::list_reduced_feature_sets() const {
  std::vector<FeatureSet> features;
  const auto varying_count = full_set.find_varying_observations().sum().item<std::int64_t>();
  // With history, a regression copies the previous action and would discard the state.
  if (!has_history && varying_count >= 2 * full_set.actions.size(1) + 2)
    features.push_back(FeatureSet::linear);
  if (varying_count > 0 && screened_indices_.numel() > 0 &&
      screened_indices_.numel() < varying_count)
    features.push_back(FeatureSet::screened);
  return features;
}

Tensor CrossValidation::make_projection(FeatureSet features, FoldIndex fold) const {
  const std::int64_t width = full_set.observations.size(1);
  if (features == FeatureSet::linear) {
    const Tensor slopes = ridge_coefficients_[fold.value_or(folds.size())].slice(1, 0, width);
    const Tensor sds =
        sample_weighted_rows(get_training_rows(fold)).x.mm(slopes.t()).std(0, false).unsqueeze(1);
    return (slopes / sds.clamp_min(1e-9)).to(torch::kFloat);
  }
  const Tensor indices = features == FeatureSet::screened
                             ? screened_indices_
                             : torch::arange(features == FeatureSet::all ? width : 0);
  return (indices.unsqueeze(1) == torch::arange(width)).to(torch::kFloat);
}

Policy CrossValidation::make_gaussian_policy(const Tensor& slopes, const Tensor& intercepts,
                                             const Tensor& sds) const {
  const auto& [observations, actions, floor, ceiling] = full_set.standardisation;
  return make_linear_policy({observations, actions, std::vector(floor.size(), 0.0F)}, {},
                            torch::cat({slopes, torch::zeros_like(slopes)}),
                            torch::cat({intercepts, sds.maximum(at::tensor(floor)).log()}));
}

Policy CrossValidation::make_constant_baseline(FoldIndex fold) const {
  const auto [x, y, weights] = sample_weighted_rows(get_training_rows(fold));
  const Tensor mean = (weights * y).sum(0);
  return make_gaussian_policy(torch::zeros({y.size(1), x.size(1)}), mean,
                              (weights * (y - mean).square()).sum(0).sqrt());
}

Policy CrossValidation::make_linear_baseline(FoldIndex fold) const {
  const Tensor& coefficients = ridge_coefficients_.at(fold.value_or(folds.size()));
  return make_gaussian_policy(coefficients.slice(1, 0, -1), coefficients.select(1, -1), ridge_sds_);
}

}  // namespace policyfit
