#pragma once

#include <CLI/CLI.hpp>

#include "experiment/run.hpp"
#include "report/terminal/colour_mode.hpp"

namespace policyfit::cli {

/// Writes and flushes `text`. Throws std::system_error if the write fails.
void write_stdout(std::string_view text);

/// Writes `message` and a newline to stderr, with control characters escaped.
void print_diagnostic(std::string_view message);

/// `ansi` if stdout is a terminal, NO_COLOR is unset or empty, and TERM is not "dumb".
ColourMode detect_colour_mode();

/// run, exact, report, list and schema.
void add_scenario_commands(CLI::App& app, const RunRequest& base);

/// inspect, init, predict and export.
void add_file_commands(CLI::App& app);

/// Adds a subcommand whose help ends with `example` as its arguments.
inline CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& description,
                             const std::string& example) {
  return *app.add_subcommand(name, description)
              ->footer("Example: policyfit " + name + " " + example);
}

}  // namespace policyfit::cli
