#include "targets/function_target.hpp"

#include "core/interruption.hpp"
#include "core/random.hpp"
#include "model/gaussian_mixture.hpp"
#include "model/predict.hpp"

namespace policyfit {

FunctionTarget::FunctionTarget(LogDensity function, Standardisation standardisation,
                               Tensor observations, Tensor actions)
    : function_(std::move(function)),
      standardisation_(std::move(standardisation)),
      observations_(std::move(observations)),
      actions_(std::move(actions)) {}

Tensor FunctionTarget::log_prob(const Tensor& observations, const Tensor& actions) const {
  TORCH_CHECK(actions.dim() == 4 && actions.size(2) == actions_.size(1), "log_p got the shape ",
              actions.sizes(), ", but needs [policies, samples, ", actions_.size(1), ", batch]");
  const std::array shape = {actions.size(0), actions.size(1), actions.size(3)};
  const Tensor decoded = decode_inputs(observations, standardisation_.observations);
  const Tensor expanded = decoded.unsqueeze(1).expand({shape[0], shape[1], shape[2], -1});
  const Tensor user_actions = decode_inputs(actions.transpose(2, 3), standardisation_.actions);
  return function_(expanded.flatten(0, 2), user_actions.flatten(0, 2)).reshape(shape);
}

Tensor FunctionTarget::find_greedy_actions() const {
  constexpr std::int64_t max_evaluations = 2'000'000;
  constexpr std::int64_t batch_size = 65'536;
  const Tensor rows = observations_.size(1) > 0 ? observations_ : observations_.slice(0, 0, 1);
  const std::int64_t count = std::clamp<std::int64_t>(max_evaluations / rows.size(0), 8, 256);
  std::vector<std::int64_t> indices(count);
  RandomStream random(0);
  for (std::int64_t& row : indices)
    row = static_cast<std::int64_t>(random.draw_index(actions_.size(0)));
  const Tensor candidates = actions_.index_select(0, at::tensor(indices));

  const torch::NoGradGuard no_gradient;
  std::vector<Tensor> best_indices;
  for (const Tensor& chunk : rows.split(batch_size / count)) {
    throw_if_interrupted();
    const Tensor actions = candidates.view({1, count, -1, 1}).expand({-1, -1, -1, chunk.size(0)});
    best_indices.push_back(log_prob(chunk.unsqueeze(0), actions)[0].argmax(0));
  }
  return candidates.index_select(0, torch::cat(best_indices)).t().unsqueeze(0).unsqueeze(0);
}

std::vector<StartPoint> FunctionTarget::make_starts(int components) const {
  if (components > 1) return {};
  std::call_once(search_flag_, [&] { greedy_ = find_greedy_actions(); });
  const Tensor zeros = torch::zeros({1, 1, actions_.size(1), 1});
  return {{"wide", make_gaussian_mixture({zeros, zeros})},
          {"greedy", make_gaussian_mixture({greedy_, torch::full_like(greedy_, std::log(0.1))})}};
}

}  // namespace policyfit
