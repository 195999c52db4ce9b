// policyfit._tensors: the bindings that pass torch tensors.
#include <fmt/format.h>
#include <torch/csrc/utils/pybind.h>

#include "experiment/run.hpp"
#include "model/actor.hpp"
#include "model/predict.hpp"
#include "objectives/divergence.hpp"
#include "objectives/objective.hpp"
#include "python/support.hpp"

namespace policyfit::python {
namespace {

using namespace py::literals;

void translate_exception(std::exception_ptr exception) {  // NOLINT(*-unnecessary-value-param)
  try {
    std::rethrow_exception(std::move(exception));
  } catch (const c10::Error& error) {
    py::set_error(PyExc_ValueError, decode_utf8(error.what_without_backtrace()));
  }
}

void set_target(RunRequest& request, const py::function& log_p) {
  request.extensions.target = [target = share_object(log_p)](const Tensor& x, const Tensor& a) {
    const py::gil_scoped_acquire gil;
    return (*target)(x, a).cast<Tensor>();
  };
}

std::vector<std::pair<std::string, Tensor>> copy_parameters(const Actor& actor) {
  std::vector<std::pair<std::string, Tensor>> copies;
  copies.reserve(actor.policy.parameters.size());
  for (const Parameter& parameter : actor.policy.parameters)
    copies.emplace_back(parameter.name, at::tensor(parameter.values).view(parameter.shape));
  return copies;
}

/// The standardised distribution at `observations` [N, O] (user units), using `parameters`.
Distribution predict_standardised(const Policy& policy, std::vector<Tensor> parameters,
                                  const Tensor& observations) {
  if (parameters.size() != policy.parameters.size()) {
    throw py::value_error(fmt::format("expected {} parameter tensors, got {}",
                                      policy.parameters.size(), parameters.size()));
  }
  for (Tensor& parameter : parameters) parameter = at::atleast_2d(parameter.t()).unsqueeze(0);
  const Network network = [backbone = make_backbone(policy), parameters](const Tensor& inputs) {
    return backbone->forward(parameters, inputs.to(parameters[0].dtype())).mT().to(torch::kDouble);
  };
  const Tensor inputs = encode_columns(observations, policy.observations).unsqueeze(0);
  const Tensor bounds = standardise_bounds(policy.architecture, policy.actions);
  return make_head(policy)
      ->make_distribution(network, inputs, make_sd_limits(policy).to(inputs.options()))
      .apply_squash(bounds.defined() ? bounds.to(inputs.options()) : bounds);
}

/// [N, A]: the samples for `noise` [N, A] or, without it, the deterministic actions.
Tensor compute_actions(const Actor& actor, const std::vector<Tensor>& parameters,
                       const Tensor& observations, const std::optional<Tensor>& noise) {
  const Distribution q = predict_standardised(actor.policy, parameters, observations);
  const Tensor x = noise ? q.draw(noise->t().unsqueeze(0).unsqueeze(0).to(torch::kDouble))
                         : q.get_deterministic_action();
  return decode_inputs(x[0][0].t(), actor.policy.actions);
}

Distribution compute_distribution(const Actor& actor, const std::vector<Tensor>& parameters,
                                  const Tensor& observations) {
  return predict_standardised(actor.policy, parameters, observations)
      .to_user_units(actor.policy.actions);
}

/// Returns a copy that Python may modify, because backward kernels read the original.
template <typename Result, typename... Args>
auto clone_result(Result (Distribution::*method)(Args...) const) {
  return [method](const Distribution& q, Args... args) { return (q.*method)(args...).clone(); };
}

void bind_distribution(py::module_& module) {
  py::class_<Distribution>(module, "Distribution",
                           "One distribution over A actions for each of P policies and B rows: a "
                           "mixture of K Gaussians, or a flow.")
      .def("log_prob", clone_result(&Distribution::log_prob), "x"_a,
           "[P, S, B]: the log density of S samples per row, x [P, S, A, B].")
      .def("expectation", &Distribution::expectation, "values"_a,
           "[P]: the batch mean of the component-weighted sum of values [P, K, B].")
      .def("draw", &Distribution::draw, "noise"_a,
           "[P, K, A, B]: a reparameterised draw from each component, given N(0, 1) noise.")
      .def("detach", &Distribution::detach, "A copy with detached parameters.")
      .def("means", clone_result(&Distribution::means), "[P, K, A, B]")
      .def("log_sds", clone_result(&Distribution::log_sds), "[P, K, A, B]")
      .def("log_weights", clone_result(&Distribution::log_weights), "[P, K, B]")
      .def("deterministic_action", clone_result(&Distribution::get_deterministic_action),
           "[P, 1, A, B]: the heaviest component's mean.")
      .def("unsquashed", &Distribution::unsquashed, "x"_a, "Inverts the squash of policy.bounds.")
      .def("velocity", &Distribution::velocity, "x"_a, "time"_a,
           "[P, 1, A, B]: a flow's velocity at x of that shape and time [P, 1, 1, B].")
      .def("components", &Distribution::component_count, "K")
      .def("actions", &Distribution::action_count, "A");
}

/// Python may retain a handle after the loss returns; `batch` is then null.
struct BatchHandle {
  Batch* batch;

