#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/tables/table.hpp"
#include "report/terminal/colour_mode.hpp"

// Text layout for a terminal. All widths are in terminal columns.

namespace policyfit {

constexpr std::size_t max_line_width = 100;

/// Also escapes invalid UTF-8. ESC, for example, becomes \x1b.
std::string escape_control_characters(std::string_view text);

/// `text` must already be escaped. A Korean character, for example, has width 2.
std::size_t get_display_width(std::string_view text);

/// Escapes `text` and truncates it with … to `max_width`.
std::string truncate_to_width(std::string_view text, std::size_t max_width);

std::string trim_trailing_spaces(const std::string& line);

/// Escapes `text` and wraps it between words at `max_line_width`, with a hanging indent.
std::string wrap_text(std::string_view text);

/// A Unicode block element for `height` in [0, 1]; a space only for 0.
std::string_view get_bar_glyph(double height);

/// Applies ANSI styles, or returns the text unchanged for `ColourMode::plain`.
class TerminalStyles {
 public:
  /// Each of the `configs` gets a colour.
  TerminalStyles(ColourMode colour, std::vector<std::string> configs)
      : colour_(colour), configs_(std::move(configs)) {}

  std::string apply_bold(std::string_view text) const;
  std::string apply_faint(std::string_view text) const;
  std::string apply_config_colour(const std::string& config, std::string_view text) const;

 private:
  ColourMode colour_;
  std::vector<std::string> configs_;
};

/// Columns that do not fit in `max_line_width` continue in a block below.
std::string render_text_table(TextTable table, const TerminalStyles& styles);

}  // namespace policyfit
