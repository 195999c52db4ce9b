#include "training/density.hpp"

#include <stdexcept>

#include "model/gaussian_mixture.hpp"
#include "training/model_selection.hpp"

namespace policyfit {
namespace {

constexpr std::int64_t rows_per_component = 4;
/// Without observations there is no network to overfit, so one length of training does.
constexpr int unconditional_steps = 600;
constexpr double unconditional_rate = 0.01;
/// Correlated components with more outputs than this cost more time than they are worth.
constexpr std::int64_t most_outputs = 500;

using Candidates = std::vector<Candidate>;

/// The search for a density, in stages that each vary a few of its hyperparameters.
class Search {
 public:
  Search(const CrossValidation& data, const DensityOptions& options, RandomStream random,
         torch::Device device)
      // One wild held-out row costs a narrow density thousands of nats, and would decide by itself.
      : race{data,
             random,
             data.folds.size(),
             options.max_steps,
             true,
             20 + 2 * data.full_set.actions.size(1)},
        options_(options) {
    const Architecture architecture{
        .hidden = options.hidden.value_or(Architecture().hidden),
        .covariance = options.covariance.value_or(Covariance::diagonal)};
    base = {{.architecture = architecture, .capped = true},
            {.loss = compute_nll_loss,
             .steps = std::min(options.max_steps, unconditional_steps),
             .batch_size = 256,
             .learning_rate = unconditional_rate,
             .tensor_options = device},
            FeatureSet::none};
    counts = supported(options.components.value_or(std::vector{1, 2, 3, 4, 6, 8}));
  }

  /// The counts that the rows can support, ascending, and always the first.
  std::vector<int> supported(std::vector<int> wanted) const {
    std::ranges::sort(wanted);
    const std::int64_t most = race.data.full_set.actions.size(0) / rows_per_component;
    wanted.erase(std::upper_bound(wanted.begin() + 1, wanted.end(), most), wanted.end());
    return wanted;
  }

  /// `like` with so many components. Fewer are simpler, then independent actions, then no features.
  static Candidate with(Hyperparameters like, int components, Covariance covariance) {
    Architecture& architecture = like.initialisation.architecture;
    architecture.head = components > 1 ? heads::mixture : heads::gaussian;
    architecture.components = components;
    architecture.covariance = covariance;
    like.calibration = {};
    like.trainer.learning_rate = like.features == FeatureSet::none
                                     ? unconditional_rate
                                     : usual_learning_rate(like.initialisation);
    const int complexity = 4 * components + (covariance == Covariance::full ? 2 : 0) +
                           (like.features == FeatureSet::none ? 0 : 1);
    return {std::move(like), complexity};
  }

  /// `like` with each of these counts, and with each covariance that is allowed.
  Candidates with_each(const Hyperparameters& like, std::span<const int> some) const {
    Candidates candidates;
    for (const int count : some) {
      candidates.push_back(with(like, count, options_.covariance.value_or(Covariance::diagonal)));
      const MixtureLayout full{count, race.data.full_set.actions.size(1), true};
      if (!options_.covariance && full.action_count > 1 && full.row_count() <= most_outputs)
        candidates.push_back(with(like, count, Covariance::full));
    }
    return candidates;
  }

  /// Races the candidates, keeps them all, and gives the best of them.
  Candidate run(Candidates candidates, int most_steps = std::numeric_limits<int>::max()) {
    Race limited = race;
    limited.max_steps = std::min(race.max_steps, most_steps);
    candidates = limited.run(std::move(candidates));
    std::ranges::copy(candidates, std::back_inserter(tried_));
    return race.best(candidates);
  }

  /// Tries the counts without observations, two at a time, until two more change nothing.
  void try_unconditional() {
    const auto first_tried = std::ssize(tried_);
    for (std::span<const int> rest = counts; !rest.empty();) {
      const auto some = rest.first(std::min<std::size_t>(2, rest.size()));
      run(with_each(base, some));
      if (components_of(race.simplest(std::span(tried_).subspan(first_tried))) < some[0]) return;
      rest = rest.subspan(some.size());
    }
  }

