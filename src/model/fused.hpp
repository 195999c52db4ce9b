#pragma once

#include <array>
#include <functional>

#include <torch/types.h>

namespace policyfit {

using torch::Tensor;

/// Whether the kernels accept this tensor: CPU floats. Doubles and GPU tensors take the plain
/// LibTorch path, which is also the reference in the kernels' tests.
inline bool is_fusable(const Tensor& tensor) {
  return tensor.is_cpu() && tensor.scalar_type() == torch::kFloat;
}

/// An uninitialised CPU float tensor, made without the dispatcher's overhead.
Tensor allocate_floats(at::IntArrayRef sizes);

/// A copy of a contiguous CPU float tensor, outside autograd's graph.
Tensor copy_floats(const Tensor& tensor);

/// Zeros in the shape of `input` if it needs a gradient; undefined otherwise.
Tensor make_zero_gradient(const Tensor& input);

/// One policy's slice of a contiguous float tensor; null for an undefined one.
inline float* get_slice(const Tensor& tensor, std::int64_t policy) {
  if (!tensor.defined()) return nullptr;
  auto* first = static_cast<float*>(tensor.data_ptr());
  return policy == 0 ? first : first + policy * tensor.strides()[0];
}

/// From the result's contiguous gradient to the gradients of two inputs.
using BackwardFunction = std::function<std::array<Tensor, 2>(const Tensor&)>;

/// Records `result` in autograd's graph as one operator on `first` and `second`, which may be
/// undefined. `backward` must hold `result` only through `tensor_data()`, or the graph would leak.
Tensor attach_backward(Tensor result, const Tensor& first, const Tensor& second,
                       BackwardFunction backward);

/// The same for an operator on one `input` that nothing else reads. If a fused operator produced
/// `input`, both become one node, since autograd's engine takes about 3 µs for each.
Tensor fuse_unary_operator(Tensor result, const Tensor& input,
                           std::function<Tensor(const Tensor&)> backward);

/// `beta` · `log_q` − `log_p`, which nothing else reads. Two fused log densities of the same
/// points, whose parameters need no gradient, become one node.
Tensor compute_log_ratio(const Tensor& log_q, const Tensor& log_p, double beta);

/// `total` += `values`, outside autograd's graph. Both are contiguous and have the same shape.
void accumulate_into(const Tensor& total, const Tensor& values);

/// [P, C, R] from [P, R, C], contiguous.
Tensor transpose_matrices(const Tensor& values);

/// [P]: `factor` times the mean of each policy's `values` [P, ...].
Tensor compute_policy_means(const Tensor& values, double factor = 1);

/// [P]: the mean of each policy's (values − target)².
Tensor compute_mse(const Tensor& values, const Tensor& target);

}  // namespace policyfit