  Batch& get_batch() const {
    if (batch == nullptr) throw py::value_error("batch is valid only in the call that received it");
    return *batch;
  }
};

template <typename Result, typename... Args>
auto wrap_method(Result (Batch::*method)(Args...)) {
  return [method](const BatchHandle& handle, Args... args) {
    return (handle.get_batch().*method)(args...);
  };
}

Tensor compute_log_p(const BatchHandle& handle, const Tensor& x,
                     const std::optional<Tensor>& observations) {
  return handle.get_batch().log_p(x, observations.value_or(Tensor())).clone();
}

Tensor compute_divergence(const Distribution& q, const BatchHandle& handle, const py::function& f) {
  return estimate_divergence(q, handle.get_batch(), [&](const Tensor& log_p, const Tensor& log_q) {
    return f(log_p.clone(), log_q.clone()).cast<Tensor>();
  });
}

Loss make_python_loss(const SharedObject& function, const ObjectiveOptions& options) {
  return [function, values = options.values](const Distribution& q, Batch& batch) {
    const py::gil_scoped_acquire gil;
    const auto handle = std::make_shared<BatchHandle>(&batch);
    const std::unique_ptr<BatchHandle, void (*)(BatchHandle*)> invalidation_guard(
        handle.get(), [](BatchHandle* expired) { expired->batch = nullptr; });
    const Tensor& parameters = q.parameters();
    return (*function)(q, handle, values, parameters.size(0), parameters.requires_grad())
        .cast<Tensor>();
  };
}

using Key = std::tuple<std::string, std::variant<double, std::string>, std::vector<std::string>>;

void add_objective(std::string name, std::string description, const std::vector<Key>& keys,
                   const py::function& function, bool has_local_optima, const std::string& reads,
                   const std::string& minimises) {
  const auto head = ObjectiveDefinition::HeadRequirement::anything;
  Objective objective{.definition = {std::move(name), std::move(description), {}, head},
                      .make_loss = std::bind_front(make_python_loss, share_object(function)),
                      .has_local_optima = has_local_optima,
                      .is_redefinable = true};
  for (const auto& [key, default_value, choices] : keys)
    objective.definition.keys.push_back({key, "", default_value, {-1e30, 1e30}, choices});
  if (reads == "actions") objective.input = Objective::LossInput::actions;
  if (reads == "target") objective.input = Objective::LossInput::target;
  const KlDirection kl = minimises == "forward-kl" ? KlDirection::forward : KlDirection::reverse;
  if (!minimises.empty()) objective.get_minimised_kl = [kl](const ObjectiveOptions&) { return kl; };
  register_objective(std::move(objective));
}

void bind_objectives(py::module_& module) {
  py::class_<Paths>(module, "Paths", "The states of B paths after each of K actions.")
      .def_readonly("states", &Paths::states)
      .def_readonly("observations", &Paths::observations)
      .def_readonly("within_data", &Paths::within_data)
      .def("select", &Paths::select, "chosen"_a, "The paths after the actions `chosen` [P, 1, B].");

  py::class_<BatchHandle, std::shared_ptr<BatchHandle>>(
      module, "Batch", "One step's B rows for each of P policies, in standardised units.")
      .def("observations", wrap_method(&Batch::observations),
           "[P, B, O], or [P, 1, 0] with no observations.")
      .def("actions", wrap_method(&Batch::actions), "[P, 1, A, B]: the demonstrated actions.")
      .def("target", wrap_method(&Batch::target), "p(action | observation) at these rows.")
      .def("log_p", compute_log_p, "x"_a, "observations"_a = py::none(),
           "[P, S, B]: log p of x [P, S, A, B] at these rows, or at other observations [P, B, O].")
      .def("policy", wrap_method(&Batch::policy), "observations"_a,
           "The policies' distributions at other observations [P, B, O].")
      .def("draw", wrap_method(&Batch::draw), "source"_a,
           "[P, K, A, B]: a new, independent, reparameterised draw from each component.")
      .def("noise", wrap_method(&Batch::noise), "count"_a,
           "[P, 1, count, B]: new draws of N(0, 1).")
      .def("choose", wrap_method(&Batch::choose), "source"_a,
           "[P, 1, B]: a component index, sampled by weight.")
      .def("states", wrap_method(&Batch::states), "In a world: the vehicle's states at these rows.")
      .def("step", wrap_method(&Batch::step), "states"_a, "actions"_a,
           "In a world: the paths after one time step.")
      .def("support_deficit", wrap_method(&Batch::support_deficit), "observations"_a, "quantile"_a,
           "[P, K, B]: how far the observations lie outside the data's support.");

  module.def("estimate_divergence", compute_divergence, "q"_a, "batch"_a, "integrand"_a,
             "[P]: ∫ f(p, q), where integrand(log_p, log_q) is f, and f(cp, cq) = c f(p, q).");
  module.def("add_objective", add_objective);
}

}  // namespace

PYBIND11_MODULE(_tensors, module) {
  py::register_local_exception_translator(translate_exception);
  bind_distribution(module);
  bind_objectives(module);
  module.def("set_target", set_target);
  module.def("copy_parameters", copy_parameters);
  module.def("compute_actions", compute_actions);
  module.def("compute_distribution", compute_distribution);
}

}  // namespace policyfit::python
