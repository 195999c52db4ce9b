#include "model/backbone.hpp"

#include "model/head.hpp"
#include "model/registry.hpp"

namespace policyfit {
namespace {

struct BackboneEntry {
  std::string name;
  BackboneFactory* factory;
};

Registry<BackboneEntry>& get_backbone_registry() {
  static Registry<BackboneEntry> registry("backbone", {{mlp_backbone, make_mlp}});
  return registry;
}

/// Calls `visit` with each value of `parameters` and its element of the buffer `flat`.
void visit_elements(auto parameters, auto* flat, auto visit) {
  for (auto& parameter : parameters) {
    const auto [rows, columns] = std::pair(parameter.row_count(), parameter.column_count());
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column)
        visit(parameter.values[row * columns + column],
              flat[column * compute_padded_size(rows) + row]);
    }
    flat += columns * compute_padded_size(rows);
  }
}

}  // namespace

void register_backbone(std::string name, BackboneFactory* factory) {
  get_backbone_registry().add_entry({std::move(name), factory});
}

std::shared_ptr<const Backbone> make_backbone(const Policy& policy) {
  const BackboneEntry entry = get_backbone_registry().find_entry(policy.architecture.backbone);
  return entry.factory(policy.architecture, policy.input_count(),
                       make_head(policy)->output_count());
}

Backbone::Backbone(std::vector<Parameter> parameters) : parameters_(std::move(parameters)) {
  for (const Parameter& each : parameters_)
    flat_size_ +=
        block_sizes_.emplace_back(each.column_count() * compute_padded_size(each.row_count()));
}

Tensor Backbone::forward_flat(const Tensor& flat, const Tensor& inputs,
                              kernels::Precision /*precision*/) const {
  // One split allocates one gradient of the buffer's size, where each slice would allocate its own.
  std::vector<Tensor> blocks = flat.split_with_sizes(block_sizes_, 1);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const auto [rows, columns] =
        std::pair(parameters_[i].row_count(), parameters_[i].column_count());
    blocks[i] =
        blocks[i].view({flat.size(0), columns, compute_padded_size(rows)}).slice(2, 0, rows);
  }
  return forward(blocks, inputs).transpose(1, 2);
}

void Backbone::pack_parameters(std::span<const Parameter> parameters, float* flat) const {
  std::fill_n(flat, flat_size_, 0.0F);
  visit_elements(parameters, flat, [](float value, float& element) { element = value; });
}

void Backbone::unpack_parameters(const float* flat, std::span<Parameter> parameters) const {
  visit_elements(parameters, flat, [](float& value, float element) { value = element; });
}

Tensor Backbone::make_decay_mask() const {
  std::vector<float> mask;
  for (std::size_t i = 0; i < parameters_.size(); ++i)
    mask.insert(mask.end(), block_sizes_[i], parameters_[i].is_matrix() ? 1.0F : 0.0F);
  return at::tensor(mask);
}

std::int64_t Backbone::estimate_working_set(std::int64_t row_count) const {
  // Each matrix has its values, its gradient, Adam's two moments and its activations.
  std::int64_t floats = 0;
  for (const Parameter& each : parameters_) {
    if (each.is_matrix())
      floats += (4 * each.column_count() + row_count) * compute_padded_size(each.row_count());
  }
  return floats;
}

}  // namespace policyfit
