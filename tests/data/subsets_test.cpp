#include "data/subsets.hpp"

#include <numeric>
#include <set>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

using namespace policyfit;

namespace {

/// Rows whose observation is their index, in `episode_count` (possibly 0) episodes of random
/// length.
Demonstrations make_indexed_rows(std::size_t row_count, std::size_t episode_count,
                                 RandomStream& random) {
  Demonstrations data{.observation_names = {"row"},
                      .action_names = {"action"},
                      .observations = Matrix(row_count, 1),
                      .actions = Matrix(row_count, 1)};
  std::iota(data.observations.values.begin(), data.observations.values.end(), 0);
  for (double& action : data.actions.values) action = random.draw_normal();
  for (std::size_t row = 0; episode_count > 0 && row < row_count; ++row) {
    data.episodes.push_back(row < episode_count ? row : random.draw_index(episode_count));
  }
  std::ranges::sort(data.episodes);
  return data;
}

/// Makes the action an AR(1) series, whose correlation time is (1 + ρ) / (1 − ρ).
Demonstrations make_ar1_rows(std::size_t row_count, double correlation, RandomStream& random) {
  Demonstrations data = make_indexed_rows(row_count, 0, random);
  for (std::size_t row = 1; row < row_count; ++row)
    data.actions(row, 0) += correlation * data.actions(row - 1, 0);
  return data;
}

}  // namespace

TEST_CASE("five folds partition the rows about evenly, and split no episode") {
  RandomStream random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const Demonstrations data = make_indexed_rows(200 + random.draw_index(4000),
                                                  trial % 2 * (30 + random.draw_index(50)), random);
    const std::vector<RowIndices> blocks = split_into_blocks(data, choose_blocking_mode(data));
    const std::vector<RowIndices> folds = assign_folds(blocks, 5, random);
    REQUIRE(folds.size() == 5);
    std::multiset<std::uint32_t> assigned;
    for (const RowIndices& fold : folds) {
      const RowIndices held_out = collect_block_rows(blocks, fold);
      const RowIndices training = get_complement_rows(held_out, data.row_count());
      assigned.insert(held_out.begin(), held_out.end());
      CHECK(held_out.size() + training.size() == data.row_count());
      CHECK(held_out.size() * 5 == Catch::Approx(data.row_count()).epsilon(0.25));
      CHECK(select_rows(data, held_out).episode_count() +
                select_rows(data, training).episode_count() ==
            data.episode_count());
    }
    CHECK(assigned.size() == data.row_count());
    CHECK(std::ranges::adjacent_find(assigned) == assigned.end());
  }
  CHECK(assign_folds(split_into_blocks(make_indexed_rows(1, 0, random), BlockingMode::runs), 5,
                     random)
            .size() == 1);
}

TEST_CASE("blocks are several correlation times long") {
  RandomStream random(3);
  for (const double correlation : {0.0, 0.8, 0.98}) {
    const Demonstrations data = make_ar1_rows(100000, correlation, random);
    const double expected = (1 + correlation) / (1 - correlation);
    CHECK(estimate_correlation_time(data) == Catch::Approx(expected).epsilon(0.25));
    CHECK(static_cast<double>(split_into_blocks(data, choose_blocking_mode(data))[0].size()) >
          3 * expected);
    CHECK((correlation == 0
               ? make_bootstrap_blocks(data, BlockingMode::runs)[0].size() <= 2
               : static_cast<double>(make_bootstrap_blocks(data, BlockingMode::runs)[0].size()) >
                     5 * expected));
  }
}

TEST_CASE("a bootstrap draws as many episodes as there are, and weights repeats") {
  RandomStream random(2);
  const Demonstrations data = make_indexed_rows(5000, 500, random);
  const Demonstrations resampled = draw_bootstrap_sample(data, BlockingMode::episodes, random);
  std::vector<double> multiplicities(resampled.episode_count());
  for (std::size_t row = 0; row < resampled.row_count(); ++row) {
    double& count = multiplicities[resampled.episodes[row]];
    REQUIRE((count == 0 || count == resampled.weights[row]));
    count = resampled.weights[row];
  }
  CHECK(std::accumulate(multiplicities.begin(), multiplicities.end(), 0.0) == 500);
  CHECK(multiplicities.size() ==
        Catch::Approx(500 * 0.632).margin(30));  // 1 − 1/e of them, with sd 7.
}
