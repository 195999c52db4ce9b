#pragma once

#include "kernels/mixture.hpp"
#include "model/onnx_graph.hpp"

namespace policyfit {

/// Declares the outputs of a Gaussian head's ONNX model, which docs/policies.md lists.
void export_gaussians(OnnxGraph& graph, const OnnxGraph::Value& outputs, MixtureLayout layout,
                      const Policy& policy);

}  // namespace policyfit
