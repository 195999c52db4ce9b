#include "data/readers/arrays.hpp"

#include <exception>
#include <ranges>
#include <tuple>

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/readers/array_groups.hpp"
#include "data/readers/row_layout.hpp"

namespace policyfit {
namespace {

/// Converts an element's index within a row from column-major to row-major order.
std::size_t to_row_major_index(const Array& array, std::size_t column_major_index) {
  std::size_t result = 0;
  for (const std::size_t size : array.row_shape()) {
    result = result * size + column_major_index % size;
    column_major_index /= size;
  }
  return result;
}

void append_element_names(const std::string& name, std::span<const std::size_t> shape,
                          std::vector<std::string>& names) {
  if (shape.empty()) return names.push_back(name);
  for (std::size_t index = 0; index < shape[0] && names.size() <= max_columns; ++index) {
    const std::string element_name = name.empty() ? "" : fmt::format("{}[{}]", name, index);
    append_element_names(element_name, shape.subspan(1), names);
  }
}

/// Candidates for the array that defines the step count: one per distinct length, best first.
std::vector<const Array*> find_reference_arrays(const ArrayGroup& group) {
  constexpr std::size_t max_candidates = 16;
  std::map<std::size_t, const Array*, std::greater<>> by_length;
  const auto is_action = [](const Array* array) {
    return is_one_of(array->name, {"acts", "actions", "action"});
  };
  for (const Array& array : group.arrays) {
    if (!by_length.contains(array.row_count()) || is_action(&array))
      by_length[array.row_count()] = &array;
  }
  std::vector<const Array*> ranked;
  for (const auto& entry : by_length | std::views::take(max_candidates))
    ranked.push_back(entry.second);
  std::ranges::stable_sort(ranked, std::greater(), [&](const Array* candidate) {
    const auto match_count = std::ranges::count_if(group.arrays, [&](const Array& array) {
      return group.matches_row_count(array, candidate->row_count());
    });
    return std::tuple(is_action(candidate), candidate->row_count() > 1, match_count);
  });
  return ranked;
}

/// The rows of `array` that are not steps: `padding`, and each episode's final observation.
RowIndexList find_dropped_rows(const Array& array, std::size_t row_count, RowIndexList episode_ends,
                               const RowIndexList& padding) {
  if (array.row_count() == row_count) return padding;
  episode_ends.push_back(row_count);
  RowIndexList dropped_rows;
  auto next_padding = padding.begin();
  // Each final observation shifts all later rows by one.
  for (std::size_t episode = 0; episode < episode_ends.size(); ++episode) {
    for (; next_padding != padding.end() && *next_padding < episode_ends[episode]; ++next_padding)
      dropped_rows.push_back(*next_padding + episode);
    dropped_rows.push_back(episode_ends[episode] + episode);
  }
  return dropped_rows;
}

/// Why `prototype`, from groups[0], does not match the `reference` array; empty if it does.
std::string describe_mismatch(const Array& prototype, const Array& reference,
                              const std::vector<ArrayGroup>& groups) {
  for (const ArrayGroup& group : groups) {
    const auto format_location = [&] {
      const std::string episode = group.name.substr(0, group.name.size() - 1);
      return episode.empty() ? "" : fmt::format(" in '{}'", escape_text(episode));
    };
    const Array* array = group.find_array(prototype.name);
    if (array == nullptr) return "missing" + format_location();
    if (!std::ranges::equal(array->row_shape(), prototype.row_shape())) {
      return fmt::format("row shape {}{}, but {} in the first episode", array->row_shape(),
                         format_location(), prototype.row_shape());
    }
    const std::size_t row_count = group.find_array(reference.name)->row_count();
    if (group.matches_row_count(*array, row_count)) continue;
    return fmt::format("length differs from '{}'{}: {} rows, expected {}",
                       escape_text(reference.name), format_location(), array->row_count(),
                       row_count);
  }
  return {};
}

/// Names the columns from the arrays that match `reference` in every group, and returns them.
std::vector<const Array*> name_array_columns(const std::vector<ArrayGroup>& groups,
                                             const Array& reference, Table& table) {
  for (const ArrayGroup& group : groups) {
    if (group.find_array(reference.name) != nullptr) continue;
    throw InputError("{}: '{}' is missing; give all episodes the same arrays", table.file,
                     escape_text(group.name + reference.name));
  }
  std::vector<const Array*> prototypes;
  std::vector<std::string> names;
  std::map<std::string, std::vector<std::string>> excluded_names;
  for (const Array& array : groups[0].arrays) {
    if (const std::string reason = describe_mismatch(array, reference, groups); !reason.empty()) {
      excluded_names[reason].push_back(array.name);
    } else {
      prototypes.push_back(&array);
      append_element_names(array.name, array.row_shape(), names);
    }
  }
  table.name_columns(names);
  for (const auto& [reason, arrays] : excluded_names) table.exclude_arrays(arrays, reason);
  return prototypes;
}

/// Appends the `row_count` steps of `group`, except padding. `prototypes` define the columns.
void append_group(const ArrayGroup& group, std::size_t row_count,
                  const std::vector<const Array*>& prototypes, Table& table) {
  const std::size_t first_row = table.row_count;
  table.add_rows(row_count);
  const RowIndexList splits = group.get_splits(row_count);
  const RowIndexList padding = find_padding_rows(group, row_count);
  table.row_count -= padding.size();
  table.skip_rows(0, "padding after an episode", padding.size());

  std::vector<bool> episode_ends =
      group.name.empty() ? find_episode_ends(group, row_count) : std::vector<bool>(row_count);
  for (const std::size_t split : splits) {
    if (split > 0) episode_ends[split - 1] = true;
  }
  RowIndexList starts = {first_row};
  for (std::size_t row = 0, padding_count = 0; row + 1 < row_count; ++row) {
    if (padding_count < padding.size() && padding[padding_count] == row) ++padding_count;
    const std::size_t start = first_row + row + 1 - padding_count;
    if (episode_ends[row] && start > starts.back() && start < table.row_count)
      starts.push_back(start);
  }
  if (!group.name.empty() || starts.size() > 1)
    std::ranges::copy(starts, std::back_inserter(table.episode_starts));

  std::span<Column> remaining = table.columns;
  for (const Array* prototype : prototypes) {
    const std::span<Column> columns = remaining.first(prototype->column_count());
    remaining = remaining.subspan(columns.size());
    if (std::ranges::none_of(columns, &Column::is_selected)) continue;
    const Array& array = *group.find_array(prototype->name);
    append_to_columns(array, find_dropped_rows(array, row_count, splits, padding), columns);
  }
}

/// Infers whether axis 0 indexes steps or episodes, and concatenates the episodes in the latter
/// case. Inside a per-episode group it always indexes steps.
RowLayout resolve_row_layout(std::vector<ArrayGroup>& groups, std::optional<RowKind> row_kind,
                             Table& table) {
  if (groups.size() != 1 || !groups[0].name.empty()) return {};
  std::vector<RowShape> shapes;
  for (const Array& array : groups[0].arrays)
    shapes.push_back({array.name, {array.shape.begin() + 1, array.shape.end()}});
  RowLayout row_layout = infer_row_layout(shapes, row_kind);
  if (row_layout.kind == RowKind::episodes)
    concatenate_episodes(groups[0], row_layout.step_count, table);
  return row_layout;
}

}  // namespace

std::size_t Array::column_count() const {
  constexpr std::size_t saturated_width = max_array_width + 1;
  std::size_t width = 1;
  for (const std::size_t size : row_shape())
    width = std::min(width * std::min(size, saturated_width), saturated_width);
  return width;
}

void append_to_columns(const Array& array, const RowIndexList& dropped_rows,
                       std::span<Column> columns) {
  std::size_t row = 0, column_major_index = 0, column_index = 0;
  auto next_dropped = dropped_rows.begin();
  array.for_each_value([&]<typename Value>(Value value) {
    const bool is_dropped = next_dropped != dropped_rows.end() && *next_dropped == row;
    if (Column& column = columns[column_index]; !is_dropped && column.is_selected()) {
      if (const auto text = array.text_cells.find(row); text != array.text_cells.end()) {
        NumberReader number_reader;
        column.add_text(text->second, number_reader);
      } else {
        std::is_integral_v<Value> ? column.add_integer(value)
                                  : column.add_number(static_cast<double>(value));
      }
    }
    if (!array.column_major && ++column_index < columns.size()) return;
    if (!array.column_major) column_index = 0;
    if (is_dropped) ++next_dropped;
    if (++row < array.row_count() || !array.column_major) return;
    row = 0;
    next_dropped = dropped_rows.begin();
    column_index = to_row_major_index(array, ++column_major_index);
  });
}

void ArrayCollection::exclude_array(const std::string& name, const std::string& reason) {
  excluded_names[reason].push_back(name.substr(get_episode_prefix(name).size()));
}

Table tabulate(const Path& path, ArrayCollection arrays, std::optional<RowKind> row_kind,
               const ChooseColumns& choose) {
  Table empty_table(path);
  for (const auto& [reason, names] : arrays.excluded_names)
    empty_table.exclude_arrays(names, reason);
  std::erase_if(arrays.numeric, [](const Array& array) {
    return array.shape.empty() || array.column_count() == 0;
  });
  std::vector<ArrayGroup> groups = group_by_episode(std::move(arrays.numeric), empty_table);
  const ChooseColumns checked_choose =
      resolve_row_layout(groups, row_kind, empty_table).add_ambiguity_check(choose);

  std::vector<std::string> too_wide_names;
  for (ArrayGroup& group : groups) {
    std::erase_if(group.arrays, [&](const Array& array) {
      if (array.column_count() > max_array_width) too_wide_names.push_back(array.name);
      return array.column_count() > max_array_width;
    });
    if (!group.concatenated_row_count) split_at_indices(group, empty_table);
  }
  empty_table.exclude_arrays(too_wide_names, fmt::format("over {} values a row", max_array_width));
  std::erase_if(groups, [](const ArrayGroup& group) { return group.arrays.empty(); });
  if (groups.empty()) {
    throw InputError("{} has no numeric array with one row per step; save one. {}",
                     empty_table.file, fmt::join(empty_table.notes, " "));
  }

  std::exception_ptr first_error;
  for (const Array* reference : find_reference_arrays(groups[0])) {
    Table table = empty_table;
    std::vector<const Array*> prototypes;
    try {
      prototypes = name_array_columns(groups, *reference, table);
      checked_choose(table);
    } catch (const InputError&) {
      if (!first_error) first_error = std::current_exception();
      continue;
    }
    for (const ArrayGroup& group : groups)
      append_group(group, group.find_array(reference->name)->row_count(), prototypes, table);
    return table;
  }
  std::rethrow_exception(first_error);
}

}  // namespace policyfit
