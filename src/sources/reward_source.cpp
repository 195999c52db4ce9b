// Independent draws of p(a) ∝ exp(Q(a) / temperature).
#include <fmt/format.h>

#include "core/errors.hpp"
#include "sources/source.hpp"
#include "targets/reward_target.hpp"

namespace policyfit {
namespace {

class RewardSource final : public DemonstrationSource {
 public:
  RewardSource(const KnownReward& options, const SourceContext& source_context)
      : DemonstrationSource(source_context),
        reward_(options.reward),
        row_count_(options.sample_count) {}

  Demonstrations get_columns() const override { return draw_rows(1, RandomStream(0)); }

  DataSplit split_rows(const SharedRows& rows, RandomStream random) const override {
    return {rows, {.rows = draw_rows(max_test_rows, random), .source = TestSource::fresh}};
  }

  Demonstrations resample_rows(const Demonstrations& /*training*/, BlockingMode /*blocking*/,
                               RandomStream random, Window /*window*/) const override {
    return draw_rows(row_count_, random);
  }

  MemoryEstimate estimate_memory(double copy_count) const override {
    return {16 * copy_count * static_cast<double>(row_count_),
            fmt::format("lower demonstrations.count from {}", row_count_)};
  }

  std::shared_ptr<const Target> make_target(const TrainingSet& set) const override {
    return std::make_shared<RewardTarget>(reward_, set.standardisation.actions);
  }

  void set_reference(TestSet& test, const Standardisation& standardisation) const override {
    test.reference = {standardisation};
    test.reward = std::make_shared<RewardTarget>(reward_, standardisation.actions);
  }

  KnownTarget get_exact_target() const override { return {.reward = reward_}; }

  /// The scenario sets every policy's bounds to the reward's range.
  void check_bounds(const std::string& /*config_name*/, const std::vector<Interval>& /*bounds*/,
                    RandomStream /*random*/) const override {}

  void check_saved_policy(const std::string& config_name, const Policy& policy) const override {
    if (policy.architecture.bounds == std::vector{reward_.bounds}) return;
    throw InputError(
        "{}: the saved policy is not bounded by the reward's `between`, outside which there is no "
        "reward",
        config_name);
  }

 private:
  Demonstrations draw_rows(std::size_t count, RandomStream random) const {
    return draw_demonstrations(KnownReward{reward_, count}, random);
  }

  Reward reward_;
  std::size_t row_count_;
};

}  // namespace

std::shared_ptr<const DemonstrationSource> make_source(const KnownReward& reward,
                                                       const SourceContext& context) {
  return std::make_shared<RewardSource>(reward, context);
}

}  // namespace policyfit
