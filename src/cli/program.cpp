#include "cli/program.hpp"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ranges>
#include <sstream>
#include <system_error>

#include <unistd.h>

#include "cli/commands.hpp"
#include "core/errors.hpp"
#include "core/text.hpp"
#include "experiment/version.hpp"
#include "report/terminal/terminal_text.hpp"

namespace policyfit::cli {
namespace {

constexpr int exit_invalid_input = 2;
constexpr int exit_failure = 1;

[[noreturn]] void throw_unknown_command(CLI::App& app, const std::string& command_name) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  const auto suggestion = find_nearest_word(command_name, names);
  throw InputError("unknown command '{}'; {}", command_name,
                   suggestion ? fmt::format("did you mean '{}'?", *suggestion)
                              : fmt::format("to run a scenario, use: policyfit run {}",
                                            quote_shell_argument(command_name)));
}

void dispatch_command(const std::vector<std::string>& arguments, const RunRequest& base) {
  CLI::App app("Fits policies to demonstrations by m- and e-projection, and shows which collides.",
               base.program);
  app.footer("Example: policyfit run obstacle");
  app.set_version_flag("--version", format_version());
  app.require_subcommand(1);
  add_scenario_commands(app, base);
  add_file_commands(app);
  if (arguments.empty()) return write_stdout(app.help());
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    std::ostringstream output;
    app.exit(request, output);
    write_stdout(output.str());
  } catch (const CLI::ParseError& error) {
    const auto subcommands = app.get_subcommands();
    if (subcommands.empty() && !arguments[0].starts_with('-'))
      throw_unknown_command(app, arguments[0]);
    throw InputError("{}; see policyfit {}--help", error.what(),
                     subcommands.empty() ? "" : subcommands[0]->get_name() + " ");
  }
}

}  // namespace

void write_stdout(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void print_diagnostic(std::string_view message) {
  for (const auto line : std::views::split(message, '\n')) {
    std::fputs(
        (escape_control_characters(std::string_view(line.begin(), line.end())) + '\n').c_str(),
        stderr);
  }
}

ColourMode detect_colour_mode() {
  const auto get_environment_variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  const bool supports_colour = isatty(STDOUT_FILENO) != 0 &&
                               get_environment_variable("NO_COLOR").empty() &&
                               get_environment_variable("TERM") != "dumb";
  return supports_colour ? ColourMode::ansi : ColourMode::plain;
}

int run_program(const std::vector<std::string>& arguments, const RunRequest& base) {
  // On a closed pipe or a file size limit, writes then fail with an error that can be reported and
  // cleaned up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    dispatch_command(arguments, base);
    return 0;
  } catch (const InputError& error) {
    print_diagnostic(std::string("policyfit: ") + error.what());
    return exit_invalid_input;
  } catch (const std::bad_alloc&) {
    print_diagnostic("policyfit: out of memory");
  } catch (const std::exception& error) {
    print_diagnostic(std::string("policyfit: ") + error.what());
  }
  return exit_failure;
}

}  // namespace policyfit::cli
