#include "data/readers/row_layout.hpp"

#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace policyfit {
namespace {

/// Few robots have more actions, so a longer list may be an episode of scalar actions.
constexpr std::size_t max_plausible_action_count = 100;
/// Prevents reading 3 actions and a 3 × 3 rotation matrix as an episode of 3 steps.
constexpr std::size_t min_plausible_step_count = 5;

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string text = to_lower_case(name);
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of("_-./ ", start), text.size());
    if (is_one_of(std::string_view(text).substr(start, end - start), words)) return true;
    start = end + 1;
  }
  return false;
}

/// The action-named array with the shortest name; if there is none, an array with the most axes.
const RowShape* find_action_array(std::span<const RowShape> arrays) {
  const auto get_rank = [](const RowShape& array) {
    const bool is_action = is_action_name(array.name);
    const std::size_t first_axis = array.shape.empty() ? 0 : array.shape[0];
    const std::size_t axis_rank = 2 - std::min<std::size_t>(array.shape.size(), 2);
    return std::tuple(!is_action, is_action ? array.name.size() : axis_rank, first_axis);
  };
  return arrays.empty() ? nullptr : &*std::ranges::min_element(arrays, {}, get_rank);
}

}  // namespace

bool is_action_name(std::string_view name) {
  return has_word(name, {"act", "acts", "acs", "action", "actions", "control", "controls", "ctrl",
                         "steer", "steering"});
}

bool is_observation_name(std::string_view name) {
  const std::string text = to_lower_case(name);
  return text.find("obs") != text.npos || text.find("state") != text.npos;
}

RowLayout infer_row_layout(std::span<const RowShape> arrays, std::optional<RowKind> row_kind) {
  const RowShape* action = find_action_array(arrays);
  if (row_kind == RowKind::steps || action == nullptr || action->shape.empty()) return {};
  const std::size_t step_count = action->shape[0];
  if (row_kind) return {RowKind::episodes, step_count};
  if (step_count < 2 && !action->ragged) return {};

  // Summarise the other arrays whose shape[0] is `step_count` or `step_count` + 1.
  std::size_t aligned_count = 0;
  bool has_vectors = false, has_nested = false, has_rewards = false;
  const auto is_observation = [](const RowShape& array) { return is_observation_name(array.name); };
  bool observations_aligned = std::ranges::none_of(arrays, is_observation);
  for (const RowShape& other : arrays) {
    if (&other == action || other.shape.empty() || other.shape[0] - step_count > 1) continue;
    ++aligned_count;
    has_vectors |= other.shape.size() == 2;
    has_nested |= other.shape.size() > 1;
    has_rewards |= other.shape[0] == step_count &&
                   is_one_of(to_lower_case(other.name),
                             {"reward", "rewards", "rews", "dones", "terminals", "infos"});
    observations_aligned |= is_observation(other);
  }

  const bool nested = action->shape.size() > 1;
  const bool is_ragged_and_aligned = action->ragged && aligned_count > 0;
  if (!is_action_name(action->name)) {
    const bool all_aligned = aligned_count + 1 == arrays.size();
    if (!all_aligned || !(nested || is_ragged_and_aligned)) return {};
    return {.ambiguous_array = RowShape{"", action->shape}};
  }
  if (is_ragged_and_aligned || (has_rewards && observations_aligned) || (nested && has_nested))
    return {RowKind::episodes, step_count};
  if (nested || (has_vectors && step_count >= min_plausible_step_count) ||
      step_count > max_plausible_action_count)
    return {.ambiguous_array = *action};
  return {};
}

ChooseColumns RowLayout::add_ambiguity_check(const ChooseColumns& choose) const {
  if (!ambiguous_array) return choose;
  return [array = *ambiguous_array, choose](Table& table) {
    choose(table);
    const auto is_ambiguous = [&](const Column& column) {
      return column.stores_numbers &&
             (array.name.empty() || column.name.starts_with(array.name + "["));
    };
    if (std::ranges::none_of(table.columns, is_ambiguous)) return;
    throw InputError(
        "{}: each row{} contains {} values, which may be one step or a whole episode of {} steps; "
        "set `rows: steps` or `rows: episodes`",
        table.file, array.name.empty() ? "" : " of '" + escape_text(array.name) + "'",
        fmt::join(array.shape, " × "), array.shape[0]);
  };
}

}  // namespace policyfit
