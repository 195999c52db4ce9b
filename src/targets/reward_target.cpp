#include "targets/reward_target.hpp"

#include <mutex>

#include <fmt/format.h>

#include "model/device_cache.hpp"
#include "model/gaussian_mixture.hpp"

namespace policyfit {
namespace {

/// The parameters [P, 2, 1] are the offset and scale from standardised actions to user units.
class RewardFamily final : public DistributionFamily {
 public:
  explicit RewardFamily(std::shared_ptr<const RewardDensity> density)
      : density_(std::move(density)) {
    std::vector<double> values;
    for (const auto& [height, mean, sd] : density_->reward.bumps)
      values.insert(values.end(), {height / density_->reward.temperature, mean, sd});
    bumps_ = at::tensor(values).view({-1, 3, 1}).unbind(1);
  }

  std::int64_t component_count() const override { return 1; }
  std::int64_t action_count() const override { return 1; }

  /// In doubles, since Q / temperature may be far larger than its differences.
  Tensor log_prob(const Tensor& parameters, const Tensor& x) const override {
    TORCH_CHECK(x.dim() == 4 && x.size(2) == 1, "log_prob got the shape ", x.sizes(),
                ", but needs [policies, samples, 1, batch]");
    const std::vector<Tensor> affine = parameters.to(torch::kDouble).unsqueeze(3).split(1, 1);
    const auto get_bumps = [&](int i) { return get_device_copy(bumps_[i], affine[0].options()); };
    const Tensor z = (affine[0] + affine[1] * x - get_bumps(1)) / get_bumps(2);
    const Tensor logit = (get_bumps(0) * (z.square() * -0.5).exp()).sum(2);
    return (logit + (affine[1].squeeze(3).log() - density_->log_normaliser())).to(x.scalar_type());
  }

  Tensor draw(const Tensor& parameters, const Tensor& noise) const override {
    constexpr std::int64_t bin_count = 1 << 15;
    std::call_once(quantiles_flag_, [&] {
      std::vector<double> values(bin_count);
      for (std::int64_t i = 0; i < bin_count; ++i)
        values[i] = density_->compute_quantile((static_cast<double>(i) + 0.5) / bin_count);
      quantiles_ = at::tensor(values);
    });
    const Tensor bin =
        (torch::special_ndtr(noise) * bin_count).to(torch::kLong).clamp(0, bin_count - 1);
    const Tensor actions =
        get_device_copy(quantiles_, noise.options().dtype(torch::kDouble)).take(bin);
    const std::vector<Tensor> affine = parameters.unsqueeze(3).split(1, 1);
    return ((actions - affine[0]) / affine[1]).to(noise.scalar_type());
  }

 private:
  std::shared_ptr<const RewardDensity> density_;
  std::vector<Tensor> bumps_;  ///< Heights / temperature, means and sds, each [bumps, 1].
  mutable std::once_flag quantiles_flag_;
  mutable Tensor quantiles_;  ///< At the midpoints of equiprobable bins.
};

Target::Cache make_reward_cache(const std::shared_ptr<const RewardDensity>& density,
                                const Scaling& actions) {
  const Tensor parameters =
      at::tensor({actions.offset[0], actions.scale[0]}).to(torch::kFloat).view({1, 2});
  return {{std::make_shared<RewardFamily>(density), parameters.unsqueeze(2)}, parameters};
}

}  // namespace

RewardTarget::RewardTarget(const Reward& reward, Scaling actions)
    : density_(std::make_shared<RewardDensity>(reward)),
      actions_(std::move(actions)),
      cache_(make_reward_cache(density_, actions_)) {}

Tensor RewardTarget::log_prob(const Tensor& /*observations*/, const Tensor& actions) const {
  const Distribution& p = get_distribution();
  return p.replace_parameters(get_device_copy(p.parameters(), actions.options())).log_prob(actions);
}

std::vector<StartPoint> RewardTarget::make_starts(int components) const {
  constexpr std::size_t max_peaks = 8;
  if (components > 1) return {};
  const auto make_start = [&](std::string name, Gaussian w) {
    const Tensor mean =
        torch::full({1, 1, 1, 1}, actions_.standardise_value(w.mean, 0), torch::kFloat);
    const Tensor log_sd = torch::full_like(mean, std::log(w.sd / actions_.scale[0]));
    const Distribution q = make_gaussian_mixture({mean, log_sd});
    return StartPoint{.name = std::move(name), .distribution = q, .is_unsquashed = true};
  };
  std::vector<StartPoint> starts = {
      make_start("wide", {density_->squash.centre, density_->squash.half_width})};
  std::vector<Gaussian> peaks = density_->peaks();
  std::ranges::stable_sort(peaks, std::greater(), [&](Gaussian peak) {
    return density_->compute_log_density(peak.mean) + std::log(peak.sd);
  });
  for (std::size_t i = 0; i < std::min(peaks.size(), max_peaks); ++i)
    starts.push_back(make_start(fmt::format("peak {}", i + 1), peaks[i]));
  return starts;
}

}  // namespace policyfit
