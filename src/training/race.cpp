#include "training/race.hpp"

#include <array>
#include <deque>
#include <numeric>

#include "core/parallel.hpp"
#include "training/loss_evaluation.hpp"

namespace policyfit {
namespace {

struct Round {
  int steps;  ///< In all, by its end.
  std::size_t entrants;
  std::size_t folds;
};

constexpr std::array<Round, 9> rounds = {{{25, 99, 5},
                                          {75, 99, 5},
                                          {220, 10, 5},
                                          {670, 5, 5},
                                          {2000, 2, 5},
                                          {6000, 1, 2},
                                          {18000, 1, 2},
                                          {54000, 1, 2},
                                          {10'000'000, 1, 2}}};
/// Before this many steps, a network may not yet have found what there is to learn.
constexpr int patience = 670;
constexpr int rows_per_part = 768;

/// The least gain that counts. Beyond 2,000 steps, longer training has to earn its time.
double slight_gain(const Race& race, const Candidate& candidate, int steps) {
  const double unit = race.in_nats ? 1 : 5 * std::abs(estimate_mean(candidate.losses).mean);
  return 0.0005 * unit * std::pow(std::max(1.0, steps / 2000.0), 1.6);
}

/// A candidate in training.
struct Entrant {
  Candidate* best;  ///< As it was after its best round.
  Candidate latest;
  std::deque<FeatureView> views{};
  std::vector<TrainingState> fits{};
  int steps = 0;

  void set_off(const Race& race) {
    const Hyperparameters& own = latest.hyperparameters;
    for (std::size_t i = 0; i < race.folds; ++i) {
      views.emplace_back(race.data, race.data.make_subset(race.data.folds[i].training_rows), i,
                         own.features);
      fits.push_back({&views.back().set(), race.random.make_child("fold", i)});
    }
    if (!latest.by_fold.empty()) {
      for (std::size_t i = 0; i < fits.size(); ++i) {
        fits[i].policy = latest.by_fold[i];
        fits[i].random = fits[i].random.make_child("resumed");
      }
      steps = own.trainer.steps;
      return;
    }
    TrainerConfig brief = own.trainer;
    brief.steps = 0;
    initialise(fits, views[0].adapt_initialisation(own.initialisation), brief);
  }

  /// Trains up to `total` steps, and says whether it is worth going on.
  bool advance(const Race& race, int total, std::size_t folds, std::size_t trial_count) {
    Hyperparameters& own = latest.hyperparameters;
    if (fits.empty()) set_off(race);
    while (fits.size() > folds) fits.pop_back();
    const bool once = own.features == FeatureSet::none;
    if (!once) own.trainer.steps = total;
    TrainerConfig more = own.trainer;
    more.steps -= std::exchange(steps, own.trainer.steps);
    // With 1 or 3 trials, unsplit stacks would leave one of two cores idle.
    more.is_nested = trial_count % 2 == 0 || trial_count > 4;
    train_policies(fits, more);
    if (!score(race)) return false;
    const bool first = best->losses.empty();
    const Estimate gain = first ? Estimate() : race.gap(*best, latest);
    if (!first) best->last_gain = latest.last_gain = gain.mean;
    if (race.tolerated_rise && total > patience) {
      const bool tolerable = -gain.mean < *race.tolerated_rise * compute_mean(latest.losses);
      if (tolerable) *best = latest;
      return tolerable;
    }
    // A very short run is noisy, so a tie goes to the longer one.
    const bool better =
        first || gain.mean > (total <= patience ? -2 : 1) * slight_gain(race, latest, total);
    if (better) *best = latest;
    if (!better && !best->longer) best->longer = std::make_shared<Candidate>(latest);
    if (once || total < patience)
      return !once && gain.mean > -2 * gain.standard_error - slight_gain(race, latest, total);
    // The next round seldom gains more than this one did.
    return gain.mean > slight_gain(race, latest, 3 * total);
  }

