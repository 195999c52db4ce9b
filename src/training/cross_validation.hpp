#pragma once

#include <optional>

#include "data/subsets.hpp"
#include "training/options.hpp"
#include "training/training_set.hpp"

namespace policyfit {

/// Standardised rows as doubles.
struct WeightedRows {
  Tensor x;        ///< [n, O]
  Tensor y;        ///< [n, A]
  Tensor weights;  ///< [n, 1]; they sum to 1.
};

/// A split that holds out a fifth of the blocks.
struct Fold {
  RowIndices training_rows;
  RowIndices held_out_rows;
  /// The held-out rows in up to eight independent parts, whose scores give a standard error.
  std::vector<RowIndices> parts;
};

/// A training set with its folds, and the linear models that are selected on them.
class CrossValidation {
 public:
  /// Selects a fold's training rows, or all rows if empty.
  using FoldIndex = std::optional<std::size_t>;

  CrossValidation() = default;
  /// `set` holds `rows`. Makes 2 to 5 folds, enough to hold out 1000 independent rows, or none for
  /// a single row.
  CrossValidation(const Demonstrations& rows, BlockingMode blocking, TrainingSet set,
                  RandomStream random);

  /// The set that samples only `rows`.
  TrainingSet make_subset(const RowIndices& rows) const {
    return full_set.replace_sampler(RowSampler::make_for_subset(rows, weights_));
  }
  /// The total row weight of each part, concatenated over the folds.
  const std::vector<double>& get_part_weights() const { return part_weights_; }

  /// The feature sets that differ from both `none` and `all`.
  std::vector<FeatureSet> list_reduced_feature_sets() const;
  /// Makes `screened` select the same observations as in `other`.
  void copy_screening(const CrossValidation& other) { screened_indices_ = other.screened_indices_; }
  /// Whether a ridge regression explains at least a fifth of the held-out actions' variance.
  bool is_ridge_predictive() const {
    return ridge_sds_.defined() &&
           ridge_sds_.square().mean().item<double>() < 0.8 * action_variance_;
  }
  /// [F, O]: the matrix that maps standardised observations to features.
  Tensor make_projection(FeatureSet features, FoldIndex fold) const;

  /// A Gaussian that ignores the observations, and one whose mean is a ridge regression and whose
  /// sd is that of the out-of-fold errors.
  Policy make_constant_baseline(FoldIndex fold) const;
  Policy make_linear_baseline(FoldIndex fold) const;

  TrainingSet full_set;
  std::vector<Fold> folds;
  double correlation_time = 1;  ///< As data/subsets.hpp defines it.
  bool has_history = false;     ///< The observations include earlier actions.

 private:
  /// A subsample of `rows` that bounds the cost of a linear model.
  WeightedRows sample_weighted_rows(const RowIndices& rows) const;
  const RowIndices& get_training_rows(FoldIndex fold) const {
    return fold ? folds[*fold].training_rows : all_rows_;
  }
  void select_ridge_penalty();
  Policy make_gaussian_policy(const Tensor& slopes, const Tensor& intercepts,
                              const Tensor& sds) const;

  std::vector<double> weights_;
  std::vector<double> part_weights_;
  RowIndices all_rows_;
  Tensor screened_indices_;
  /// [A, O + 1] at the selected penalty, intercepts last: for each fold, then for all rows.
  std::vector<Tensor> ridge_coefficients_;
  Tensor ridge_sds_;
  double action_variance_ = 0;  ///< The out-of-fold squared error at the largest penalty.
};

}  // namespace policyfit
