#include "cli/commands.hpp"
#include "core/errors.hpp"
#include "data/inspect.hpp"
#include "data/scenario_template.hpp"
#include "policy_files/onnx_export.hpp"
#include "policy_files/prediction_csv.hpp"
#include "policy_files/saved_policy.hpp"
#include "report/sentences.hpp"
#include "report/terminal/inspect_text.hpp"
#include "scenario/file_format_options.hpp"

namespace policyfit::cli {
namespace {

constexpr const char* data_help = "Data files or globs, or the directory of a data set";
constexpr const char* policy_help = "A .safetensors file from a run directory";
constexpr const char* read_options_group = "Data format";

/// Adds an option to `command` for each key of `ReadOptions`.
void add_read_options(CLI::App& command) {
  const Json properties = make_read_options_type().schema["properties"];
  for (const auto& [key, schema] : properties.items()) {
    const std::string help = schema["description"];
    command.add_option("--" + key, help)->type_name("VALUE")->group(read_options_group);
  }
}

/// The read options that were specified on the parsed `command`.
ExplicitReadOptions parse_read_options(const CLI::App& command) {
  const yaml::Type<ReadOptions> type = make_read_options_type();
  ExplicitReadOptions specified;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group() != read_options_group || option->empty()) continue;
    const auto origin = std::make_shared<yaml::Origin>(
        yaml::Origin{.name = option->get_name(), .command_line = true});
    const yaml::Node value{.kind = yaml::Node::Kind::scalar,
                           .text = option->as<std::string>(),
                           .name = option->get_single_name(),
                           .origin = origin};
    type.read({.kind = yaml::Node::Kind::map, .children = {value}, .origin = origin},
              specified.options);
  }
  const Json serialised = type.write(specified.options);
  for (const auto& [key, value] : serialised.items())
    specified.lines.push_back(key + ": " + dump_json(value));
  return specified;
}

/// Adds an argument that may be repeated. A named option takes one value per occurrence, so that a
/// positional file can follow it.
CLI::Option* add_repeatable_option(CLI::App& command, const std::string& name,
                                   const std::string& help) {
  CLI::Option* option = command.add_option(name, help)->take_all();
  return option->get_positional() ? option->expected(1, -1)->allow_extra_args() : option;
}

void add_inspect_command(CLI::App& app) {
  CLI::App& command = add_command(app, "inspect", "Summarises a data file's columns", "log.csv");
  const CLI::Option* data = add_repeatable_option(command, "data", data_help)->required();
  const CLI::Option* json = command.add_flag("--json", "Prints every column's statistics as JSON");
  add_read_options(command);
  command.callback([=, &command] {
    const DataSummary summary = inspect_data(data->results(), parse_read_options(command).options);
    write_stdout(json->count() > 0 ? dump_json(make_summary_json(summary), 1) + '\n'
                                   : render_data_summary(summary, detect_colour_mode()));
  });
}

void add_init_command(CLI::App& app) {
  CLI::App& command = add_command(app, "init", "Prints a scenario for a data file",
                                  "log.csv --action steering > mine.yaml");
  const CLI::Option* data = add_repeatable_option(command, "data", data_help)->required();
  CLI::Option* action = add_repeatable_option(
      command, "--action", "The columns to imitate, by name, number, range or pattern");
  action->type_name("COL[,COL]")->required();
  CLI::Option* observations =
      add_repeatable_option(command, "--observations", "The columns that the policy observes");
  observations->type_name("COL[,COL]");
  add_read_options(command);
  command.callback([=, &command] {
    const auto [scenario, loaded] =
        make_scenario_template({.files = data->results(),
                                .action = action->results(),
                                .observations = observations->results(),
                                .read_options = parse_read_options(command)});
    for (const SkippedRows& rows : loaded.skipped) print_diagnostic(describe_skipped_rows(rows));
    std::ranges::for_each(loaded.notes, print_diagnostic);
    write_stdout(scenario);
  });
}

void add_predict_command(CLI::App& app) {
  CLI::App& command =
      add_command(app, "predict", "Applies a saved policy to a data file and prints CSV",
                  "out/e-projection/seed-0.safetensors log.csv");
  const CLI::Option* policy = command.add_option("policy", policy_help)->required();
  CLI::Option* data =
      command.add_option("data", "A file with the policy's observations, matched by name");
  data->required();
  CLI::Option* seed =
      command.add_option("--seed", "Also samples an action for each row, from this seed");
  seed->type_name("N")->check(CLI::NonNegativeNumber.description(""));
  CLI::Option* episode = command.add_option(
      "--episode", "The column that identifies episodes, for a policy with history");
  episode->type_name("COLUMN");
  add_read_options(command);
  command.callback([=, &command] {
    const PredictionDiagnostics diagnostics = write_predictions(
        load_policy(policy->as<std::string>()), data->as<std::string>(),
        seed->empty() ? std::nullopt : std::optional(seed->as<std::uint64_t>()), write_stdout,
        parse_read_options(command).options,
        episode->empty() ? std::nullopt : std::optional(episode->as<std::string>()));
    for (const SkippedRows& skipped : diagnostics.skipped)
      print_diagnostic(describe_skipped_rows(skipped));
    std::ranges::for_each(diagnostics.notes, print_diagnostic);
  });
}

void add_export_command(CLI::App& app) {
  CLI::App& command = add_command(app, "export", "Writes a saved policy as an ONNX model",
                                  "out/e-projection/seed-0.safetensors --onnx policy.onnx");
  const CLI::Option* policy = command.add_option("policy", policy_help)->required();
  const CLI::Option* onnx =
      command.add_option("--onnx", "The file to write")->type_name("FILE")->required();
  const CLI::Option* float64 = command.add_flag(
      "--float64", "Uses float64 inputs and outputs, which fewer runtimes support");
  command.callback([=] {
    const Path policy_path = policy->as<std::string>();
    const Path onnx_path = onnx->as<std::string>();
    if (exists(onnx_path) && exists(policy_path) && equivalent(policy_path, onnx_path)) {
      throw InputError("--onnx '{}' is the policy itself; name a file such as policy.onnx",
                       onnx_path.string());
    }
    export_onnx(load_policy(policy_path), onnx_path,
                float64->count() > 0 ? Precision::float64 : Precision::float32);
  });
}

}  // namespace

void add_file_commands(CLI::App& app) {
  add_inspect_command(app);
  add_init_command(app);
  add_predict_command(app);
  add_export_command(app);
}

}  // namespace policyfit::cli
