#include "model/fused.hpp"

#include <numeric>

#include <ATen/EmptyTensor.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>

#include "kernels/network.hpp"

namespace policyfit {
namespace {

struct FusedOperator final : torch::autograd::Node {
  FusedOperator(BackwardFunction function, const Tensor& first, const Tensor& second)
      : backward(std::move(function)), inputs{first, second}, versions(get_versions()) {}

  std::vector<Tensor> apply(std::vector<Tensor>&& gradients) override {
    TORCH_CHECK(!at::GradMode::is_enabled(),
                "the network, log_prob, draw and expectation have no second derivative, which "
                "create_graph requires; write that term out with q.means() and q.log_sds()");
    TORCH_CHECK(versions == get_versions(),
                "a tensor was changed in place after log_prob, expectation or policy had read it; "
                "write x = x + y for x += y");
    if (!gradients[0].defined()) return std::vector<Tensor>(2);
    auto [first, second] = backward(gradients[0].contiguous());
    return {std::move(first), std::move(second)};
  }

  std::array<std::int64_t, 2> get_versions() const {
    const auto get_version = [](const Tensor& input) {
      return input.defined() ? input._version() : 0;
    };
    return {get_version(inputs[0]), get_version(inputs[1])};
  }

  BackwardFunction backward;
  std::array<Tensor, 2> inputs;
  std::array<std::int64_t, 2> versions;
};

const FusedOperator* find_producer(const Tensor& tensor) {
  return dynamic_cast<const FusedOperator*>(tensor.grad_fn().get());
}

/// factor · first − second, for contiguous CPU floats of one shape.
Tensor subtract_floats(float factor, const Tensor& first, const Tensor& second) {
  Tensor result = allocate_floats(first.sizes());
  std::transform(get_slice(first, 0), get_slice(first, 0) + first.numel(), get_slice(second, 0),
                 get_slice(result, 0), [factor](float a, float b) { return factor * a - b; });
  return result;
}

}  // namespace

Tensor allocate_floats(at::IntArrayRef sizes) {
  return at::detail::empty_cpu(sizes, torch::kFloat);
}

Tensor copy_floats(const Tensor& tensor) {
  Tensor copy = allocate_floats(tensor.sizes());
  std::copy_n(get_slice(tensor, 0), tensor.numel(), get_slice(copy, 0));
  return copy;
}

Tensor make_zero_gradient(const Tensor& input) {
  if (!input.defined() || !input.requires_grad()) return {};
  Tensor gradient = allocate_floats(input.sizes());
  std::fill_n(get_slice(gradient, 0), gradient.numel(), 0.0F);
  return gradient;
}

Tensor attach_backward(Tensor result, const Tensor& first, const Tensor& second,
                       BackwardFunction backward) {
  if (!torch::autograd::compute_requires_grad(first, second)) return result;
  const decltype(torch::autograd::Edge::function) node(std::unique_ptr<torch::autograd::Node>(
      new FusedOperator(std::move(backward), first, second)));
  node->set_next_edges(torch::autograd::collect_next_edges(first, second));
  torch::autograd::set_history(result, node);
  return result;
}

Tensor fuse_unary_operator(Tensor result, const Tensor& input,
                           std::function<Tensor(const Tensor&)> backward) {
  if (const auto* producer = find_producer(input)) {
    return attach_backward(std::move(result), producer->inputs[0], producer->inputs[1],
                           [inner = producer->backward, outer = std::move(backward)](
                               const Tensor& gradient) { return inner(outer(gradient)); });
  }
  return attach_backward(std::move(result), input, {},
                         [outer = std::move(backward)](const Tensor& gradient) {
                           return std::array{outer(gradient), Tensor()};
                         });
}

Tensor compute_log_ratio(const Tensor& log_q, const Tensor& log_p, double beta) {
  const FusedOperator* q = find_producer(log_q);
  const FusedOperator* p = find_producer(log_p);
  if (q == nullptr || p == nullptr || q->inputs[0].requires_grad() ||
      p->inputs[0].requires_grad() || !q->inputs[1].is_same(p->inputs[1]))
    return (beta == 1 ? log_q : beta * log_q) - log_p;
  const auto factor = static_cast<float>(beta);
  const auto backward = [factor, of_q = q->backward, of_p = p->backward](const Tensor& gradient) {
    return std::array{subtract_floats(factor, of_q(gradient)[1], of_p(gradient)[1]), Tensor()};
  };
  return attach_backward(subtract_floats(factor, log_q, log_p), q->inputs[1], {}, backward);
}

void accumulate_into(const Tensor& total, const Tensor& values) {
  if (!is_fusable(total) || !is_fusable(values)) return static_cast<void>(total.add_(values));
  float* sums = get_slice(total, 0);
  std::transform(sums, sums + total.numel(), get_slice(values, 0), sums, std::plus());
}

Tensor transpose_matrices(const Tensor& values) {
  if (!is_fusable(values) || values.requires_grad() || !values.is_contiguous())
    return values.transpose(1, 2).contiguous();
  const auto [rows, columns] = std::pair(values.size(1), values.size(2));
  Tensor result = allocate_floats({values.size(0), columns, rows});
  for (std::int64_t p = 0; p < values.size(0); ++p)
    kernels::transpose_matrix(get_slice(values, p), columns, rows, columns, get_slice(result, p),
                              rows);
  return result;
}

Tensor compute_policy_means(const Tensor& values, double factor) {
  if (!is_fusable(values)) return values.flatten(1).mean(1) * factor;
  const Tensor terms = values.contiguous();
  const std::int64_t count = terms.numel() / terms.size(0);
  const double weight = factor / static_cast<double>(count);
  const Tensor result = allocate_floats({terms.size(0)});
  for (std::int64_t p = 0; p < terms.size(0); ++p)
    *get_slice(result, p) =
        static_cast<float>(weight * std::reduce(get_slice(terms, p), get_slice(terms, p) + count,
                                                0.0, std::plus<double>()));
  return fuse_unary_operator(result, terms, [terms, count, weight](const Tensor& gradient) {
    Tensor input = allocate_floats(terms.sizes());
    for (std::int64_t p = 0; p < terms.size(0); ++p)
      std::fill_n(get_slice(input, p), count, static_cast<float>(weight * *get_slice(gradient, p)));
    return input;
  });
}

Tensor compute_mse(const Tensor& values, const Tensor& target) {
  if (!is_fusable(values) || !is_fusable(target) || target.requires_grad() ||
      values.sizes() != target.sizes())
    return compute_policy_means((values - target).square());
  const Tensor differences = copy_floats(values.contiguous());
  const Tensor targets = target.contiguous();
  const std::int64_t count = differences.numel() / differences.size(0);
  const Tensor result = allocate_floats({differences.size(0)});
  for (std::int64_t p = 0; p < differences.size(0); ++p) {
    float* errors = get_slice(differences, p);
    std::transform(errors, errors + count, get_slice(targets, p), errors, std::minus());
    *get_slice(result, p) =
        std::transform_reduce(errors, errors + count, errors, 0.0F) / static_cast<float>(count);
  }
  return attach_backward(result, values, {}, [differences, count](const Tensor& gradient) {
    const Tensor input = allocate_floats(differences.sizes());
    for (std::int64_t p = 0; p < differences.size(0); ++p) {
      const float factor = 2 * *get_slice(gradient, p) / static_cast<float>(count);
      std::transform(get_slice(differences, p), get_slice(differences, p) + count,
                     get_slice(input, p), [=](float error) { return factor * error; });
    }
    return std::array{input, Tensor()};
  });
}

}  // namespace policyfit
