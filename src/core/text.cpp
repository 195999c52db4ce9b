#include "core/text.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace policyfit {
namespace {

bool is_alphanumeric(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

/// Levenshtein distance.
std::size_t compute_edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t i = 1; i <= to.size(); ++i) {
      const std::size_t replace = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(costs[i], std::min({replace, costs[i] + 1, costs[i - 1] + 1}));
    }
  }
  return costs.back();
}

}  // namespace

std::string_view trim_whitespace(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  const std::size_t first = text.find_first_not_of(space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::string to_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string normalise_name(std::string_view name) {
  name = trim_whitespace(name);
  return to_lower_case(name.size() > 1 && name[0] == '%' ? name.substr(1) : name);
}

std::optional<std::size_t> find_name(std::string_view name, std::span<const std::string> names) {
  auto found = std::ranges::find(names, name);
  if (found == names.end()) found = std::ranges::find(names, normalise_name(name), normalise_name);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

std::optional<std::string> find_nearest_word(std::string_view word,
                                             std::span<const std::string> candidates) {
  std::optional<std::string> nearest;
  std::size_t bound = std::max<std::size_t>(2, word.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance =
        compute_edit_distance(to_lower_case(word), to_lower_case(candidate));
    if (distance < bound) {
      bound = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string make_file_name(std::string_view text) {
  std::string name;
  for (const char c : to_lower_case(text.substr(0, 60))) {
    if (is_alphanumeric(c)) {
      name += c;
    } else if (!name.empty() && name.back() != '-') {
      name += '-';
    }
  }
  if (name.ends_with('-')) name.pop_back();
  return name.empty() ? "unnamed" : name;
}

std::string_view truncate_utf8(std::string_view text, std::size_t byte_count) {
  const std::size_t limit = std::min(text.size(), byte_count + 3);
  while (byte_count < limit && (text[byte_count] & 0xC0) == 0x80) ++byte_count;
  return text.substr(0, byte_count);
}

std::string escape_text(std::string_view text, std::size_t max_bytes) {
  const std::string_view prefix = truncate_utf8(text, max_bytes);
  const auto get_byte = [&](std::size_t i) { return static_cast<unsigned char>(prefix[i]); };
  std::string escaped;
  for (std::size_t i = 0; i < prefix.size(); ++i) {
    // UTF-8 encodes the control characters U+0080 to U+009F as C2 80 to C2 9F.
    if (get_byte(i) == 0xC2 && i + 1 < prefix.size() && (get_byte(i + 1) & 0xE0) == 0x80) {
      escaped += fmt::format("\\x{:02x}", get_byte(++i));
    } else if (get_byte(i) < 0x20 || get_byte(i) == 0x7F) {
      escaped += fmt::format("\\x{:02x}", get_byte(i));
    } else {
      escaped += prefix[i];
    }
  }
  return prefix.size() < text.size() ? escaped + "..." : escaped;
}

std::string quote_shell_argument(std::string_view text) {
  const auto is_shell_safe = [](char c) {
    return is_alphanumeric(c) || std::string_view("-_./=:,+").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_shell_safe)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

}  // namespace policyfit
