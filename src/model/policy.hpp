#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "core/dual.hpp"
#include "model/architecture.hpp"

namespace policyfit {

/// Named columns and their standardisation: standard = (value − offset) / scale. These are doubles,
/// because a float cannot represent an offset such as a timestamp.
struct Scaling {
  std::vector<std::string> names;
  std::vector<double> offset;
  std::vector<double> scale;
  std::vector<double> limit{};   ///< Standardised values are clipped to ±limit, or ±`max_limit`.
  std::vector<double> period{};  ///< An angle's period, else 0; empty if there is no angle.
  /// The angles that cover the full circle. For continuity, the network receives
  /// √2 sin(angle − offset) at each one's index, and the cosines after the last column.
  std::vector<int> circular{};

  /// A sentinel for infinity, such as 3.4e38, must not overflow the network.
  static constexpr double max_limit = 1e9;

  int size() const { return static_cast<int>(names.size()); }
  double get_limit(std::size_t column) const { return limit.empty() ? max_limit : limit[column]; }
  double get_period(std::size_t column) const { return period.empty() ? 0 : period[column]; }
  /// The number of network inputs for these columns.
  int input_count() const { return size() + static_cast<int>(circular.size()); }

  template <typename Number>
    requires(!std::is_integral_v<Number>)
  Number standardise_value(const Number& value, std::size_t column) const {
    using std::remainder;
    Number distance = value - offset[column];
    if (get_period(column) > 0 && std::abs(get_primal(distance)) > period[column] / 2) {
      distance = remainder(distance, period[column]);
    }
    return clamp_value<Number>(distance / scale[column], -get_limit(column), get_limit(column));
  }
  /// Writes the network's `input_count()` inputs for one row of `size()` values.
  template <typename Number, typename Input>
  void encode_row(const Number* values, Input* encoded) const {
    using std::cos, std::sin;
    for (int i = 0; i < size(); ++i)
      encoded[i] = static_cast<Input>(standardise_value(values[i], i));
    for (int extra = size(); const int i : circular) {
      const Number radians = (values[i] - offset[i]) * (2 * std::numbers::pi / period[i]);
      encoded[i] = static_cast<Input>(sin(radians) * std::numbers::sqrt2);
      encoded[extra++] = static_cast<Input>(cos(radians) * std::numbers::sqrt2);
    }
  }
  bool operator==(const Scaling&) const = default;
};

/// The map between the user's units and the network's.
struct Standardisation {
  Scaling observations;
  Scaling actions;
  /// Per action: standardised sd = min(sd_floor + exp(raw sd), sd_ceiling), which may be empty.
  std::vector<float> sd_floor;
  std::vector<float> sd_ceiling{};
  bool operator==(const Standardisation&) const = default;
};

/// A named vector or matrix of a backbone.
struct Parameter {
  std::string name;
  std::vector<std::int64_t> shape;  ///< [rows] or [rows, columns]
  bool reads_inputs = false;        ///< A matrix with one column per network input.
  bool writes_outputs = false;      ///< A matrix or bias with one row per network output.
  std::vector<float> values{};      ///< Row-major.

  bool is_matrix() const { return shape.size() == 2; }
  std::int64_t row_count() const { return shape[0]; }
  std::int64_t column_count() const { return is_matrix() ? shape[1] : 1; }
  bool operator==(const Parameter&) const = default;
};

/// A policy as plain data, sufficient to act in the user's units. With a window, its
/// observations and actions are those of data/windows.hpp.
struct Policy : Standardisation {
  Architecture architecture;
  std::vector<Parameter> parameters;  ///< In the backbone's order.
  std::string unit{};                 ///< The actions' unit, if the scenario gave one.
  std::string angles{};  ///< `degrees` or `radians`, if it was trained in a world that has angles.

  /// The columns of a single step.
  std::span<const std::string> get_step_actions() const {
    return std::span(actions.names).first(actions.names.size() / architecture.window.predict);
  }
  std::span<const std::string> get_step_observations() const {
    const std::size_t history = architecture.window.history;
    return std::span(observations.names)
        .first((observations.names.size() - history * get_step_actions().size()) / (history + 1));
  }
  /// The network's inputs after the observations: a flow's position and time.
  int head_input_count() const { return architecture.head.has_velocity ? actions.size() + 1 : 0; }
  int input_count() const { return observations.input_count() + head_input_count(); }

  bool operator==(const Policy&) const = default;
};

}  // namespace policyfit
