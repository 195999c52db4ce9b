#include "training/hyperparameters.hpp"

#include <deque>

namespace policyfit {

FeatureView::FeatureView(const CrossValidation& data, TrainingSet set,
                         CrossValidation::FoldIndex fold, FeatureSet features)
    : observations_(set.standardisation.observations), set_(std::move(set)) {
  if (features == FeatureSet::all) return;
  projection_ = data.make_projection(features, fold);
  set_.observations = set_.observations.mm(projection_.t());
  set_.standardisation.observations = {std::vector<std::string>(projection_.size(0))};
}

Initialisation FeatureView::adapt_initialisation(Initialisation initialisation) const {
  Architecture& architecture = initialisation.architecture;
  if (set_.observations.size(1) == 0 && !architecture.head.has_velocity) {
    architecture.backbone = mlp_backbone;
    architecture.hidden = {64};
    architecture.activation = Activation::tanh;
  }
  return initialisation;
}

Policy FeatureView::restore_inputs(Policy policy, const Architecture& architecture) const {
  if (policy.input_count() == 0) {
    const Tensor outputs = PolicyStack(policy).forward(torch::empty({1, 1, 0}));
    policy.observations = observations_;
    policy = make_zero_policy(policy, architecture);
    set_output_bias(policy, outputs);
  } else if (projection_.defined()) {
    compose_inputs(policy, observations_, projection_);
  }
  return policy;
}

std::vector<TrainingState> fit_policies(std::span<const TrainingJob> jobs,
                                        const Hyperparameters& hyperparameters,
                                        const Progress& progress) {
  if (jobs.empty()) return {};
  std::deque<FeatureView> views;
  std::vector<const FeatureView*> job_views;
  std::vector<TrainingState> fits;
  for (const TrainingJob* previous = nullptr; const TrainingJob& job : jobs) {
    if (previous == nullptr || job.data != previous->data || job.fold != previous->fold ||
        job.target != previous->target) {
      TrainingSet set = job.fold ? job.data->make_subset(job.data->folds[*job.fold].training_rows)
                                 : job.data->full_set;
      if (job.target) set.target = job.target;
      views.emplace_back(*job.data, std::move(set), job.fold, hyperparameters.features);
    }
    previous = &job;
    job_views.push_back(&views.back());
    fits.push_back({.data = &views.back().set(),
                    .random = job.random,
                    .keeps_snapshots = job.keeps_snapshots});
  }
  const Initialisation& initialisation = hyperparameters.initialisation;
  multi_start(fits, views[0].adapt_initialisation(initialisation), hyperparameters.trainer,
              progress);
  for (std::size_t i = 0; i < fits.size(); ++i) {
    TrainingState& fit = fits[i];
    fit.data = &jobs[i].data->full_set;
    if (fit.has_diverged()) continue;
    fit.policy = job_views[i]->restore_inputs(std::move(fit.policy), initialisation.architecture);
    for (auto& [step, policy] : fit.snapshots)
      policy = job_views[i]->restore_inputs(std::move(policy), initialisation.architecture);
    hyperparameters.calibration.apply_correction(fit.policy, *fit.data);
  }
  return fits;
}

}  // namespace policyfit
