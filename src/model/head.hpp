#pragma once

#include <functional>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "model/distribution.hpp"
#include "model/onnx_graph.hpp"

namespace policyfit {

/// Maps inputs [P, B, inputs] to outputs [P, outputs, B].
using Network = std::function<Tensor(const Tensor& inputs)>;

/// Turns a backbone's outputs into a distribution over standardised, unsquashed actions.
class Head {
 public:
  virtual ~Head() = default;

  virtual int output_count() const = 0;
  /// The distributions at `observations` [P, B, O], with `sd_limits` [P or 1, 2, A].
  virtual Distribution make_distribution(const Network& network, const Tensor& observations,
                                         const Tensor& sd_limits) const = 0;
  /// What the training loss receives, for a head whose distribution blocks a gradient.
  virtual Distribution make_training_distribution(const Network& network,
                                                  const Tensor& observations,
                                                  const Tensor& sd_limits) const {
    return make_distribution(network, observations, sd_limits);
  }
  /// [B, A]: one policy's samples at CPU float `observations` [1, B, O], or its deterministic
  /// actions if `noise` is null. The default draws from a distribution of one component.
  virtual Matrix select_actions(const Network& network, const Tensor& observations,
                                const Tensor& sd_limits, RandomStream* noise) const;
  /// The outputs that best approximate `start`, which initialise the output bias.
  virtual Tensor encode_start(const Distribution& start, const Tensor& sd_limits) const = 0;
  /// Declares the ONNX model's outputs, in the user's units.
  virtual void export_onnx(OnnxGraph& graph, const OnnxNetwork& network,
                           const Policy& policy) const = 0;
};

using HeadFactory = std::shared_ptr<const Head>(const Architecture& architecture, int action_count);
HeadFactory make_gaussian_head, make_flow_head;

/// Lets configs and saved policies name a head. Throws if the name is taken.
void register_head(const HeadDefinition& definition, HeadFactory* factory);
/// Throws std::runtime_error unless `name` is registered.
HeadDefinition find_head(std::string_view name);
std::vector<HeadDefinition> list_heads();
std::shared_ptr<const Head> make_head(const Policy& policy);

/// [1, 2, A]: the floors and the ceilings of the sds.
Tensor make_sd_limits(const Standardisation& standardisation);

}  // namespace policyfit
