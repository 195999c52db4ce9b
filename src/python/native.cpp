// policyfit._native: the bindings that do not need `import torch`.
#include <atomic>
#include <future>
#include <system_error>

#include <ATen/Context.h>

#include "cli/program.hpp"
#include "core/errors.hpp"
#include "core/interruption.hpp"
#include "core/text.hpp"
#include "evaluation/result_json.hpp"
#include "exact/exact_json.hpp"
#include "experiment/run.hpp"
#include "experiment/threads.hpp"
#include "experiment/version.hpp"
#include "model/actor.hpp"
#include "model/controller.hpp"
#include "policy_files/onnx_export.hpp"
#include "policy_files/saved_policy.hpp"
#include "python/support.hpp"
#include "report/page/html.hpp"
#include "report/sentences.hpp"
#include "report/tables/csv.hpp"
#include "report/terminal/terminal.hpp"

namespace policyfit::python {
namespace {

void translate_exception(std::exception_ptr exception) {  // NOLINT(*-unnecessary-value-param)
  try {
    std::rethrow_exception(std::move(exception));
  } catch (const InputError& error) {
    py::set_error(PyExc_ValueError, decode_utf8(error.what()));
  } catch (const std::system_error& error) {
    py::set_error(PyExc_OSError, py::make_tuple(error.code().value(), decode_utf8(error.what())));
  } catch (const c10::Error& error) {
    py::set_error(PyExc_RuntimeError, decode_utf8(error.what_without_backtrace()));
  }
}

std::shared_ptr<Actor> make_actor(Policy policy) {
  const DefaultDtypeGuard dtype_guard;
  return std::make_shared<Actor>(std::move(policy));
}

Array select_actions(const Actor& actor, const Array& observations,
                     std::optional<std::uint64_t> seed) {
  const Matrix rows = to_matrix(observations, actor.policy.observations.size());
  const DefaultDtypeGuard dtype_guard;
  // Reacquiring the GIL can take longer than evaluating a few rows.
  std::optional<py::gil_scoped_release> released_gil;
  if (rows.rows > 64) released_gil.emplace();
  const Matrix actions = actor.select_actions_in_chunks(rows, seed);
  released_gil.reset();
  return to_array(actions);
}

Array compute_log_prob(const Actor& actor, const Array& observations, const Array& actions) {
  const Matrix x = to_matrix(observations, actor.policy.observations.size());
  const Matrix y = to_matrix(actions, actor.policy.actions.size());
  if (x.rows != y.rows) throw InputError("observations has {} rows, actions {}", x.rows, y.rows);
  const DefaultDtypeGuard dtype_guard;
  std::optional<py::gil_scoped_release> released_gil(std::in_place);
  const std::vector<double> log_densities = actor.log_prob(x, y);
  released_gil.reset();
  return to_array(log_densities);
}

struct EpisodeController {
  Controller controller;
  std::optional<RandomStream> noise;
  std::size_t observation_count;

  EpisodeController(const std::shared_ptr<Actor>& actor, std::optional<std::uint64_t> seed)
      : controller(actor, 1), observation_count(actor->policy.get_step_observations().size()) {
    if (seed) noise = RandomStream(*seed).make_child("actions");
  }

