#include "evaluation/modes.hpp"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include "evaluation/action_profile.hpp"

using namespace policyfit;
using Catch::Approx;

namespace {

Modes find_test_modes(const Mixture& mixture) {
  const ActionBins bins(mixture, {});
  return find_modes(bins.get_centres(), bins.compute_density(mixture));
}

}  // namespace

TEST_CASE("find_modes returns the prominent peaks and their probability masses") {
  const Mixture trimodal = {{0.2, -30, 3}, {0.5, 0, 3}, {0.3, 40, 5}};
  const Modes modes = find_test_modes(trimodal);
  REQUIRE(modes.peaks.size() == 3);
  for (std::size_t i = 0; i < trimodal.size(); ++i) {
    CHECK(modes.peaks[i] == Approx(trimodal[i].mean).margin(0.05));
    CHECK(modes.compute_shares(trimodal)[i] == Approx(trimodal[i].weight).margin(1e-4));
  }
  CHECK(find_test_modes({{0.99, 0, 1}, {0.01, 8, 1}}).peaks.size() == 1);     // Low mass.
  CHECK(find_test_modes({{0.5, -1.2, 1}, {0.5, 1.2, 1}}).peaks.size() == 1);  // Low prominence.
}

TEST_CASE("has_switching is true only if the policy's means lie in two modes") {
  const Modes bimodal = find_test_modes({{0.5, -20, 5}, {0.5, 20, 5}});
  CHECK(bimodal.has_switching({{0.3, -20, 0}, {0.7, 19, 0}}));
  CHECK_FALSE(bimodal.has_switching({{0.05, -20, 0}, {0.95, 19, 0}}));
  CHECK_FALSE(bimodal.has_switching({{0.5, -3, 0}, {0.5, 3, 0}}));
}