  bool score(const Race& race) {
    Hyperparameters& own = latest.hyperparameters;
    latest.by_fold.clear();
    for (std::size_t i = 0; i < fits.size(); ++i)
      latest.by_fold.push_back(
          views[i].restore_inputs(fits[i].policy, own.initialisation.architecture));
    Loss loss = own.trainer.loss;
    if (race.worst_loss) {
      if (own.features != FeatureSet::none)
        own.calibration = fit_calibration(latest.by_fold, race.data, *race.worst_loss, 1500);
      loss = [&](const Distribution& q, Batch& batch) {
        return -q.log_prob(batch.actions()).clamp_min(-*race.worst_loss).mean({1, 2});
      };
    }
    latest.losses = race.held_out(latest, loss);
    return std::isfinite(compute_mean(latest.losses));
  }
};

/// Drops those that would stay clearly behind the leader even if they gained as much again.
void drop_hopeless(const Race& race, std::vector<Entrant*>& running) {
  const Candidate& leader = *std::ranges::min(running, [&](Entrant* a, Entrant* b) {
                               return race.gap(*a->best, *b->best).mean < 0;
                             })->best;
  std::erase_if(running, [&](const Entrant* entrant) {
    const Estimate behind = race.gap(*entrant->best, leader);
    return behind.mean - 2 * behind.standard_error > std::max(entrant->best->last_gain, 0.0);
  });
}

}  // namespace

std::vector<Candidate> Race::run(std::vector<Candidate> candidates) const {
  std::deque<Entrant> all;
  std::vector<Entrant*> running;
  running.reserve(candidates.size());
  std::vector<Entrant*> waiting;
  for (Candidate& candidate : candidates)
    (candidate.by_fold.empty() ? running : waiting)
        .push_back(&all.emplace_back(&candidate, candidate));
  int done = 0;
  for (const Round& round : rounds) {
    // A last round that would add little is not worth its time, so the one before it ends at the
    // limit.
    const int total = round.steps > max_steps / 1.5 ? max_steps : round.steps;
    if (total <= std::exchange(done, total)) break;
    std::erase_if(waiting, [&](Entrant* entrant) {
      const bool due = entrant->latest.hyperparameters.trainer.steps < total;
      if (due) running.push_back(entrant);
      return due;
    });
    if (running.empty()) continue;
    if (total >= patience && !tolerated_rise) drop_hopeless(*this, running);
    if (running.size() > round.entrants) {
      std::ranges::stable_sort(
          running, [&](Entrant* a, Entrant* b) { return gap(a->latest, b->latest).mean < 0; });
      running.resize(round.entrants);
    }
    parallel_for(running.size(), [&](std::size_t i) {
      if (!running[i]->advance(*this, total, round.folds, running.size())) running[i] = nullptr;
    });
    std::erase(running, nullptr);
  }
  return candidates;
}

std::vector<double> Race::held_out(const Candidate& candidate, const Loss& loss) const {
  std::vector<double> losses;
  for (std::size_t i = 0; i < candidate.by_fold.size(); ++i) {
    Policy policy = candidate.by_fold[i];
    candidate.hyperparameters.calibration.apply_correction(policy, data.full_set);
    std::vector<TrainingSet> parts;
    for (const RowIndices& part : data.folds[i].parts) parts.push_back(data.make_subset(part));
    std::ranges::copy(evaluate_loss(policy, parts, loss, rows_per_part,
                                    candidate.hyperparameters.trainer.tensor_options),
                      std::back_inserter(losses));
  }
  return losses;
}

Estimate Race::gap(const Candidate& first, const Candidate& second) const {
  if (first.losses.empty() || second.losses.empty())
    return {first.losses.empty() ? infinity : -infinity};
  const auto cost = [](const Candidate& candidate) {
    return candidate.by_fold[0].architecture.head.has_gate ? gate_cost : 0;
  };
  Estimate difference = estimate_difference(first.losses, second.losses, data.get_part_weights());
  difference.mean += cost(first) - cost(second);
  return difference;
}

const Candidate& Race::best(std::span<const Candidate> candidates) const {
  return *std::ranges::min_element(
      candidates, [&](const Candidate& a, const Candidate& b) { return gap(a, b).mean < 0; });
}

bool Race::as_good(const Candidate& candidate, const Candidate& best) const {
  const Estimate behind = gap(candidate, best);
  // The best of many networks is also the luckiest, so it takes twice as much to beat having none,
  // unless a linear model already shows that the observations matter.
  const bool ignores_them = candidate.hyperparameters.features == FeatureSet::none &&
                            best.hyperparameters.features != FeatureSet::none;
  const double errors = !ignores_them ? 1 : data.is_ridge_predictive() ? 0 : 2;
  return !candidate.losses.empty() &&
         behind.mean <= std::max(4 * slight_gain(*this, best, 0), errors * behind.standard_error);
}

const Candidate& Race::preferred(std::span<const Candidate> candidates,
                                 int (*rank)(const Candidate&)) const {
  const Candidate& lowest = best(candidates);
  const Candidate* chosen = &lowest;
  for (const Candidate& other : candidates) {
    const bool ahead = rank(other) < rank(*chosen) ||
                       (rank(other) == rank(*chosen) && gap(other, *chosen).mean < 0);
    if (ahead && as_good(other, lowest)) chosen = &other;
  }
  return *chosen;
}

const Candidate& Race::simplest(std::span<const Candidate> candidates) const {
  return preferred(candidates, [](const Candidate& each) { return each.complexity; });
}

const Candidate& Race::longest(std::span<const Candidate> candidates) const {
  return preferred(candidates,
                   [](const Candidate& each) { return -each.hyperparameters.trainer.steps; });
}

Candidate Race::finished(Candidate candidate) const {
  Hyperparameters& own = candidate.hyperparameters;
  if (worst_loss && own.features != FeatureSet::none && !candidate.by_fold.empty()) {
    own.calibration = fit_calibration(candidate.by_fold, data, *worst_loss, 20000);
  }
  return candidate;
}

}  // namespace policyfit