  Array step(const Array& observation) {
    const Matrix x = to_matrix(observation, observation_count);
    if (x.rows != 1) throw InputError("a controller takes one observation, got {} rows", x.rows);
    const DefaultDtypeGuard dtype_guard;
    return to_array(controller.select_actions(x, {{0}}, noise ? &*noise : nullptr).row(0));
  }
};

py::dict get_metadata(const Actor& actor) {
  py::dict metadata;
  for (const auto& [key, value] : make_policy_metadata(actor.policy))
    metadata[decode_utf8(key)] = decode_utf8(value);
  return metadata;
}

void bind_policies(py::module_& module) {
  py::class_<Actor, std::shared_ptr<Actor>>(module, "Actor")
      .def(py::init([](const py::bytes& b) { return make_actor(parse_policy(b, "the policy")); }))
      .def("select_actions", select_actions)
      .def("log_prob", compute_log_prob)
      .def("get_metadata", get_metadata)
      .def("to_bytes", [](const Actor& actor) { return py::bytes(serialise_policy(actor.policy)); })
      .def("save", [](const Actor& actor, const Path& path) { save_policy(actor.policy, path); })
      .def("export_onnx", [](const Actor& actor, const Path& path, bool float64) {
        export_onnx(actor.policy, path, float64 ? Precision::float64 : Precision::float32);
      });
  py::class_<EpisodeController>(module, "EpisodeController")
      .def(py::init<const std::shared_ptr<Actor>&, std::optional<std::uint64_t>>())
      .def_readonly("observation_count", &EpisodeController::observation_count)
      .def("step", &EpisodeController::step);
  module.def("load_actor", [](const Path& path) { return make_actor(load_policy(path)); });
  module.def("find_name", [](std::string_view name, const std::vector<std::string>& names) {
    return find_name(name, names);
  });
}

/// Runs `task` on a new thread, which preserves the caller's PyTorch modes and denormal setting.
/// The caller releases the GIL, except every 50 ms to check for Ctrl-C and call `on_poll`.
auto run_interruptibly(const auto& task, const std::function<void()>& on_poll = {}) {
  Interruption interruption;
  auto result = std::async(std::launch::async, [&] {
    const Interruption::Scope scope(&interruption);
    return task();
  });
  const auto poll_result = [&] {
    const py::gil_scoped_release released_gil;
    return result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  try {
    while (!poll_result()) {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      if (on_poll) on_poll();
    }
  } catch (...) {
    interruption.request_stop(std::current_exception());
    const py::gil_scoped_release released_gil;
    result.wait();
    throw;
  }
  return result.get();
}

/// Returns `handler(request)`, and meanwhile passes the completed fraction to `on_progress`.
auto execute_request(RunRequest request, const py::function& on_progress, const auto& handler) {
  std::atomic<double> progress = 0;
  request.on_progress = [&](double fraction) { progress = fraction; };
  const auto call_handler = [&] {
    at::Context::setFlushDenormal(false);  // As in the program; a thread inherits this setting.
    return handler(request);
  };
  return run_interruptibly(call_handler, [&] { on_progress(progress.load()); });
}

void add_table(RunRequest& request, std::string name, std::vector<std::string> column_names,
               const py::list& columns) {
  MemoryTable table{std::move(name), std::move(column_names)};
  for (const py::handle column : columns) {
    if (py::len(column) != py::len(columns[0])) throw py::value_error("columns differ in length");
    if (py::isinstance<py::list>(column)) {
      table.columns.emplace_back(column.cast<std::vector<std::string>>());
    } else {
      table.columns.emplace_back(to_vector(column.cast<Array>()));
    }
  }
  if (table.columns.empty() || table.columns.size() != table.column_names.size())
    throw py::value_error(table.name + " has no columns");
  request.extensions.tables.push_back(std::move(table));
}

void set_expert(RunRequest& request, const py::function& function) {
  request.extensions.expert = [expert = share_object(function)](const Matrix& observations,
                                                                std::size_t action_count) {
    const py::gil_scoped_acquire gil;
    Matrix labels(observations.rows, action_count);
    for (std::size_t row = 0; row < labels.rows; ++row) {
      throw_if_interrupted();
      const Array action = (*expert)(to_array(observations.row(row)), action_count);
      std::ranges::copy(to_matrix(action, action_count).row(0), labels.row(row).begin());
    }
    return labels;
  };
}

py::bytes read_run_file(const RunOutcome& outcome, const std::string& name) {
  if (outcome.files.empty()) return read_file(outcome.folder / name);
  for (const FileContents& files : outcome.files) {
    if (const auto found = files.find(name); found != files.end()) return found->second;
  }
  throw py::key_error(name);
}

py::tuple fit_actor(const RunRequest& request, const py::function& on_progress) {
  FitOutcome outcome = execute_request(request, on_progress, fit_scenario);
  py::list warnings;
  for (const SkippedRows& rows : outcome.skipped)
    warnings.append(decode_utf8(describe_skipped_rows(rows)));
  for (const std::string& note : outcome.notes) warnings.append(decode_utf8(note));
  return py::make_tuple(make_actor(std::move(outcome.policy)), warnings);
}

/// Adapts `render`, a function from RunResult to text, to an interruptible method of RunOutcome.
auto wrap_renderer(auto render) {
  return [render](const RunOutcome& outcome) {
    return decode_utf8(run_interruptibly([&] { return render(*outcome.result); }));
  };
}

void bind_runs(py::module_& module) {
  py::class_<RunRequest>(module, "Request")
      .def(py::init([] { return RunRequest{.program = "python -m policyfit"}; }))
      .def_readwrite("scenario", &RunRequest::scenario)
      .def_readwrite("is_text", &RunRequest::is_text)
      .def_readwrite("overrides", &RunRequest::overrides)
      .def_readwrite("out", &RunRequest::out)
      .def_readwrite("in_memory", &RunRequest::in_memory)
      .def_readwrite("jobs", &RunRequest::jobs)
      .def_readwrite("device", &RunRequest::device)
      .def("add_table", add_table)
      .def("set_expert", set_expert);

  py::class_<RunOutcome>(module, "RunOutcome")
      .def("to_json",
           wrap_renderer([](const RunResult& r) { return dump_json(make_results_json(r)); }))
      .def("render_html", wrap_renderer(render_report_html))
      .def("render_text", wrap_renderer([](const RunResult& run) {
             return render_run_text(run, ColourMode::plain);
           }))
      .def("format_results_csv", wrap_renderer(format_results_csv))
      .def("format_curves_csv", wrap_renderer(format_curves_csv))
      .def("format_densities_csv", wrap_renderer(format_densities_csv))
      .def("read_file", read_run_file)
      .def("save", save_run, py::call_guard<py::gil_scoped_release>());

  py::class_<ExactResult>(module, "ExactResult")
      .def("to_json", [](const ExactResult& exact) { return dump_json(make_exact_json(exact)); })
      .def(
          "render_text",
          [](const ExactResult& e) { return decode_utf8(render_exact_text(e, ColourMode::plain)); })
      .def("render_html", [](const ExactResult& exact) {
        return decode_utf8(run_interruptibly([&] { return render_exact_page(exact); }));
      });

  module.def("run_scenario", [](const RunRequest& request, const py::function& on_progress) {
    return execute_request(request, on_progress, run_scenario);
  });
  module.def("solve_scenario", [](const RunRequest& request) {
    return run_interruptibly([&] { return solve_scenario(request); });
  });
  module.def("report_run", [](const Path& path) {
    return run_interruptibly(
        [&] { return RunOutcome{.folder = path, .result = report_run(path)}; });
  });
  module.def("fit_actor", fit_actor);
  module.def("run_program", cli::run_program, py::call_guard<py::gil_scoped_release>());
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  py::register_local_exception_translator(translate_exception);
  module.def("format_version", format_version);
  bind_policies(module);
  bind_runs(module);
  bind_environments(module);
}

}  // namespace policyfit::python
