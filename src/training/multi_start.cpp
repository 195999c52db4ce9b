#include "training/multi_start.hpp"

#include <cmath>
#include <deque>
#include <map>

#include "core/parallel.hpp"
#include "training/loss_evaluation.hpp"
#include "training/starts.hpp"

namespace policyfit {
namespace {

/// Where training diverges at a higher rate than this, the rate is at fault and not a narrow peak.
constexpr double highest_sane_rate = 0.1;
constexpr int least_steps_for_a_trial = 1000;

std::vector<StartPoint> allowed_starts(const TrainingSet& data,
                                       const Initialisation& initialisation,
                                       const TrainerConfig& recipe, RandomStream random) {
  std::vector<StartPoint> starts =
      make_starts(data, initialisation.architecture, initialisation.start,
                  initialisation.has_local_optima, random);
  std::erase_if(starts, [&](const StartPoint& start) {
    const Architecture& architecture = initialisation.architecture;
    return start.is_gated && (!recipe.gate_loss || !architecture.bounds.empty() ||
                              !architecture.head.has_gaussian_outputs);
  });
  const auto only = std::ranges::find(starts, initialisation.only_start, &StartPoint::name);
  return only == starts.end() ? starts : std::vector{*only};
}

/// One attempt for each fit and start.
struct Attempts {
  std::vector<TrainingState> fits;
  std::vector<TrainingState*> owners;
  std::vector<const Distribution*> goals;  ///< What each must still be regressed onto, if anything.
  std::deque<std::vector<StartPoint>> start_lists;

  Attempts(std::span<TrainingState> all, const Initialisation& initialisation,
           const TrainerConfig& recipe) {
    for (TrainingState& owner : all) {
      if (initialisation.head_start) {
        fits.push_back({owner.data, owner.random.make_child("batches"), *initialisation.head_start,
                        initialisation.only_start, true});
        fits.back().keeps_snapshots = owner.keeps_snapshots;
        goals.push_back(nullptr);
        owners.push_back(&owner);
        continue;
      }
      // Seeds share their starts, unless they cluster the actions, which each does in its own way.
      if (owners.empty() || owner.data != owners.back()->data ||
          initialisation.architecture.components > 1) {
        start_lists.push_back(allowed_starts(*owner.data, initialisation, recipe,
                                             owner.random.make_child("clusters")));
      }
      for (std::uint64_t index = 0; const StartPoint& start : start_lists.back()) {
        const RandomStream random = owner.random.make_child("attempt", index++);
        Policy policy = make_initial_policy(*owner.data, initialisation.architecture, start,
                                            initialisation.sharpness, random.make_child("weights"));
        if (!initialisation.capped) policy.sd_ceiling.clear();
        const bool warm = initialisation.warm && start.network &&
                          start.network->architecture.has_same_backbone(policy.architecture);
        const bool exact = warm && apply_warm_start(policy, start);
        fits.push_back(
            {owner.data, random.make_child("batches"), std::move(policy), start.name, warm});
        fits.back().keeps_snapshots = owner.keeps_snapshots;
        goals.push_back(
            exact || start.distribution.parameters().size(2) == 1 ? nullptr : &start.distribution);
        owners.push_back(&owner);
      }
    }
    regress(recipe, std::ranges::any_of(fits, &TrainingState::is_warm_started) ? 0.005 : 0.02);
  }

