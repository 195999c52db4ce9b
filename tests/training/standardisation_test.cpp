#include "training/standardisation.hpp"

#include <functional>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include "core/random.hpp"

using namespace policyfit;
using Catch::Approx;

namespace {

/// Rows whose observation and action are both drawn by `draw_value`.
Demonstrations make_rows(const std::function<double(RandomStream&)>& draw_value) {
  Matrix column(4000, 1);
  RandomStream random(0);
  for (double& cell : column.values) cell = draw_value(random);
  return {{"o"}, {"a"}, column, column};
}

}  // namespace

TEST_CASE("sentinels do not affect an observation's scale") {
  for (const double fraction : {0.001, 0.03, 0.3}) {
    for (const double sentinel : {9999.0, -1e9, 3.4e38}) {
      const auto draw_value = [&](RandomStream& random) {
        const double u = random.draw_uniform();
        return u < fraction ? 9999 : u < 2 * fraction ? sentinel : random.draw_uniform(-1, 1);
      };
      const Scaling scaling = fit_standardisation(make_rows(draw_value), {}).observations;
      CAPTURE(fraction, sentinel);
      CHECK(scaling.scale[0] == Approx(0.7).margin(0.25));
      CHECK(scaling.standardise_value(9999.0, 0) == 10);
    }
  }
  // Two real ranges, and a rare flag, are not sentinels.
  const auto two_days = make_rows([](RandomStream& random) {
    return 1e5 * static_cast<double>(random.draw_index(2)) + random.draw_uniform(0, 600);
  });
  CHECK(fit_standardisation(two_days, {}).observations.scale[0] == Approx(5e4).epsilon(0.01));
  const Scaling flag =
      fit_standardisation(
          make_rows([](RandomStream& random) { return random.draw_uniform() < 0.002 ? 1 : 0; }), {})
          .observations;
  CHECK(flag.standardise_value(1.0, 0) == Approx((1 - flag.offset[0]) / flag.scale[0]));
}

TEST_CASE("the sd floor smooths a full grid, but not few levels, holes or continuous values") {
  const auto make_grid_rows = [](int count, int hole = -1) {
    return make_rows([=](RandomStream& random) {
      const int level = static_cast<int>(random.draw_index(count));
      return level + (hole >= 0 && level >= hole ? 1 : 0);
    });
  };
  CHECK(estimate_sd_floor(make_grid_rows(24), 0) == 0.5);
  CHECK(estimate_sd_floor(make_grid_rows(24, 12), 0) < 0.1);
  CHECK(estimate_sd_floor(make_grid_rows(5), 0) == Approx(0.0141).epsilon(0.05));
  CHECK(estimate_sd_floor(make_rows([](RandomStream& random) { return 30 * random.draw_normal(); }),
                          0) < 0.003);

  for (int count = 2; count < 30; ++count) {
    Demonstrations rows = make_grid_rows(count);
    const double before = estimate_sd_floor(rows, 0);
    for (const double outlier : {0.3, 1.0 * count, 1e4}) {
      rows.actions(0, 0) = outlier;
      CAPTURE(count, outlier);
      CHECK(estimate_sd_floor(rows, 0) == Approx(before).margin(0.005));
    }
  }
}
