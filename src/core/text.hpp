#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace policyfit {

std::string_view trim_whitespace(std::string_view text);

/// Converts only ASCII letters.
std::string to_lower_case(std::string_view text);

/// Lower-cases and trims a column name, and removes the % that ROS prefixes to its first column.
std::string normalise_name(std::string_view name);

/// The index of `name` in `names`: an exact match if there is one, else by `normalise_name`.
std::optional<std::size_t> find_name(std::string_view name, std::span<const std::string> names);

/// The candidate with the smallest edit distance to `word`, if it is small enough for a typo.
std::optional<std::string> find_nearest_word(std::string_view word,
                                             std::span<const std::string> candidates);

/// A short, portable file name of lower-case ASCII letters and digits, with dashes for the rest.
std::string make_file_name(std::string_view text);

/// The first `byte_count` bytes of `text`, extended to the next UTF-8 character boundary.
std::string_view truncate_utf8(std::string_view text, std::size_t byte_count);

/// Prepares input text for a message: escapes control characters and truncates to `max_bytes`.
std::string escape_text(std::string_view text, std::size_t max_bytes = 60);

/// Quotes `text`, if necessary, as one argument of a POSIX shell command.
std::string quote_shell_argument(std::string_view text);

}  // namespace policyfit
