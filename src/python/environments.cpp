#include <mutex>

#include "core/errors.hpp"
#include "evaluation/closed_loop.hpp"
#include "experiment/run.hpp"
#include "experiment/threads.hpp"
#include "model/actor.hpp"
#include "python/support.hpp"
#include "scenario/built_ins.hpp"

namespace policyfit::python {
namespace {

/// The current episode of an `Adapter` of policyfit/_gymnasium.py, scored by its sum of rewards.
class GymnasiumBatch final : public EpisodeBatch {
 public:
  GymnasiumBatch(const py::object& adapter, std::uint64_t seed) : adapter_(adapter), seed_(seed) {
    const py::gil_scoped_acquire gil;
    observation_ = to_vector(adapter_.attr("reset")(seed));
  }

  void write_observation(std::size_t /*episode*/, std::span<double> observation) const override {
    for (std::size_t i = 0; i < observation.size(); ++i) observation[i] = observation_.at(i);
  }
  std::vector<StepResult> step(std::span<const std::size_t> /*episodes*/, const Matrix& actions,
                               RandomStream& /*random*/) override {
    const py::gil_scoped_acquire gil;
    const auto [observation, reward, is_done] =
        adapter_.attr("step")(to_array(actions.row(0))).cast<std::tuple<Array, double, bool>>();
    observation_ = to_vector(observation);
    return_ += reward;
    if (!std::isfinite(return_)) {
      throw InputError(
          "the return is not finite after the reward {} at step {} of the episode with seed {}",
          reward, step_, seed_);
    }
    ++step_;
    return {{reward, is_done}};
  }
  EpisodeScore get_score(std::size_t /*episode*/) const override {
    return {.episode_return = return_};
  }

 private:
  const py::object& adapter_;
  std::uint64_t seed_;
  std::vector<double> observation_;
  double return_ = 0;
  int step_ = 0;
};

class GymnasiumEnvironment final : public Environment {
 public:
  GymnasiumEnvironment(const py::object& adapter, const EnvironmentOptions& options,
                       std::unique_lock<std::mutex> lock = {})
      : Environment({.columns = {adapter.attr("observation_names").cast<std::vector<std::string>>(),
                                 adapter.attr("action_names").cast<std::vector<std::string>>()},
                     .episode_count = static_cast<std::size_t>(options.episodes),
                     .max_steps = options.max_steps,
                     .batch_size = 1,
                     .is_parallel = false}),
        lock_(std::move(lock)),
        adapter_(share_object(adapter)) {}

  std::unique_ptr<EpisodeBatch> reset(BatchSetup& setup) const override {
    setup.actions =
        RandomStream(setup.seed).make_child("actions");  // The seed determines the episode.
    return std::make_unique<GymnasiumBatch>(*adapter_, setup.seed);
  }

 private:
  std::unique_lock<std::mutex> lock_;
  SharedObject adapter_;
};

/// A run uses one environment at a time: two would contend for the GIL, and many are not
/// thread-safe.
void set_environment_factory(RunRequest& request, const py::function& make_adapter) {
  request.extensions.make_environment =
      [make = share_object(make_adapter),
       mutex = std::make_shared<std::mutex>()](const EnvironmentOptions& options) {
        std::unique_lock lock(*mutex);
        const py::gil_scoped_acquire gil;
        try {
          return std::make_unique<GymnasiumEnvironment>(
              (*make)(decode_utf8(options.get_name()), dump_json(options.values.at("arguments"))),
              options, std::move(lock));
        } catch (const py::error_already_set& error) {
          if (!error.matches(PyExc_ValueError)) throw;
          throw InputError("world.gymnasium: {}", std::string(py::str(error.value())));
        }
      };
}

py::tuple evaluate_actor(const Actor& actor, const py::object& adapter, bool sampled, int episodes,
                         int max_steps, std::uint64_t seed) {
  const GymnasiumEnvironment environment(adapter, {.episodes = episodes, .max_steps = max_steps});
  const DefaultDtypeGuard floats;
  const Agent agent =
      make_agent(environment, actor.policy, sampled ? ActionMode::sampled : ActionMode::mean);
  const Rollouts rollouts = run_episodes(environment, agent, RandomStream(0), {.first_seed = seed});
  const Estimate estimate = estimate_mean(rollouts.returns);
  const Interval interval = estimate.compute_interval().value_or(Interval{-infinity, infinity});
  return py::make_tuple(to_array(rollouts.returns), rollouts.lengths, estimate.mean,
                        py::make_tuple(interval.low, interval.high));
}

/// A scenario's built-in environment with a batch of one episode, for policyfit/_worlds.py.
class SingleEpisodeWorld {
 public:
  explicit SingleEpisodeWorld(const RunRequest& request) {
    const Study study = load_request_study(request);
    environment_ = study.points[0].scenario.make_environment([](const auto&) { return nullptr; });
    if (!environment_ || study.points.size() > 1)
      throw InputError("{} needs a built-in world, as road has, and no sweep", study.name);
  }

  const EnvironmentSpec& get_spec() const { return environment_->spec; }

  Array reset(std::uint64_t seed) {
    setup_.starts = RandomStream(seed).make_child("episode");
    batch_ = environment_->reset(setup_);
    remaining_steps_ = get_spec().max_steps;
    return get_observation();
  }
  /// Returns the observation, the reward and the outcome, which is empty until the episode ends.
  py::tuple step(const Array& action) {
    if (remaining_steps_ == 0) throw InputError("no episode is running; call reset first");
    Matrix actions;
    append_row(actions, to_vector(action));
    if (const std::size_t expected = get_spec().columns.actions.size(); actions.columns != expected)
      throw InputError("action has {} values, expected {}", actions.columns, expected);
    const auto [reward, is_done] = batch_->step({{0}}, actions, setup_.starts)[0];
    remaining_steps_ = is_done ? 0 : remaining_steps_ - 1;
    if (remaining_steps_ > 0) return py::make_tuple(get_observation(), reward, "");
    const Outcome outcome = batch_->get_score(0).outcome.value_or(Outcome::time_out);
    return py::make_tuple(get_observation(), reward,
                          outcome_names.at(static_cast<std::size_t>(outcome)));
  }

 private:
  Array get_observation() const {
    std::vector<double> observation(get_spec().columns.observations.size());
    batch_->write_observation(0, observation);
    return to_array(observation);
  }

  std::unique_ptr<Environment> environment_;
  BatchSetup setup_{.first_episode = max_recorded_paths};  // Records no path for plots.
  std::unique_ptr<EpisodeBatch> batch_;
  int remaining_steps_ = 0;
};

}  // namespace

void bind_environments(py::module_& module) {
  using Self = SingleEpisodeWorld;
  module.def("set_environment_factory", set_environment_factory);
  module.def("evaluate_actor", evaluate_actor);
  module.def("list_built_in_worlds", list_built_in_worlds);
  py::class_<Self>(module, "World")
      .def(py::init<const RunRequest&>())
      .def("observation_names",
           [](const Self& self) { return self.get_spec().columns.observations; })
      .def("action_names", [](const Self& self) { return self.get_spec().columns.actions; })
      .def("action_limit", [](const Self& self) { return self.get_spec().action_limit; })
      .def("reset", &Self::reset)
      .def("step", &Self::step);
}

}  // namespace policyfit::python
