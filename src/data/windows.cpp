#include "data/windows.hpp"

#include "core/errors.hpp"
#include "data/table.hpp"

namespace policyfit {
namespace {

constexpr std::size_t no_row = std::numeric_limits<std::size_t>::max();

/// For each row, the index of the row `distance` earlier in its episode, or `no_row`.
std::vector<std::size_t> find_predecessors(const Demonstrations& data, int distance) {
  std::vector<std::size_t> latest(std::max<std::size_t>(data.episode_count(), 1), no_row);
  std::vector<std::size_t> previous(data.row_count());
  for (std::size_t row = 0; row < data.row_count(); ++row) {
    previous[row] = std::exchange(latest[data.episodes.empty() ? 0 : data.episodes[row]], row);
    const auto is_complete = [&](std::size_t index) {
      return are_all_finite(data.observations.row(index)) &&
             are_all_finite(data.actions.row(index));
    };
    if ((!data.after_gap.empty() && data.after_gap[row]) ||
        (previous[row] != no_row && !is_complete(previous[row])))
      previous[row] = no_row;
  }
  // Iterate backwards, so that the entries of earlier rows are still direct predecessors.
  for (std::size_t row = data.row_count(); row-- > 0;) {
    for (int hops = 1; hops < distance && previous[row] != no_row; ++hops)
      previous[row] = previous[previous[row]];
  }
  return previous;
}

/// Concatenates `left` and the first `count` columns of `right`.
Matrix concatenate_columns(const Matrix& left, const Matrix& right, std::size_t count) {
  if (count > right.columns)
    throw std::logic_error(fmt::format("need {} context columns, got {}", count, right.columns));
  Matrix result(left.rows, left.columns + count);
  for (std::size_t row = 0; row < result.rows; ++row) {
    const auto end = std::ranges::copy(left.row(row), result.row(row).begin()).out;
    std::ranges::copy(right.row(row).first(count), end);
  }
  return result;
}

void add_step_names(std::vector<std::string>& out, std::span<const std::string> names, int step) {
  for (const std::string& name : names) out.push_back(fmt::format("{}@{:+}", name, step));
}

}  // namespace

void initialise_history(std::span<double> past, std::span<const double> observations,
                        std::size_t action_count) {
  for (auto cursor = past.begin(); cursor != past.end();)
    cursor = std::fill_n(std::ranges::copy(observations, cursor).out, action_count, 0.0);
}

void push_history(std::span<double> past, std::span<const double> observations,
                  std::span<const double> actions) {
  if (past.empty()) return;
  std::shift_right(past.begin(), past.end(), std::ssize(observations) + std::ssize(actions));
  std::ranges::copy(actions, std::ranges::copy(observations, past.begin()).out);
}

void add_context(Demonstrations& data, Window window, int rows_per_step) {
  if (window.history == 0 && window.predict == 1) return;
  const std::size_t action_count = data.actions.columns;
  const std::size_t past_width = window.history * (data.observations.columns + action_count);
  const std::size_t future_width = (window.predict - 1) * action_count;
  const std::size_t width = past_width + future_width;
  if (data.row_count() * width > max_values || width > max_columns) {
    throw InputError(
        "{} rows × {} columns of history and chunks exceeds the limit of {} values or {} columns; "
        "lower policy.history or policy.chunk.predict",
        data.row_count(), width, max_values, max_columns);
  }
  data.past = Matrix(data.row_count(), past_width);
  data.future = Matrix(data.row_count(), future_width);
  const std::vector<std::size_t> previous = find_predecessors(data, rows_per_step);
  std::vector<std::size_t> next(data.row_count(), no_row);
  for (std::size_t row = 0; row < data.row_count(); ++row) {
    const std::span<double> past = data.past.row(row);
    if (previous[row] == no_row) {
      initialise_history(past, data.observations.row(row), action_count);
      continue;
    }
    next[previous[row]] = row;
    std::ranges::copy(data.past.row(previous[row]), past.begin());
    push_history(past, data.observations.row(previous[row]), data.actions.row(previous[row]));
  }
  for (std::size_t row = 0; row < data.row_count(); ++row) {
    auto cursor = data.future.row(row).begin();
    for (std::size_t later = row; cursor != data.future.row(row).end();) {
      if (next[later] != no_row) later = next[later];
      cursor = std::ranges::copy(data.actions.row(later), cursor).out;
    }
  }
}

void trim_context(Demonstrations& data, Window window) {
  const auto trim_columns = [&](Matrix& matrix, std::size_t columns) {
    matrix = columns > 0 ? concatenate_columns(Matrix(matrix.rows, 0), matrix, columns) : Matrix();
  };
  trim_columns(data.past, window.history * (data.observations.columns + data.actions.columns));
  trim_columns(data.future, (window.predict - 1) * data.actions.columns);
}

std::vector<std::string> make_windowed_names(std::span<const std::string> observations,
                                             std::span<const std::string> actions, Window window) {
  std::vector names(observations.begin(), observations.end());
  for (int step = 1; step <= window.history; ++step) {
    add_step_names(names, observations, -step);
    add_step_names(names, actions, -step);
  }
  return names;
}

Demonstrations apply_window(Demonstrations data, Window window) {
  const std::vector<std::string> actions = data.action_names;
  data.observation_names = make_windowed_names(data.observation_names, actions, window);
  for (int step = 1; step < window.predict; ++step)
    add_step_names(data.action_names, actions, step);
  const auto append_context = [](Matrix& matrix, Matrix& context, std::size_t width) {
    if (width > matrix.columns)
      matrix = concatenate_columns(matrix, context, width - matrix.columns);
    context = {};
  };
  append_context(data.observations, data.past, data.observation_names.size());
  append_context(data.actions, data.future, data.action_names.size());
  return data;
}

}  // namespace policyfit
