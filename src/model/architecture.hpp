#pragma once

#include <string>
#include <vector>

#include "data/window.hpp"
#include "exact/squash.hpp"
#include "kernels/network_shape.hpp"
#include "model/head_definition.hpp"

namespace policyfit {

/// Whether the actions within one Gaussian are independent or correlated.
enum class Covariance { diagonal, full };

/// A full covariance takes A (A − 1) / 2 outputs for each component.
constexpr int max_correlated_actions = 64;
constexpr const char* mlp_backbone = "mlp";

struct Architecture {
  HeadDefinition head = heads::gaussian;
  int components = 1;  ///< 1 unless the head is a mixture or has a gate.
  std::vector<int> hidden = {64, 64};
  Activation activation = Activation::tanh;
  Covariance covariance = Covariance::diagonal;
  std::vector<Interval> bounds{};  ///< Empty, one for all actions, or one per action of a step.
  Window window{};
  int flow_steps = 24;  ///< Integration steps per sample of a flow.
  std::string backbone = mlp_backbone;

  bool has_same_backbone(const Architecture& other) const {
    return backbone == other.backbone && hidden == other.hidden && activation == other.activation;
  }
  std::optional<Squash> get_squash(std::size_t action) const {
    return bounds.empty() ? std::nullopt : std::optional(Squash(bounds[action % bounds.size()]));
  }
  bool operator==(const Architecture&) const = default;
};

}  // namespace policyfit
