#pragma once

#include <array>
#include <cmath>
#include <cstddef>

namespace policyfit {

/// A dual number: a value and its partial derivatives with respect to N inputs (forward-mode
/// automatic differentiation). A formula templated on its number type gives a Jacobian on these.
template <std::size_t N>
struct Dual {
  double value = 0;
  std::array<double, N> derivatives{};

  Dual() = default;
  Dual(double constant) : value(constant) {}
  /// The independent variable at `index`.
  Dual(double x, std::size_t index) : value(x) { derivatives[index] = 1; }

  /// The chain rule: f(x), given `result` = f(x) and `df_dx`.
  friend Dual apply_chain(double result, double df_dx, Dual x) {
    x.value = result;
#pragma GCC unroll 8
    for (double& derivative : x.derivatives) derivative *= df_dx;
    return x;
  }
  /// The chain rule: f(x, y), given `result` = f(x, y) and both partial derivatives.
  friend Dual apply_chain(double result, double df_dx, const Dual& x, double df_dy, const Dual& y) {
    Dual sum(result);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < N; ++i)
      sum.derivatives[i] = df_dx * x.derivatives[i] + df_dy * y.derivatives[i];
    return sum;
  }

  friend Dual operator+(const Dual& x, const Dual& y) {
    return apply_chain(x.value + y.value, 1, x, 1, y);
  }
  friend Dual operator-(const Dual& x, const Dual& y) {
    return apply_chain(x.value - y.value, 1, x, -1, y);
  }
  friend Dual operator*(const Dual& x, const Dual& y) {
    return apply_chain(x.value * y.value, y.value, x, x.value, y);
  }
  friend Dual operator/(const Dual& x, const Dual& y) {
    const double quotient = x.value / y.value;
    return apply_chain(quotient, 1 / y.value, x, -quotient / y.value, y);
  }
  friend Dual operator+(const Dual& x, double y) { return apply_chain(x.value + y, 1, x); }
  friend Dual operator-(const Dual& x, double y) { return apply_chain(x.value - y, 1, x); }
  friend Dual operator-(const Dual& x) { return apply_chain(-x.value, -1, x); }
  friend Dual operator*(const Dual& x, double y) { return apply_chain(x.value * y, y, x); }
  friend Dual operator/(const Dual& x, double y) { return apply_chain(x.value / y, 1 / y, x); }

  friend Dual sin(const Dual& x) { return apply_chain(std::sin(x.value), std::cos(x.value), x); }
  friend Dual cos(const Dual& x) { return apply_chain(std::cos(x.value), -std::sin(x.value), x); }
  friend Dual tan(const Dual& x) {
    const double tangent = std::tan(x.value);
    return apply_chain(tangent, 1 + tangent * tangent, x);
  }
  friend Dual hypot(const Dual& x, const Dual& y) {
    const double length = std::sqrt(x.value * x.value + y.value * y.value);
    return length == 0 ? Dual() : apply_chain(length, x.value / length, x, y.value / length, y);
  }
  friend Dual remainder(const Dual& x, double period) {
    return apply_chain(std::remainder(x.value, period), 1, x);
  }

  friend double get_primal(const Dual& x) { return x.value; }
};

inline double get_primal(double x) { return x; }

/// Clamps `x` to [low, high]; the derivatives are 0 outside that interval.
template <typename Number>
Number clamp_value(const Number& x, double low, double high) {
  return get_primal(x) < low ? Number(low) : get_primal(x) > high ? Number(high) : x;
}

}  // namespace policyfit