  /// Settles how to train the network at a middling count, and then tries the other counts.
  void try_conditional(const Progress& progress) {
    const int middle = counts[counts.size() / 2];
    Hyperparameters seeing = base;
    seeing.features = FeatureSet::all;
    seeing.initialisation.sharpness = options_.sharpness.value_or(1);
    const Candidates covariances = with_each(seeing, {&middle, 1});
    const Covariance covariance =
        covariance_of(covariances.size() > 1 ? run(covariances, 220) : covariances[0]);

    std::vector<FeatureSet> features = race.data.list_reduced_feature_sets();
    features.push_back(FeatureSet::all);
    Candidates variants;
    for (Hyperparameters& variant : variants_of(base, features, options_.sharpness, {}))
      variants.push_back(with(std::move(variant), middle, covariance));
    const Candidate seen = run(std::move(variants), 670);
    progress.advance(0.4);

    const Candidate unseen = run({with(base, middle, covariance)});
    const Estimate worth = race.gap(unseen, seen);
    if (worth.mean < 0.1 + 2 * worth.standard_error) try_unconditional();
    Candidates others = with_each(seen.hyperparameters, counts);
    std::erase_if(others, [&](const Candidate& other) {
      return covariance_of(other) != covariance && components_of(other) > middle;
    });
    const auto again = std::ranges::find_if(others, [&](const Candidate& other) {
      return covariance_of(other) == covariance && components_of(other) == middle;
    });
    if (seen.longer) {  // It has already stopped gaining.
      others.erase(again);
    } else if (seen.hyperparameters.features == FeatureSet::all) {
      *again = seen;
    }
    if (!others.empty()) run(std::move(others));
    progress.advance(0.6);
  }

  /// Tries more components where the choice has about as many as were tried, and else wider layers.
  void give_room(const Candidate& chosen) {
    Hyperparameters roomier = chosen.hyperparameters;
    Architecture& architecture = roomier.initialisation.architecture;
    const bool unconditional = roomier.features == FeatureSet::none;
    if (!options_.components && (unconditional || architecture.components >= 6)) {
      Candidates more;
      for (const int count : supported({12, 20, 32})) {
        if (get_layout(with(roomier, count, architecture.covariance)
                           .hyperparameters.initialisation.architecture,
                       race.data.full_set.standardisation.actions.size())
                .row_count() > most_outputs)
          break;
        more.push_back(with(roomier, count, architecture.covariance));
      }
      if (!more.empty()) run(std::move(more), 6000);
    } else if (!options_.hidden && !unconditional) {
      architecture.hidden = {128, 128};
      roomier.trainer.learning_rate = 0;
      run({with(roomier, architecture.components, architecture.covariance)}, 6000);
    }
  }

  Candidate choice() const { return race.finished(race.simplest(tried_)); }

  const Race race;
  Hyperparameters base;  ///< It has no features.
  std::vector<int> counts;

 private:
  static int components_of(const Candidate& candidate) {
    return candidate.hyperparameters.initialisation.architecture.components;
  }
  static Covariance covariance_of(const Candidate& candidate) {
    return candidate.hyperparameters.initialisation.architecture.covariance;
  }