  /// Regresses networks onto the starts that depend on the observation. The absolute error makes a
  /// network follow one side of a jump, where the square would blur both.
  void regress(TrainerConfig recipe, double learning_rate) {
    std::map<const Distribution*, TrainingSet>
        sets;  // A start's parameters take the place of the actions.
    std::vector<TrainingState> regressions;
    std::vector<TrainingState*> origins;
    for (std::size_t i = 0; i < fits.size(); ++i) {
      if (goals[i] == nullptr) continue;
      const auto [entry, is_new] = sets.try_emplace(goals[i], *fits[i].data);
      if (is_new) entry->second.actions = goals[i]->parameters()[0].t().contiguous();
      regressions.push_back({&entry->second, fits[i].random.make_child("start"), fits[i].policy});
      origins.push_back(&fits[i]);
    }
    recipe.gate_loss = recipe.loss = [](const Distribution& q, Batch& batch) {
      return (q.parameters() - batch.actions().squeeze(1)).abs().mean({1, 2});
    };
    recipe.steps = std::clamp(recipe.steps / 4, 100, 500);
    recipe.learning_rate = learning_rate;
    recipe.weight_decay = 0;
    recipe.natural_gradient = false;
    train_policies(regressions, recipe);
    for (std::size_t i = 0; i < origins.size(); ++i)
      origins[i]->policy = std::move(regressions[i].policy);
  }
};

/// How far a policy strays, in the data's sds: its largest |mean|, or its narrowest component's sd.
Tensor reach(const Distribution& q, Batch& /*batch*/) {
  return torch::maximum(q.means().abs().max(), q.log_sds().amin(1).max().exp());
}

/// The same for a flow.
Tensor flow_reach(const Distribution& q, Batch& /*batch*/) {
  return q.get_deterministic_action().abs().max();
}

void measure_objective(TrainingState& fit, const TrainerConfig& recipe) {
  fit.objective = evaluate_loss(fit, recipe.loss, recipe.tensor_options);
  fit.loss_sd = estimate_loss_sd(fit, recipe.loss, recipe.tensor_options);
}

/// Trains fits that were measured at their starts, and measures them again.
std::vector<TrainingState> trained(std::vector<TrainingState> fits, const TrainerConfig& recipe,
                                   const Progress& progress) {
  train_policies(fits, recipe, progress);
  parallel_for(fits.size(), [&](std::size_t i) {
    // Adam's bounded steps can leave a runaway policy finite, so ending clearly worse than at the
    // start counts as diverged too.
    TrainingState& fit = fits[i];
    const double before = fit.objective;
    const double noise_before = fit.loss_sd;
    measure_objective(fit, recipe);
    const bool sound =
        std::isfinite(fit.objective) &&
        !(fit.objective > before + std::max(noise_before, fit.loss_sd / 4)) &&
        evaluate_loss(fit.policy, {fit.data, 1},
                      fit.policy.architecture.head.has_closed_form ? reach : flow_reach, 1024,
                      recipe.tensor_options)
                .at(0) < 1e6;
    if (!sound) fit.objective = infinity;
  });
  return fits;
}

double cost_of(const TrainingState& fit) {
  return fit.objective + (fit.policy.architecture.head.has_gate ? gate_cost : 0);
}

/// Whether each attempt may still win. All train for a sixteenth of the steps, and then go on for
/// an eighth. Each is credited with three times what that second round changed, so that a start
/// that is slow to settle stays in.
std::vector<bool> have_a_chance(const Attempts& attempts, std::size_t owners,
                                TrainerConfig recipe) {
  const std::size_t count = attempts.fits.size();
  std::vector<bool> chance(count, true);
  if (count == owners || recipe.steps < least_steps_for_a_trial) return chance;
  std::vector<TrainingState> trials = attempts.fits;
  std::vector<double> lowest(count), change(count);
  for (std::size_t i = 0; i < count; ++i) {
    trials[i].keeps_snapshots = false;
    lowest[i] = cost_of(trials[i]);
  }
  for (const int steps = recipe.steps; const int part : {16, 8}) {
    recipe.steps = steps / part;
    train_policies(trials, recipe);
    parallel_for(count, [&](std::size_t i) {
      const double before = std::exchange(
          trials[i].objective, evaluate_loss(trials[i], recipe.loss, recipe.tensor_options));
      change[i] = std::abs(before - trials[i].objective);
      lowest[i] = std::fmin(lowest[i], cost_of(trials[i]));
    });
  }
  std::map<const TrainingState*, std::size_t> leaders;
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t& leader = leaders.try_emplace(attempts.owners[i], i).first->second;
    if (lowest[i] < lowest[leader]) leader = i;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t leader = leaders[attempts.owners[i]];
    // One Gaussian without observations settles smoothly, so even a tie with the leader is out.
    const TrainingState& fit = trials[i];
    const bool smooth =
        fit.data->observations.size(1) == 0 && fit.policy.architecture.components == 1;
    const double margin = (smooth ? -1e-3 : 0.25) * trials[leader].loss_sd;
    chance[i] = i == leader || !(lowest[i] - 3 * change[i] > lowest[leader] + margin);
  }
  return chance;
}

}  // namespace

std::vector<std::string> start_names(const TrainingSet& data, const Initialisation& initialisation,
                                     const TrainerConfig& recipe) {
  std::vector<std::string> names;
  for (StartPoint& start : allowed_starts(data, initialisation, recipe, RandomStream(0)))
    names.push_back(std::move(start.name));
  return names;
}

void initialise(std::span<TrainingState> fits, const Initialisation& initialisation,
                const TrainerConfig& recipe) {
  Attempts attempts(fits, initialisation, recipe);
  for (auto i = std::ssize(attempts.fits) - 1; i >= 0; --i)
    *attempts.owners[i] = std::move(attempts.fits[i]);
}

void multi_start(std::span<TrainingState> fits, const Initialisation& initialisation,
                 const TrainerConfig& recipe, const Progress& progress) {
  Attempts attempts(fits, initialisation, recipe);
  parallel_for(attempts.fits.size(),
               [&](std::size_t i) { measure_objective(attempts.fits[i], recipe); });

  // A start that beats everything trained lies on a peak too narrow for the steps, so later rounds
  // train it again at lower rates.
  TrainerConfig gentler = recipe;
  const std::vector<bool> chance = have_a_chance(attempts, fits.size(), recipe);
  for (int round = 0; round < 3; ++round, gentler.learning_rate /= 30) {
    std::vector<TrainingState> entrants;
    std::vector<TrainingState*> owners;
    for (std::size_t i = 0; i < attempts.fits.size(); ++i) {
      const TrainingState& best = *attempts.owners[i];
      const bool overshot = best.has_diverged() ? recipe.learning_rate <= highest_sane_rate
                                                : clearly_worse(best, attempts.fits[i]);
      if (round == 0 ? !chance[i] : !overshot) continue;
      entrants.push_back(attempts.fits[i]);
      owners.push_back(attempts.owners[i]);
    }
    entrants = trained(std::move(entrants), gentler, progress.make_subtask(round == 0 ? 1 : 0));
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      if (cost_of(entrants[i]) < cost_of(*owners[i])) *owners[i] = std::move(entrants[i]);
    }
  }
}

bool clearly_worse(const TrainingState& fit, const TrainingState& rival) {
  // Measuring errs by up to a hundredth of the noise, and floats add their rounding. A network that
  // reads observations reaches an optimum only roughly.
  const double share = fit.data->observations.size(1) == 0 ? 1.0 / 16 : 1.0 / 4;
  const double margin =
      share * std::max(fit.loss_sd, rival.loss_sd) + 1e-4 * std::abs(rival.objective);
  return cost_of(fit) > cost_of(rival) + margin;
}

}  // namespace policyfit
