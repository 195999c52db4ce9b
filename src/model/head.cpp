#include "model/head.hpp"

#include "model/registry.hpp"

namespace policyfit {
namespace {

struct HeadEntry : HeadDefinition {
  HeadFactory* factory;
};

Registry<HeadEntry>& get_head_registry() {
  static Registry<HeadEntry> registry("head", {{heads::gaussian, make_gaussian_head},
                                               {heads::mixture, make_gaussian_head},
                                               {heads::deterministic, make_gaussian_head},
                                               {heads::gated, make_gaussian_head},
                                               {heads::flow, make_flow_head}});
  return registry;
}

}  // namespace

void register_head(const HeadDefinition& definition, HeadFactory* factory) {
  get_head_registry().add_entry({definition, factory});
}

HeadDefinition find_head(std::string_view name) { return get_head_registry().find_entry(name); }

std::vector<HeadDefinition> list_heads() {
  const std::vector<HeadEntry> entries = get_head_registry().list_entries();
  return {entries.begin(), entries.end()};
}

std::shared_ptr<const Head> make_head(const Policy& policy) {
  const HeadEntry entry = get_head_registry().find_entry(policy.architecture.head.name);
  return entry.factory(policy.architecture, policy.actions.size());
}

Matrix Head::select_actions(const Network& network, const Tensor& observations,
                            const Tensor& sd_limits, RandomStream* noise) const {
  const Distribution q = make_distribution(network, observations, sd_limits);
  Matrix actions(observations.size(1), q.action_count());
  for (double& value : actions.values) value = noise != nullptr ? noise->draw_normal() : 0;
  const Tensor view =
      torch::from_blob(actions.values.data(), {1, 1, observations.size(1), q.action_count()},
                       torch::kDouble)
          .transpose(2, 3);
  view.copy_(q.draw(view.to(torch::kFloat)));
  return actions;
}

Tensor make_sd_limits(const Standardisation& standardisation) {
  const Tensor floor = at::tensor(standardisation.sd_floor);
  const Tensor ceiling = standardisation.sd_ceiling.empty()
                             ? torch::full_like(floor, infinity)
                             : at::tensor(standardisation.sd_ceiling);
  return torch::stack({floor, ceiling}).unsqueeze(0);
}

}  // namespace policyfit
