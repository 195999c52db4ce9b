#include "training/model_selection.hpp"

namespace policyfit {
namespace {

constexpr int default_steps = 2000;
constexpr double default_learning_rate = 0.003;
constexpr int path_steps = 1200;
constexpr int flow_training_steps = 4000;
constexpr double flow_sharpness = 2;
constexpr int most_steps = 18000;
/// Rows that are this alike are steps of trajectories.
constexpr double least_correlation_time = 5;

/// Whether to take a likelihood fit's longer round although its held-out likelihood is no better. A
/// policy that is cloned from trajectories drives better the closer it follows them, beyond the
/// best held-out loss (Mandlekar et al., 2021). So it goes on while its means predict as well, and
/// it keeps most of what it gained over a constant.
bool prefers_longer(const Race& race, const Candidate& chosen, const Candidate& constant) {
  if (!chosen.longer || race.data.correlation_time < least_correlation_time) return false;
  const auto squared_error = [](const Distribution& q, Batch& batch) {
    return (q.get_deterministic_action() - batch.actions()).square().mean({1, 2, 3});
  };
  const std::vector<double> errors = race.held_out(chosen, squared_error);
  const Estimate rise = estimate_difference(race.held_out(*chosen.longer, squared_error), errors,
                                            race.data.get_part_weights());
  return rise.mean < 0.04 * compute_mean(errors) &&
         race.gap(*chosen.longer, chosen).mean < 0.2 * race.gap(constant, chosen).mean;
}

/// The candidate that went on for longest, unless the observations did not help.
const Candidate& last_to_stop(const Race& race, std::span<const Candidate> candidates) {
  const Candidate& simplest = race.simplest(candidates);
  if (simplest.hyperparameters.features == FeatureSet::none) return simplest;
  const Candidate& last = *std::ranges::max_element(
      candidates, {}, [](const Candidate& each) { return each.hyperparameters.trainer.steps; });
  return last.hyperparameters.trainer.steps > 2000 ? last : simplest;
}

/// A path objective is an average over the policy's own states, so no held-out rows can judge it.
/// It begins as the target's m-projection. Gradients through a rollout have heavy tails, so they
/// are clipped.
Hyperparameters for_paths(Hyperparameters base, const TrainingOptions& options) {
  base.initialisation.warm = !options.sharpness;
  base.initialisation.only_start =
      base.initialisation.architecture.components > 1 ? "components" : "wide";
  base.trainer.steps = options.steps.value_or(path_steps);
  base.trainer.learning_rate =
      options.learning_rate.value_or(usual_learning_rate(base.initialisation));
  base.trainer.natural_gradient = false;
  base.trainer.max_gradient_norm = 1;
  return base;
}

Hyperparameters gentler(Hyperparameters settings) {
  settings.trainer.learning_rate /= 10;
  return settings;
}

/// The winners of a short race, in which each start trains in all of these ways.
std::vector<std::string> best_two_starts(Race sprint, const std::vector<std::string>& starts,
                                         std::span<const Hyperparameters> ways) {
  if (starts.size() <= 2) return starts;
  std::vector<Candidate> candidates;
  for (const std::string& start : starts) {
    for (const Hyperparameters& way : ways)
      candidates.emplace_back(way).hyperparameters.initialisation.only_start = start;
  }
  sprint.max_steps = 220;
  candidates = sprint.run(std::move(candidates));
  const auto take_best = [&] {
    std::string start = sprint.best(candidates).hyperparameters.initialisation.only_start;
    std::erase_if(candidates, [&](const Candidate& each) {
      return each.hyperparameters.initialisation.only_start == start;
    });
    return start;
  };
  return {take_best(), take_best()};
}

/// The hyperparameters before any search.
Hyperparameters make_defaults(const Architecture& architecture, const ObjectiveOptions& objective,
                              const TrainingOptions& options, torch::Device device) {
  const Objective& goal = find_objective(objective.type);
  const bool likelihood = goal.get_minimised_kl(objective) == KlDirection::forward;
  Hyperparameters base{
      {architecture, options.start, goal.has_local_optima, options.sharpness.value_or(1),
       likelihood && options.start.kind != StartOptions::Kind::given},
      {.loss = goal.make_loss(objective),
       .steps = options.steps.value_or(default_steps),
       .batch_size = options.batch_size,
       .learning_rate = options.learning_rate.value_or(default_learning_rate),
       .tensor_options = device,
       .weight_decay = options.weight_decay.value_or(0),
       .gate_loss = goal.make_gate_loss ? goal.make_gate_loss(objective) : Loss()}};
  // Even without observations a flow has a whole function to learn.
  if (architecture.head.has_velocity && !goal.uses_rollouts(objective)) {
    base.initialisation.sharpness = options.sharpness.value_or(flow_sharpness);
    base.trainer.steps = options.steps.value_or(flow_training_steps);
    base.trainer.learning_rate =
        options.learning_rate.value_or(2 * usual_learning_rate(base.initialisation));
  }
  return base;
}

/// Appends each variant of `base` at each of the two best starts.
void add_candidates(std::vector<Candidate>& candidates, const Race& race,
                    const Hyperparameters& base, std::span<const FeatureSet> features,
                    const Objective& goal, const TrainingOptions& options) {
  const bool warm = base.initialisation.warm;
  const bool follows_target = goal.input == Objective::LossInput::target;
  std::vector<Hyperparameters> variants =
      variants_of(base, features, options.sharpness,
                  follows_target ? options.weight_decay.value_or(0) : options.weight_decay);
  if (warm) variants = {base};
  for (Hyperparameters& variant : variants)
    variant.trainer.learning_rate =
        options.learning_rate.value_or(usual_learning_rate(variant.initialisation));
  // Steps that suit a wide target throw a policy off a narrow one.
  std::vector<Hyperparameters> sprinters = {variants[0]};
  if (follows_target && !options.learning_rate) {
    for (std::size_t i = 0, count = warm ? 2 : variants.size(); i < count; ++i)
      variants.push_back(gentler(variants[i]));
    sprinters = {variants[warm ? 1 : 0]};
    sprinters.push_back(gentler(sprinters[0]));
  }

  const std::vector<std::string> starts = best_two_starts(
      race, start_names(race.data.full_set, base.initialisation, base.trainer), sprinters);
  for (const std::string& start : starts) {
    for (const Hyperparameters& variant : variants) {
      candidates.push_back({variant, 1});
      candidates.back().hyperparameters.initialisation.only_start = start;
    }
  }
}

}  // namespace

std::vector<Hyperparameters> variants_of(const Hyperparameters& base,
                                         std::span<const FeatureSet> features,
                                         std::optional<double> sharpness,
                                         std::optional<double> weight_decay) {
  // A sharp start fits finer detail and decay smooths it away, so no variant has both.
  const std::vector<std::pair<double, double>> settings = {
      {0.4, 0}, {16, 0}, {64, 0}, {0.4, 0.3}, {0.4, 3}};
  std::vector<Hyperparameters> variants;
  for (const FeatureSet seen : features) {
    for (std::size_t i = 0; i < (seen == FeatureSet::all        ? settings.size()
                                 : seen == FeatureSet::screened ? 2
                                                                : 1);
         ++i) {
      Hyperparameters variant = base;
      variant.features = seen;
      variant.initialisation.sharpness = sharpness.value_or(settings[i].first);
      variant.trainer.weight_decay = weight_decay.value_or(settings[i].second);
      const auto same = [&](const Hyperparameters& other) {
        return other.features == seen &&
               other.initialisation.sharpness == variant.initialisation.sharpness &&
               other.trainer.weight_decay == variant.trainer.weight_decay;
      };
      if (std::ranges::none_of(variants, same)) variants.push_back(std::move(variant));
    }
  }
  return variants;
}

double usual_learning_rate(const Initialisation& initialisation) {
  const std::vector<int>& hidden = initialisation.architecture.hidden;
  return (initialisation.sharpness > 4 ? 0.01 : 0.005) * 64 /
         std::max(64, hidden.empty() ? 0 : std::ranges::max(hidden));
}

Selection select_model(const CrossValidation& data, const Architecture& architecture,
                       const ObjectiveOptions& objective, const TrainingOptions& options,
                       const Hyperparameters* density, RandomStream random, torch::Device device) {
  const Objective& goal = find_objective(objective.type);
  const std::optional<KlDirection> kl = goal.get_minimised_kl(objective);
  const bool likelihood = kl == KlDirection::forward;
  Hyperparameters base = make_defaults(architecture, objective, options, device);
  if (goal.uses_rollouts(objective)) return {for_paths(std::move(base), options)};
  if (options.steps || data.full_set.observations.size(1) == 0) return {base};

  // A policy that only follows the target needs to see no more than the target does.
  const bool follows_target = goal.input == Objective::LossInput::target;
  const FeatureSet target_features = density != nullptr ? density->features : FeatureSet::all;
  Hyperparameters constant = base;
  constant.features = FeatureSet::none;
  const bool nothing_to_see =
      data.folds.empty() || !data.full_set.find_varying_observations().any().item<bool>();
  // A target that is not tabulated at the rows needs their observations.
  const bool may_hide = goal.input == Objective::LossInput::actions ||
                        (follows_target && data.full_set.target->get_cache() != nullptr);
  if (may_hide && (nothing_to_see || (follows_target && target_features == FeatureSet::none)))
    return {constant};
  if (nothing_to_see) return {base};
  std::vector<FeatureSet> features = {follows_target ? target_features : FeatureSet::all};
  std::vector<Candidate> candidates;
  if (goal.input == Objective::LossInput::actions) {
    std::ranges::copy(data.list_reduced_feature_sets(), std::back_inserter(features));
    candidates.push_back({constant, 0});
    candidates.back().hyperparameters.trainer.steps = 600;
  }
  // A flow's loss is mostly noise that no network can explain, and it sharpens long after that has
  // levelled off. On trajectories it then drives better, as `prefers_longer` finds for a
  // likelihood.
  const bool perseveres =
      architecture.head.has_velocity && data.correlation_time >= least_correlation_time;
  const Race race{data,
                  random,
                  follows_target ? 1 : data.folds.size(),
                  most_steps,
                  kl.has_value(),
                  likelihood ? std::optional(infinity) : std::nullopt,
                  perseveres ? std::optional(0.15) : std::nullopt};

  // The e-projection of a fitted density lies close to that density's own network.
  const bool warm = kl == KlDirection::reverse && density != nullptr && !options.sharpness &&
                    options.start.kind == StartOptions::Kind::best &&
                    density->initialisation.architecture.has_same_backbone(architecture);
  if (warm) {
    base.initialisation.warm = true;
    base.initialisation.sharpness = density->initialisation.sharpness;
  }
  add_candidates(candidates, race, base, features, goal, options);
  candidates = race.run(std::move(candidates));
  // A warm start that has hardly trained can lead by the luck of the held-out rows alone.
  const Candidate& chosen = warm         ? race.longest(candidates)
                            : perseveres ? last_to_stop(race, candidates)
                                         : race.simplest(candidates);
  if (chosen.hyperparameters.features == FeatureSet::none) return {constant, true};
  // Warm seeds would all begin alike in any case, so they go on from where a long race ended.
  if (const int steps = chosen.hyperparameters.trainer.steps;
      warm && steps >= default_steps && !chosen.by_fold.empty()) {
    Selection selection{chosen.hyperparameters, true, steps};
    selection.hyperparameters.initialisation.head_start =
        std::make_shared<Policy>(chosen.by_fold[0]);
    selection.hyperparameters.trainer.steps = steps / 4;
    return selection;
  }
  const bool longer = likelihood && prefers_longer(race, chosen, candidates.front());
  return {race.finished(longer ? *chosen.longer : chosen).hyperparameters, true};
}

}  // namespace policyfit
