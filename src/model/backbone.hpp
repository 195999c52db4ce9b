#pragma once

#include "core/random.hpp"
#include "kernels/network.hpp"
#include "model/fused.hpp"
#include "model/onnx_graph.hpp"

namespace policyfit {

struct InitialisationOptions {
  Tensor observations;  ///< [N, O]: the standardised training rows, as contiguous CPU floats.
  Tensor is_varying;    ///< [O]: whether each observation differs between rows.
  double sharpness;     ///< The largest slope of a first-layer unit, per sd of the observations.
};

/// The network between a policy's inputs and its head. It holds no parameter values. Its outputs
/// must be linear in the parameters that write them, of which exactly one is a bias.
///
/// For training, a policy's parameters are consecutive blocks of one flat buffer. Each block is
/// the parameter's transpose, with rows padded for the kernels.
class Backbone {
 public:
  explicit Backbone(std::vector<Parameter> parameters);
  virtual ~Backbone() = default;

  /// Randomises zero `parameters`, except those that write the outputs.
  virtual void initialise_parameters(std::span<Parameter> parameters,
                                     const InitialisationOptions& options,
                                     RandomStream& random) const = 0;
  /// [P, B, outputs] from `inputs` [P, B, inputs], in plain LibTorch. Each of `parameters` is
  /// transposed: a matrix is [P, columns, rows] and a vector [P, 1, rows].
  virtual Tensor forward(std::span<const Tensor> parameters, const Tensor& inputs) const = 0;
  /// [P, outputs, B] from the buffers `flat` [P, flat_size]. Override it to use kernels.
  virtual Tensor forward_flat(const Tensor& flat, const Tensor& inputs,
                              kernels::Precision precision) const;
  /// Adds the constants of `policy`, which must outlive the result.
  virtual OnnxNetwork export_onnx(OnnxGraph& graph, const Policy& policy) const = 0;

  /// Names, shapes and roles, without values.
  const std::vector<Parameter>& parameters() const { return parameters_; }
  std::int64_t flat_size() const { return flat_size_; }
  void pack_parameters(std::span<const Parameter> parameters, float* flat) const;
  void unpack_parameters(const float* flat, std::span<Parameter> parameters) const;
  /// [flat_size]: 1 in the matrices, to which weight decay applies, and 0 in the vectors.
  Tensor make_decay_mask() const;
  /// The number of floats that one policy's training step touches on a batch of `row_count` rows.
  std::int64_t estimate_working_set(std::int64_t row_count) const;

 private:
  std::vector<Parameter> parameters_;
  std::vector<std::int64_t> block_sizes_;
  std::int64_t flat_size_ = 0;
};

using BackboneFactory = std::shared_ptr<const Backbone>(const Architecture& architecture,
                                                        int input_count, int output_count);
BackboneFactory make_mlp;

/// Lets architectures and saved policies name a backbone. Throws if the name is taken.
void register_backbone(std::string name, BackboneFactory* factory);
/// Throws std::runtime_error unless the policy's backbone is registered.
std::shared_ptr<const Backbone> make_backbone(const Policy& policy);

}  // namespace policyfit
