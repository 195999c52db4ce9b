#include "data/readers/array_groups.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>

#include "core/errors.hpp"
#include "core/text.hpp"
#include "data/readers/row_layout.hpp"

namespace policyfit {
namespace {

/// Requires `array.column_count()` == 1.
std::vector<double> read_scalar_array(const Array& array) {
  Column column{.stores_numbers = true};
  append_to_columns(array, {}, {&column, 1});
  return std::move(column.numbers);
}

/// For each row, whether it contains a nonzero value.
std::vector<bool> find_nonzero_rows(const Array& array) {
  std::vector<bool> nonzero(array.row_count());
  const std::size_t width = array.column_count();
  std::size_t index = 0;
  array.for_each_value([&](auto value) {
    if (value != 0) nonzero[array.column_major ? index % array.row_count() : index / width] = true;
    ++index;
  });
  return nonzero;
}

/// For each row, whether any flag array in `names` is 1; empty if there is no such array.
std::vector<bool> read_flags(const ArrayGroup& group, std::size_t row_count,
                             std::initializer_list<std::string_view> names) {
  std::vector<bool> is_set;
  for (const Array& flags : group.arrays) {
    if (flags.row_count() != row_count || flags.column_count() != 1 ||
        !is_one_of(to_lower_case(flags.name), names))
      continue;
    is_set.resize(row_count);
    for (std::size_t row = 0; const double value : read_scalar_array(flags)) {
      if (value == 1) is_set[row] = true;
      ++row;
    }
  }
  return is_set;
}

/// For each step, whether any array that `matches_name` is nonzero; empty if there is no such
/// array. For an array with final observations, tests the next step's observation.
std::vector<bool> find_nonzero_steps(const ArrayGroup& group, std::size_t row_count,
                                     bool (*matches_name)(std::string_view)) {
  const RowIndexList splits = group.get_splits(row_count);
  std::vector<bool> result;
  for (const Array& array : group.arrays) {
    if (!matches_name(array.name) || !group.matches_row_count(array, row_count)) continue;
    const std::vector<bool> is_nonzero = find_nonzero_rows(array);
    result.resize(row_count);
    for (std::size_t row = 0, episode = 0; row < row_count; ++row) {
      while (episode < splits.size() && splits[episode] <= row) ++episode;
      if (is_nonzero[array.row_count() > row_count ? row + episode + 1 : row]) result[row] = true;
    }
  }
  return result;
}

}  // namespace

const Array* ArrayGroup::find_array(std::string_view array_name) const {
  const auto found = std::ranges::find(arrays, array_name, &Array::name);
  return found == arrays.end() ? nullptr : &*found;
}

bool ArrayGroup::matches_row_count(const Array& array, std::size_t row_count) const {
  const bool may_be_longer = has_fixed_length || is_observation_name(array.name) ||
                             to_lower_case(array.name).find("info") != std::string::npos;
  const std::size_t episode_count = 1 + (concatenated_row_count == row_count ? splits.size() : 0);
  return array.row_count() == row_count ||
         (may_be_longer && array.row_count() == row_count + episode_count);
}

std::string_view get_episode_prefix(std::string_view path) {
  for (std::size_t start = 0, end = 0; (end = path.find('/', start)) != path.npos;
       start = end + 1) {
    const std::string component = to_lower_case(path.substr(start, end - start));
    const std::string word = component.substr(0, component.find_last_not_of("0123456789_- ") + 1);
    // A bare number elsewhere, as in `obs/0`, indexes a Gymnasium tuple space.
    const bool is_episode = word.empty()
                                ? is_one_of(path.substr(0, start), {"", "data/"})
                                : is_one_of(word, {"demo", "demonstration", "episode", "ep", "traj",
                                                   "trajectory", "rollout", "run", "trial"});
    if (is_episode && word.size() < component.size()) return path.substr(0, end + 1);
  }
  return {};
}

std::vector<ArrayGroup> group_by_episode(std::vector<Array> arrays, Table& table) {
  std::map<std::tuple<std::string, std::size_t, std::string>, ArrayGroup> sorted_groups;
  for (Array& array : arrays) {
    const std::string episode(get_episode_prefix(array.name));
    const std::string stem = episode.substr(0, episode.find_last_not_of("0123456789/") + 1);
    ArrayGroup& group = sorted_groups[{stem, episode.size(), episode}];
    group.name = episode;
    array.name.erase(0, episode.size());
    group.arrays.push_back(std::move(array));
  }
  std::vector<ArrayGroup> groups;
  groups.reserve(sorted_groups.size());
  for (auto& [sort_key, group] : sorted_groups) groups.push_back(std::move(group));
  if (groups.size() > 1 && groups[0].name.empty()) {
    const auto names = groups[0].arrays | std::views::transform(&Array::name);
    table.exclude_arrays({names.begin(), names.end()}, "outside all episode groups");
    groups.erase(groups.begin());
  }
  return groups;
}

void split_at_indices(ArrayGroup& group, const Table& table) {
  const Array* actions = group.find_array("acts");
  const Array* indices = group.find_array("indices");
  if (actions == nullptr || indices == nullptr || indices->column_count() != 1 ||
      indices->row_count() >= actions->row_count())
    return;
  const std::size_t row_count = actions->row_count();
  if (row_count > max_values) return;  // Rejected later, if selected.
  for (const double index : read_scalar_array(*indices)) {
    const auto previous = static_cast<double>(group.splits.empty() ? 0 : group.splits.back());
    if (index != std::floor(index) || index < previous || index > static_cast<double>(row_count)) {
      throw InputError(
          "{}: 'indices' contains {}, expected ascending integers in [0, {}]; save the file again",
          table.file, index, row_count);
    }
    group.splits.push_back(static_cast<std::size_t>(index));
  }
  group.concatenated_row_count = row_count;
  std::erase_if(group.arrays, [](const Array& array) { return array.name == "indices"; });
}

void concatenate_episodes(ArrayGroup& group, std::size_t step_count, Table& table) {
  const auto has_step_axis = [&](const Array& array) {
    return array.shape.size() > 1 && array.shape[1] - step_count <= 1;
  };
  const std::size_t episode_count = std::ranges::find_if(group.arrays, has_step_axis)->row_count();
  if (step_count == 0 || episode_count > max_values / step_count) {
    throw InputError("{} has {} episodes of {} steps; save between 1 and {} steps in total",
                     table.file, episode_count, step_count, max_values);
  }
  std::vector<std::string> mismatched_names, column_major_names;
  std::vector<Array> concatenated;
  for (Array& array : group.arrays) {
    if (array.row_count() == episode_count && array.column_count() == 1 &&
        is_one_of(to_lower_case(array.name), {"lengths", "length", "lens", "episode_lengths",
                                              "ep_lengths", "ep_lens", "traj_lengths"})) {
      group.lengths = read_scalar_array(array);
    } else if (array.row_count() != episode_count || !has_step_axis(array)) {
      mismatched_names.push_back(array.name);
    } else if (array.column_major) {
      column_major_names.push_back(array.name);
    } else {
      // The values keep their order, so only the shape changes.
      array.shape[1] *= episode_count;
      array.shape.erase(array.shape.begin());
      concatenated.push_back(std::move(array));
    }
  }
  group.arrays = std::move(concatenated);
  group.concatenated_row_count = episode_count * step_count;
  group.has_fixed_length = true;
  for (std::size_t episode = 1; episode < episode_count; ++episode)
    group.splits.push_back(episode * step_count);
  table.notes.push_back(fmt::format("{} was read as {} episodes of {} steps.", table.file,
                                    episode_count, step_count));
  table.exclude_arrays(mismatched_names, "no step axis");
  table.exclude_arrays(column_major_names,
                       "episodes in Fortran order; save them with numpy.ascontiguousarray");
}

std::vector<bool> find_episode_ends(const ArrayGroup& group, std::size_t row_count) {
  std::vector<bool> ends =
      read_flags(group, row_count,
                 {"terminal", "terminals", "timeout", "timeouts", "done", "dones", "termination",
                  "terminations", "truncation", "truncations", "terminated", "truncated", "is_last",
                  "is_terminal"});
  const std::vector<bool> starts =
      read_flags(group, row_count, {"episode_start", "episode_starts", "is_first"});
  ends.resize(row_count);
  for (std::size_t row = 1; row < starts.size(); ++row) {
    if (starts[row]) ends[row - 1] = true;
  }
  return ends;
}

RowIndexList find_padding_rows(const ArrayGroup& group, std::size_t row_count) {
  if (!group.has_fixed_length && group.name.empty()) return {};
  const std::vector<bool> is_valid =
      read_flags(group, row_count, {"mask", "valid", "is_valid", "attention_mask"});
  const std::vector<bool> has_action = find_nonzero_steps(group, row_count, is_action_name);
  std::vector<bool> has_observation, is_episode_end;
  RowIndexList ends = group.get_splits(row_count);
  ends.push_back(row_count);
  RowIndexList padding;
  for (std::size_t episode = 0, start = 0; episode < ends.size(); start = ends[episode++]) {
    const std::size_t end = ends[episode];
    // One past the episode's last row that is set in `mask`; `end` for an empty mask.
    const auto find_mask_end = [&](const std::vector<bool>& mask) {
      std::size_t row = end;
      while (!mask.empty() && row > start && !mask[row - 1]) --row;
      return row;
    };
    std::size_t padding_start = find_mask_end(is_valid);
    if (episode < group.lengths.size() && group.lengths[episode] >= 0) {
      padding_start = start + static_cast<std::size_t>(std::min(group.lengths[episode],
                                                                static_cast<double>(end - start)));
    } else if (const std::size_t actions_end = find_mask_end(has_action);
               is_valid.empty() && actions_end < end) {
      // Trailing zero actions are padding if the observations are zero too, or after an end flag.
      if (is_episode_end.empty()) {
        has_observation = find_nonzero_steps(group, row_count, is_observation_name);
        is_episode_end = find_episode_ends(group, row_count);
      }
      padding_start = std::max(actions_end, find_mask_end(has_observation));
      for (std::size_t row = std::max(actions_end, start + 1); row < padding_start; ++row) {
        if (is_episode_end[row - 1]) padding_start = row;
      }
    }
    for (std::size_t row = padding_start; row < end; ++row) padding.push_back(row);
  }
  return padding;
}

}  // namespace policyfit
