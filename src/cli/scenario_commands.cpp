#include <charconv>
#include <memory>

#include "cli/commands.hpp"
#include "core/errors.hpp"
#include "core/text.hpp"
#include "evaluation/result_json.hpp"
#include "exact/exact_json.hpp"
#include "objectives/definition.hpp"
#include "report/sentences.hpp"
#include "report/terminal/progress.hpp"
#include "report/terminal/terminal.hpp"
#include "scenario/built_ins.hpp"
#include "scenario/schema.hpp"

namespace policyfit::cli {
namespace {

constexpr const char* json_help = "Prints results.json instead of the table";

enum class OutputFormat { table, json };

struct ScenarioArguments {
  RunRequest request;
  OutputFormat format = OutputFormat::table;
};

std::shared_ptr<ScenarioArguments> add_scenario_arguments(CLI::App& command, const RunRequest& base,
                                                          const char* out_help) {
  auto arguments = std::make_shared<ScenarioArguments>(base);
  RunRequest& request = arguments->request;
  const auto add_override = [&request](const std::string& setting) {
    request.overrides.push_back(setting);
  };
  const auto set_output_directory = [&request](const std::string& directory) {
    if (directory.empty()) throw InputError("--out is empty; specify a directory");
    request.out = directory;
  };
  command.add_option("scenario", request.scenario, "A YAML file, or a name from `policyfit list`")
      ->required();
  command
      .add_option_function<std::string>("--set", add_override,
                                        "Changes a scenario or config key; VALUE is YAML")
      ->type_name("KEY=VALUE")
      ->trigger_on_parse();
  command.add_option_function<std::string>("--out", set_output_directory, out_help)
      ->type_name("DIR");
  const auto select_json = [&format = arguments->format] { format = OutputFormat::json; };
  command.add_flag_callback("--json", select_json, json_help);
  return arguments;
}

Shard parse_shard(const std::string& text) {
  Shard shard;
  const char* end = text.data() + text.size();
  const auto index = std::from_chars(text.data(), end, shard.index);
  if (index.ec == std::errc() && *index.ptr == '/') {
    const auto count = std::from_chars(index.ptr + 1, end, shard.count);
    if (count.ec == std::errc() && count.ptr == end) return shard;
  }
  throw InputError("--shard: expected I/N, such as 1/4, got '{}'", text);
}

void print_run_result(const RunResult& run, const Path& directory, OutputFormat format) {
  const bool json = format == OutputFormat::json;
  write_stdout(json ? dump_json(make_results_json(run), 1) + '\n'
                    : render_run_text(run, detect_colour_mode()));
  if (json) std::ranges::for_each(collect_warnings(run.results), print_diagnostic);
  print_diagnostic("Report: " + (directory / "report.html").string());
  if (std::ranges::all_of(run.results, [](const auto& result) { return result.groups.empty(); })) {
    throw std::runtime_error("training failed for every policy");
  }
}

void execute_run(RunRequest request, OutputFormat format) {
  const RunOutcome outcome = [&] {
    ProgressBar bar;
    request.on_progress = [&](double fraction) { bar.show_progress(fraction); };
    return run_scenario(request);
  }();
  if (outcome.reused_unit_count > 0) {
    print_diagnostic(fmt::format("Reused {} of {} units that were already finished.",
                                 outcome.reused_unit_count, outcome.unit_count));
  }
  if (outcome.result) return print_run_result(*outcome.result, outcome.folder, format);
  print_diagnostic(fmt::format(
      "Shard {}/{} is done. When all are, merge them with: policyfit report {}",
      request.shard.index, request.shard.count, quote_shell_argument(outcome.folder.string())));
}

void add_run_command(CLI::App& app, const RunRequest& base) {
  CLI::App& command = add_command(app, "run", "Trains a scenario's configs and compares them",
                                  "obstacle --set demonstrations.two_peaks.gap=30");
  const auto arguments = add_scenario_arguments(
      command, base,
      "The run directory (default: a new one in runs/); an unfinished run there resumes");
  RunRequest& request = arguments->request;
  const auto set_shard = [&request](const std::string& text) { request.shard = parse_shard(text); };
  command
      .add_option("--jobs", request.jobs,
                  "Threads (default: one per core); results do not depend on it")
      ->type_name("N")
      ->check(CLI::Range(1, 1 << 16).description(""));
  command
      .add_option_function<std::string>("--shard", set_shard,
                                        "Runs shard I of N, writing to the --out directory")
      ->type_name("I/N");
  command.add_option("--device", request.device, "Where to train")->type_name("cpu|cuda");
  command.callback([arguments] { execute_run(arguments->request, arguments->format); });
}

void add_exact_command(CLI::App& app, const RunRequest& base) {
  CLI::App& command =
      add_command(app, "exact", "Solves both projections of a known mixture, without training",
                  "explorer --out explorer");
  const auto arguments =
      add_scenario_arguments(command, base, "Also writes results.json and the explorer there");
  command.callback([arguments] {
    const ExactResult exact = solve_scenario(arguments->request);
    write_stdout(arguments->format == OutputFormat::json
                     ? dump_json(make_exact_json(exact), 1) + '\n'
                     : render_exact_text(exact, detect_colour_mode()));
    if (const auto& out = arguments->request.out)
      print_diagnostic("Explorer: " + (*out / "report.html").string());
  });
}

void add_report_command(CLI::App& app) {
  CLI::App& command = add_command(
      app, "report", "Merges a run's finished units and writes its outputs", "runs/sweep");
  const CLI::Option* directory = command.add_option("directory", "A run directory")->required();
  const CLI::Option* json = command.add_flag("--json", json_help);
  command.callback([=] {
    const Path path = directory->as<std::string>();
    print_run_result(report_run(path), path,
                     json->empty() ? OutputFormat::table : OutputFormat::json);
  });
}

std::string format_built_ins(const char* heading, const std::vector<BuiltInFile>& entries) {
  if (entries.empty())
    throw std::runtime_error("no built-in files found in " + get_resource_directory().string());
  std::string text =
      fmt::format("{} (in {})\n", heading, canonical(entries[0].file).parent_path().string());
  std::size_t width = 0;
  for (const BuiltInFile& entry : entries) width = std::max(width, entry.name.size());
  for (const BuiltInFile& entry : entries)
    text += fmt::format("  {:<{}}  {}\n", entry.name, width, entry.description);
  return text;
}

void add_list_command(CLI::App& app) {
  add_command(app, "list", "Lists the built-in scenarios and configs", "").callback([] {
    write_stdout(format_built_ins("Scenarios", list_built_in_scenarios()) + '\n' +
                 format_built_ins("Configs", list_built_in_configs()));
  });
}

void add_schema_command(CLI::App& app) {
  CLI::App& command =
      add_command(app, "schema", "Prints a JSON Schema that gives editors completion",
                  "scenario > scenario.schema.json");
  const CLI::Option* kind = command.add_option("kind", "The kind of file")
                                ->required()
                                ->check(CLI::IsMember({"scenario", "config"}));
  command.callback([kind] {
    const auto schema =
        kind->as<std::string>() == "scenario" ? make_scenario_schema : make_config_schema;
    write_stdout(dump_json(schema(list_definitions()), 2) + '\n');
  });
}

}  // namespace

void add_scenario_commands(CLI::App& app, const RunRequest& base) {
  add_run_command(app, base);
  add_exact_command(app, base);
  add_report_command(app);
  add_list_command(app);
  add_schema_command(app);
}

}  // namespace policyfit::cli
