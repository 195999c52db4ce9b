#include "data/columns.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include <fmt/ranges.h>
#include <fnmatch.h>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace policyfit {
namespace {

using Indices = std::vector<std::size_t>;

Indices filter_columns(const Table& table, const auto& predicate) {
  Indices found;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    if (predicate(table.columns[index])) found.push_back(index);
  }
  return found;
}

Indices filter_by_name_or_alias(const Table& table, const auto& predicate) {
  return filter_columns(table, [&](const Column& column) {
    return predicate(column.name) || std::ranges::any_of(column.aliases, predicate);
  });
}

/// Formats the column names for a message, with one entry per array.
std::string format_column_names(const Table& table) {
  constexpr std::size_t max_listed = 40;
  std::vector<std::string> names;
  const auto get_base = [&](std::size_t index) { return table.columns[index].get_array_name(); };
  std::size_t first = 0;
  while (first < table.columns.size() && names.size() < max_listed) {
    std::size_t last = first;
    while (last + 1 < table.columns.size() && get_base(last + 1) == get_base(first)) ++last;
    names.push_back(escape_text(table.columns[first].name) +
                    (last > first ? ".." + escape_text(table.columns[last].name) : ""));
    first = last + 1;
  }
  if (first < table.columns.size()) {
    names.push_back(fmt::format("and {} more", table.columns.size() - first));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

class ColumnMatcher {
 public:
  ColumnMatcher(const Table& table, std::string_view key) : table_(table), key_(key) {}

  Indices match_selector(std::string_view selector) const {
    for (const auto matcher :
         {&ColumnMatcher::match_name, &ColumnMatcher::match_array, &ColumnMatcher::match_group,
          &ColumnMatcher::match_alias, &ColumnMatcher::match_number, &ColumnMatcher::match_range,
          &ColumnMatcher::match_pattern}) {
      Indices found = (this->*matcher)(selector);
      if (matcher == &ColumnMatcher::match_group || matcher == &ColumnMatcher::match_pattern) {
        std::erase_if(found, [&](std::size_t index) { return table_.columns[index].is_pixel; });
      }
      if (!found.empty()) return found;
    }
    throw make_no_match_error(selector);
  }

 private:
  Indices match_name(std::string_view selector) const {
    Indices found =
        filter_columns(table_, [&](const Column& column) { return column.name == selector; });
    if (!found.empty()) return {found[0]};
    const std::string target = normalise_name(selector);
    found = filter_columns(table_, [&](const Column& column) {
      const std::string normalised = normalise_name(column.name);
      return normalised == target || normalised.starts_with(target + " (column ");
    });
    if (found.size() > 1) {
      throw InputError("{}: columns {} and {} of {} are both named '{}'; select one by its number",
                       key_, found[0] + 1, found[1] + 1, table_.file, escape_text(selector));
    }
    return found;
  }

  /// The columns whose name is `selector` followed by two characters that satisfy `predicate`.
  Indices match_prefix(std::string_view selector, bool (*predicate)(char, char)) const {
    const std::string prefix = normalise_name(selector);
    if (prefix.empty() || parse_numeric_cell(prefix, '.')) return {};
    return filter_by_name_or_alias(table_, [&](const std::string& name) {
      return name.size() >= prefix.size() + 2 && to_lower_case(name).starts_with(prefix) &&
             predicate(name[prefix.size()], name[prefix.size() + 1]);
    });
  }

  Indices match_array(std::string_view selector) const {
    return match_prefix(selector, [](char separator, char next) {
      return separator == '[' && next >= '0' && next <= '9';
    });
  }

  Indices match_group(std::string_view selector) const {
    return match_prefix(selector, [](char separator, char /*next*/) {
      return separator == '/' || separator == '.';
    });
  }

  /// A robot joint has the same alias in the action and in the state; `key_` disambiguates.
  Indices match_alias(std::string_view selector) const {
    const std::string target = normalise_name(selector);
    Indices found = filter_by_name_or_alias(
        table_, [&](const std::string& name) { return normalise_name(name) == target; });
    if (found.size() < 2) return found;
    const std::string example = table_.columns[found[0]].name;
    std::erase_if(found, [&](std::size_t index) {
      return table_.columns[index].name.starts_with("action") != (key_ == "action");
    });
    if (found.size() == 1) return found;
    throw InputError(
        "{}: several columns of {} have the alias '{}'; give the full name, such as '{}'", key_,
        table_.file, escape_text(selector), escape_text(example));
  }

  Indices match_number(std::string_view selector) const {
    const std::string_view digits = trim_whitespace(selector);
    if (digits.empty() || digits.find_first_not_of("0123456789") != digits.npos) return {};
    std::size_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (number == 0 || number > table_.columns.size()) {
      throw InputError("{}: {} has no column {}; its columns are numbered 1 to {}", key_,
                       table_.file, escape_text(digits), table_.columns.size());
    }
    return {number - 1};
  }

  Indices match_range(std::string_view selector) const {
    const auto match_endpoint = [&](std::string_view text) {
      Indices named = match_name(text);
      if (named.empty()) named = match_alias(text);
      return named.empty() ? match_number(text) : named;
    };
    for (const std::string_view separator : {"..", ":", "-"}) {
      const std::size_t offset = selector.find(separator);
      // Between names, a hyphen is more likely part of a misspelt name.
      if (offset == selector.npos ||
          (separator == "-" && selector.find_first_not_of("0123456789- ") != selector.npos)) {
        continue;
      }
      const Indices first = match_endpoint(selector.substr(0, offset));
      const Indices last = match_endpoint(selector.substr(offset + separator.size()));
      if (first.empty() || last.empty()) continue;
      if (first[0] > last[0]) {
        throw InputError("{}: the range '{}' is descending in {}; swap its endpoints", key_,
                         escape_text(selector), table_.file);
      }
      Indices range(last[0] - first[0] + 1);
      std::iota(range.begin(), range.end(), first[0]);
      return range;
    }
    return {};
  }

  Indices match_pattern(std::string_view selector) const {
    if (selector.find_first_of("*?") == selector.npos) return {};
    std::string pattern;
    for (const char c : normalise_name(selector)) {
      if (c == '[' || c == '\\') pattern += '\\';  // Brackets in `obs[*]` are literal.
      pattern += c;
    }
    return filter_by_name_or_alias(table_, [&](const std::string& name) {
      return fnmatch(pattern.c_str(), normalise_name(name).c_str(), 0) == 0;
    });
  }

  InputError make_no_match_error(std::string_view selector) const {
    for (const auto& [name, reason] : table_.excluded_arrays) {
      if (normalise_name(name) != normalise_name(selector.substr(0, selector.find('[')))) continue;
      const bool is_too_wide =
          reason.find(fmt::format("{} values", max_array_width)) != reason.npos;
      return InputError(
          "{}: '{}' of {} cannot be used ({}){}", key_, escape_text(name), table_.file, reason,
          is_too_wide ? "; if each row is a whole episode, set `rows: episodes`" : "");
    }
    if (!table_.has_names) {
      return InputError("{}: {} has no header, so no column '{}'; select by number, from 1 to {}",
                        key_, table_.file, escape_text(selector), table_.columns.size());
    }
    std::vector<std::string> names;
    names.reserve(table_.columns.size());
    for (const Column& column : table_.columns)
      names.push_back(escape_text(column.get_array_name()));
    const auto nearest = find_nearest_word(escape_text(selector), names);
    return InputError("{}: {} has no column '{}'{} Its columns are: {}.{}{}", key_, table_.file,
                      escape_text(selector), nearest ? "; did you mean '" + *nearest + "'?" : ".",
                      format_column_names(table_), table_.notes.empty() ? "" : " ",
                      fmt::join(table_.notes, " "));
  }

  const Table& table_;
  std::string_view key_;
};

}  // namespace

std::vector<std::size_t> select_columns(const Table& table, std::string_view selector,
                                        std::string_view key) {
  return ColumnMatcher(table, key).match_selector(selector);
}

void ColumnSet::resolve_selectors(Table& table, std::span<const std::size_t> actions,
                                  std::span<const std::size_t> metadata) {
  indices_.clear();
  std::vector<bool> is_added(table.columns.size());
  for (const std::string& selector : selectors_) {
    std::vector<std::size_t> found = select_columns(table, selector, key_);
    const bool is_multiple = found.size() > 1;
    const auto exclude_indices = [&](std::span<const std::size_t> excluded) {
      std::erase_if(found, [&](std::size_t i) { return std::ranges::count(excluded, i) > 0; });
    };
    exclude_indices(actions);
    if (found.empty()) {
      throw InputError("{}: '{}' is the action, which a policy cannot observe; remove it", key_,
                       escape_text(selector));
    }
    if (is_multiple) exclude_indices(metadata);
    if (found.empty()) {
      throw InputError(
          "{}: '{}' matches only action, episode, weight or reward columns; remove it, or name the "
          "column to observe",
          key_, escape_text(selector));
    }
    for (const std::size_t index : found) {
      if (!is_added[index]) indices_.push_back(index);
      is_added[index] = true;
      table.columns[index].stores_numbers = true;
    }
  }
  if (!first_file_.empty()) match_first_file(table);
}

void ColumnSet::match_first_file(const Table& table) {
  if (indices_.size() != names_.size()) {
    throw InputError("{} selects {} columns in {} but {} in {}; expected the same columns", key_,
                     names_.size(), first_file_, indices_.size(), table.file);
  }
  const auto get_name = [&](std::size_t index) { return table.columns[index].name; };
  if (!table.has_names || !first_file_has_names_ ||
      std::ranges::equal(indices_, names_, {}, get_name)) {
    return;
  }
  std::unordered_map<std::string, std::size_t> index_by_name;
  for (const std::size_t index : indices_) index_by_name[to_lower_case(get_name(index))] = index;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const auto match = index_by_name.extract(to_lower_case(names_[i]));
    if (!match) {
      throw InputError("{} selects '{}' in {} but not in {}; select by names that the files share",
                       key_, escape_text(names_[i]), first_file_, table.file);
    }
    indices_[i] = match.mapped();
  }
}

void ColumnSet::validate_table(const Table& table) {
  for (const std::size_t index : indices_) require_numeric_column(table, table.columns[index]);
  if (!first_file_.empty()) return;
  first_file_ = table.file;
  first_file_has_names_ = table.has_names;
  for (const std::size_t index : indices_) names_.push_back(table.columns[index].name);
}

void ColumnSet::append_values(const Table& table, const std::vector<bool>& keep_mask,
                              Matrix& matrix) const {
  std::size_t offset = matrix.values.size();
  matrix.columns = indices_.size();
  matrix.rows += static_cast<std::size_t>(std::count(keep_mask.begin(), keep_mask.end(), true));
  if (matrix.rows * matrix.columns > max_values) {
    throw InputError("{}: over {} values after adding {}; use fewer files or columns", key_,
                     max_values, table.file);
  }
  matrix.values.resize(matrix.rows * matrix.columns);
  for (std::size_t row = 0; row < table.row_count; ++row) {
    if (!keep_mask[row]) continue;
    for (const std::size_t index : indices_) {
      const double number = table.columns[index].numbers[row];
      matrix.values[offset++] = std::isfinite(number) ? number : missing_value;
    }
  }
}

}  // namespace policyfit
