// Rollouts of the scripted driver in the scenario's world.
#include <fmt/format.h>

#include "data/windows.hpp"
#include "simulation/columns.hpp"
#include "simulation/driver.hpp"
#include "sources/source.hpp"

namespace policyfit {
namespace {

class DriverSource final : public DemonstrationSource {
 public:
  DriverSource(const Driver& driver, const SourceContext& source_context)
      : DemonstrationSource(source_context), driver_(driver) {}

  Demonstrations get_columns() const override {
    return {get_observation_names(*context().world), get_action_names(*context().world)};
  }

  DataSplit split_rows(const SharedRows& rows, RandomStream random) const override {
    Driver test_driver = driver_;
    test_driver.episodes = 1000;
    return {
        rows,
        {.rows = record_rows(test_driver, random, context().window), .source = TestSource::fresh}};
  }

  Demonstrations resample_rows(const Demonstrations& /*training*/, BlockingMode /*blocking*/,
                               RandomStream random, Window window) const override {
    return record_rows(driver_, random, window);
  }

  /// Repeats the demonstrated episodes exactly, to count the first decisions within `band`.
  std::optional<RolloutSummary> summarise_episodes(const World& world,
                                                   std::optional<DecisionBand> band,
                                                   RandomStream random) const override {
    return run_driver(world, driver_, random, band).summary;
  }

  MemoryEstimate estimate_memory(double copy_count) const override {
    return {100 * copy_count * static_cast<double>(driver_.episodes) * context().world->max_steps,
            fmt::format("lower demonstrations.driver.episodes from {}", driver_.episodes)};
  }

  Matrix label_states(const Matrix& states, RandomStream random) const override {
    return compute_driver_labels(*context().world, driver_, states, random);
  }

 private:
  Demonstrations record_rows(const Driver& driver, RandomStream random, Window window) const {
    Demonstrations rows = run_driver(*context().world, driver, random).trajectories;
    add_context(rows, window);
    return rows;
  }

  Driver driver_;
};

}  // namespace

std::shared_ptr<const DemonstrationSource> make_source(const Driver& driver,
                                                       const SourceContext& context) {
  return std::make_shared<DriverSource>(driver, context);
}

}  // namespace policyfit
