#pragma once

#include "training/hyperparameters.hpp"

namespace policyfit {

/// One way to train, and how it did on held-out rows.
struct Candidate {
  Hyperparameters hyperparameters;
  int complexity = 0;             ///< Of two that do equally well, the lower wins.
  std::vector<Policy> by_fold{};  ///< Not yet calibrated. Empty if training diverged.
  std::vector<double> losses{};   ///< On each part of those folds.
  std::shared_ptr<const Candidate>
      longer{};                 ///< The same after a further round that did not improve it.
  double last_gain = infinity;  ///< By how much its latest round lowered the held-out loss.
};

/// Model selection by cross-validation.
struct Race {
  const CrossValidation& data;
  RandomStream random;
  std::size_t folds;  ///< How many of the data's to use.
  int max_steps;
  bool
      in_nats;  ///< Whether the loss is a log-likelihood or a KL, so that small gains have a scale.
  /// Set for a likelihood. Policies are then calibrated before they are scored, and no row counts
  /// as more than this many nats.
  std::optional<double> worst_loss{};
  /// If set, training goes on until a round raises the held-out loss by more than this share.
  std::optional<double> tolerated_rise{};

  /// Successive halving (Jamieson and Talwalkar, 2016). All candidates train for a few steps, and
  /// the better ones go on for three times as many, until they stop improving. Each round anneals
  /// its rate, so that it ends like a finished run. Gives every candidate as it was after its best
  /// round. One without features trains once, for its own number of steps. One that sees all
  /// observations and comes from an earlier race joins in where it left off.
  std::vector<Candidate> run(std::vector<Candidate> candidates) const;

  /// The losses of a candidate's calibrated policies on each part of their folds.
  std::vector<double> held_out(const Candidate& candidate, const Loss& loss) const;
  /// By how much `first` has the higher held-out loss.
  Estimate gap(const Candidate& first, const Candidate& second) const;
  const Candidate& best(std::span<const Candidate> candidates) const;
  /// The one-standard-error rule: the simplest candidate that does as well as the best.
  const Candidate& simplest(std::span<const Candidate> candidates) const;
  /// The same with the one that trained for longest.
  const Candidate& longest(std::span<const Candidate> candidates) const;
  /// The candidate with a calibration that rests on more rows than the rounds could afford.
  Candidate finished(Candidate candidate) const;

 private:
  /// Whether `candidate` is within one standard error of `best`.
  bool as_good(const Candidate& candidate, const Candidate& best) const;
  /// The lowest in rank of those that do as well as the best.
  const Candidate& preferred(std::span<const Candidate> candidates,
                             int (*rank)(const Candidate&)) const;
};

}  // namespace policyfit
