#include "training/training_set.hpp"

#include "model/predict.hpp"
#include "targets/density_target.hpp"

namespace policyfit {

Tensor TrainingSet::sample_rows(std::int64_t count, RandomStream random) const {
  std::vector<std::uint32_t> rows(count);
  sampler.draw_stratified(random, rows);
  return make_index_tensor(rows);
}

Tensor TrainingSet::find_varying_observations() const {
  // Scan all rows only for the columns that are constant in a subsample.
  const Tensor subsample = observations.slice(0, 0, {}, 1 + observations.size(0) / 256);
  Tensor varies = (subsample != observations[0]).any(0);
  const Tensor undecided = (~varies).nonzero().flatten();
  const Tensor columns = observations.index_select(1, undecided);
  return varies.index_put_({undecided}, (columns != columns[0]).any(0));
}

TrainingSet make_training_set(const Demonstrations& rows, const Standardisation& standardisation,
                              const Policy* density) {
  TrainingSet set{standardisation,
                  standardise_rows(rows.observations, standardisation.observations),
                  standardise_rows(rows.actions, standardisation.actions),
                  RowSampler(rows.row_count(), rows.weights)};
  if (density != nullptr) set.target = std::make_shared<DensityTarget>(*density, set.observations);
  return set;
}

Tensor make_index_tensor(std::span<const std::uint32_t> rows) {
  Tensor index = torch::empty(std::ssize(rows), torch::kLong);
  std::ranges::copy(rows, index.data_ptr<std::int64_t>());
  return index;
}

}  // namespace policyfit