  const DensityOptions& options_;
  Candidates tried_;
};

/// [bins][parts]: the fraction of each held-out part's rows in each bin.
using Histogram = std::vector<std::vector<double>>;

/// The goodness-of-fit statistic `FittedDensity::misfit`. Under the true density, the probability
/// integral transform of an action is uniform. This sums the deficits of its histogram's bins,
/// beyond the sampling error between independent parts.
double compute_misfit(std::span<const Policy> fold_policies, const CrossValidation& data) {
  constexpr std::int64_t max_rows_per_part = 500;
  // Model and data are both smoothed by this many action sds; a finer misfit changes no result.
  constexpr double resolution = 0.02;
  double row_count = 0;
  std::size_t part_count = 0;
  for (const Fold& fold : std::span(data.folds).first(fold_policies.size())) {
    for (const RowIndices& part : fold.parts)
      row_count += static_cast<double>(std::min(std::ssize(part), max_rows_per_part));
    part_count += fold.parts.size();
  }
  const double effective_size =
      std::max(row_count / data.correlation_time, static_cast<double>(part_count));
  const double bins = std::clamp(std::floor(effective_size / 40), 5.0, 60.0);
  std::vector histograms(data.full_set.actions.size(1), Histogram(static_cast<std::size_t>(bins),
                                                                  std::vector<double>(part_count)));

  RandomStream random(0);
  for (std::size_t fold = 0, part_index = 0; fold < fold_policies.size(); ++fold) {
    const PolicyStack density(fold_policies[fold]);
    for (const RowIndices& part : data.folds[fold].parts) {
      const Tensor rows =
          data.make_subset(part).sample_rows(std::min(2 * std::ssize(part), max_rows_per_part));
      const Distribution p = density(data.full_set.observations.index_select(0, rows).unsqueeze(0));
      const Tensor actions = data.full_set.actions.index_select(0, rows);
      const auto values = actions.accessor<float, 2>();
      for (std::int64_t a = 0; a < p.action_count(); ++a) {
        // The sd floor smooths a repeated value, so add equal noise to the demonstrations.
        const double noise_sd = std::hypot(data.full_set.standardisation.sd_floor[a], resolution);
        for (std::int64_t row = 0; Mixture& marginal : p.compute_marginals(a)) {
          for (Component& component : marginal) component.sd = std::hypot(component.sd, resolution);
          const double value = values[row++][a] + noise_sd * random.draw_normal();
          const double cdf = compute_band_probabilities(marginal, {value, value}).below;
          histograms[a][static_cast<std::size_t>(std::fmin(cdf * bins, bins - 1))][part_index] +=
              1.0 / static_cast<double>(rows.numel());
        }
      }
      ++part_index;
    }
  }

  double max_deficit = 0;
  for (const Histogram& histogram : histograms) {
    double deficit = 0;
    for (const std::vector<double>& bin : histogram) {
      const auto estimate = estimate_mean(bin, data.get_part_weights());
      const double error = std::max(estimate.standard_error, std::sqrt(1 / bins / effective_size));
      deficit += std::max(0.0, 1 / bins - estimate.mean - 2 * error);
    }
    max_deficit = std::max(max_deficit, deficit);
  }
  return max_deficit;
}

/// Calibrates the candidate's fold policies and computes their misfit.
FittedDensity validate_density(Candidate chosen, const CrossValidation& data) {
  for (Policy& policy : chosen.by_fold)
    chosen.hyperparameters.calibration.apply_correction(policy, data.full_set);
  const OptionalMetric misfit =
      chosen.by_fold.empty() ? OptionalMetric() : compute_misfit(chosen.by_fold, data);
  return {{}, std::move(chosen.hyperparameters), std::move(chosen.by_fold), misfit};
}

}  // namespace

FittedDensity fit_density(const CrossValidation& data, const DensityOptions& options,
                          RandomStream random, torch::Device device, const Progress& progress) {
  Search search(data, options, random, device);
  const Covariance covariance = search.base.initialisation.architecture.covariance;
  FittedDensity density =
      validate_density(Search::with(search.base, search.counts[0], covariance), data);
  if (!data.folds.empty()) {
    if (data.full_set.find_varying_observations().any().item<bool>()) {
      search.try_conditional(progress.make_subtask(0.8));
    } else {
      search.try_unconditional();
    }
    const Candidate chosen = search.choice();
    density = validate_density(chosen, data);
    if (density.misfit > max_misfit) {
      search.give_room(chosen);
      density = validate_density(search.choice(), data);
    }
  }

  // A fit can miss a mode, so restart from the random streams of the folds, which found the modes.
  const std::size_t restart_count = density.hyperparameters.features == FeatureSet::none ? 6 : 2;
  std::vector<TrainingJob> jobs;
  jobs.reserve(restart_count);
  for (std::size_t i = 0; i < restart_count; ++i)
    jobs.push_back({&data, random.make_child("fold", i)});
  std::vector<TrainingState> fits =
      fit_policies(jobs, density.hyperparameters, progress.make_subtask(0.2));
  TrainingState& best = *std::ranges::min_element(fits, {}, &TrainingState::objective);
  if (best.has_diverged())
    throw std::runtime_error("fitting a density to the demonstrations diverged");
  density.policy = std::move(best.policy);
  return density;
}

}  // namespace policyfit
