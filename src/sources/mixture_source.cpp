// Independent draws of a known mixture of Gaussians.
#include <fmt/format.h>

#include "simulation/states.hpp"
#include "sources/source.hpp"
#include "targets/density_target.hpp"

namespace policyfit {
namespace {

class MixtureSource final : public DemonstrationSource {
 public:
  MixtureSource(KnownMixture mixture, const SourceContext& source_context)
      : DemonstrationSource(source_context), mixture_(std::move(mixture)) {}

  Demonstrations get_columns() const override { return draw_rows(1, RandomStream(0)); }

  DataSplit split_rows(const SharedRows& rows, RandomStream random) const override {
    return {rows, {.rows = draw_rows(max_test_rows, random), .source = TestSource::fresh}};
  }

  Demonstrations resample_rows(const Demonstrations& /*training*/, BlockingMode /*blocking*/,
                               RandomStream random, Window /*window*/) const override {
    Demonstrations rows = draw_rows(mixture_.sample_count, random);
    if (context().world) rows.states = convert_to_world(*context().world, rows).states;
    return rows;
  }

  MemoryEstimate estimate_memory(double copy_count) const override {
    const std::size_t value_count = mixture_.sample_count * (mixture_.observations.size() + 1);
    return {16 * copy_count * static_cast<double>(value_count),
            fmt::format("lower demonstrations.count from {}", mixture_.sample_count)};
  }

  std::shared_ptr<const Target> make_target(const TrainingSet& set) const override {
    return std::make_shared<DensityTarget>(make_mixture_policy(mixture_, set.standardisation),
                                           set.observations);
  }

  void set_reference(TestSet& test, const Standardisation& standardisation) const override {
    // Test observations may exceed the range of a small training set, so they are not clipped.
    Standardisation unclipped = standardisation;
    unclipped.observations.limit.clear();
    test.reference = make_mixture_policy(mixture_, unclipped);
  }

  KnownTarget get_exact_target() const override {
    const auto is_nonzero = [](double slope) { return slope != 0; };
    for (const KnownMixture::LinearComponent& peak : mixture_.components) {
      if (std::ranges::any_of(peak.mean_slope, is_nonzero) ||
          std::ranges::any_of(peak.log_weight_slope, is_nonzero))
        return {};
    }
    return {mixture_.get_conditional()};
  }

  std::optional<double> get_max_sd_floor() const override {
    double min_sd = infinity;
    for (const KnownMixture::LinearComponent& peak : mixture_.components)
      min_sd = std::min(min_sd, peak.intercept.sd);
    return min_sd / 100;
  }

 private:
  Demonstrations draw_rows(std::size_t count, RandomStream random) const {
    return draw_demonstrations({mixture_.observations, mixture_.components, count}, random);
  }

  KnownMixture mixture_;
};

}  // namespace

std::shared_ptr<const DemonstrationSource> make_source(const KnownMixture& mixture,
                                                       const SourceContext& context) {
  return std::make_shared<MixtureSource>(mixture, context);
}

}  // namespace policyfit
