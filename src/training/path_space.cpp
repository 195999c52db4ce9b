#include "training/path_space.hpp"

#include "training/clusters.hpp"
#include "training/training_set.hpp"

namespace policyfit {

const PathSpace::Support& PathSpace::get_support(const TrainingSet& set) const {
  constexpr int component_count = 48;
  constexpr std::int64_t sample_size = 4096;
  std::call_once(support_flag_, [&] {
    const TrainingSet all = set.replace_sampler(RowSampler(states.rows, {}));
    const Tensor points = all.observations.index_select(0, all.sample_rows(sample_size));
    const Distribution density = fit_mixture(points, component_count, RandomStream(0));
    const Tensor log_density = density.log_prob(points.t().unsqueeze(0).unsqueeze(0));
    support_ = {density, std::get<0>(log_density.flatten().sort())};
  });
  return *support_;
}

}  // namespace policyfit
