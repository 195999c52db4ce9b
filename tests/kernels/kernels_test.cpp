// Buffers have exactly the documented sizes, so that the sanitizers detect any overrun. The
// operator tests compare the kernels with LibTorch.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <catch2/catch_approx.hpp>

#include "core/random.hpp"
#include "exact/mixture.hpp"
#include "kernels/adam.hpp"
#include "kernels/gather.hpp"
#include "kernels/mixture.hpp"
#include "kernels/network.hpp"
#include "support/instruction_sets.hpp"

using namespace policyfit;
using Catch::Approx;
using FloatVector = std::vector<float>;

namespace {

FloatVector sample_normals(RandomStream& random, std::ptrdiff_t count) {
  FloatVector values(count);
  for (float& value : values) value = static_cast<float>(random.draw_normal());
  return values;
}

double compute_dot_product(const FloatVector& first, const FloatVector& second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
}

FloatVector make_random_parameters(const NetworkShape& shape, RandomStream& random) {
  FloatVector parameters(shape.parameter_count());
  for (const LayerLayout& layer : shape.layers) {
    for (std::ptrdiff_t i = 0; i < (layer.input_count + 1) * layer.output_count; ++i) {
      parameters[layer.get_weight_index(i / layer.output_count, i % layer.output_count)] =
          static_cast<float>(random.draw_normal() / std::sqrt(layer.input_count + 1));
    }
  }
  return parameters;
}

/// Σ weights · outputs at `pass.parameters + step · direction`, by scalar loops in double
/// precision.
double evaluate_reference_network(const kernels::NetworkPass& pass, const FloatVector& weights,
                                  const FloatVector& direction, double step) {
  const auto parameter = [&](std::ptrdiff_t i) { return pass.parameters[i] + step * direction[i]; };
  double total = 0;
  for (std::ptrdiff_t row = 0; row < pass.row_count; ++row) {
    const float* inputs = pass.inputs + row * pass.shape.input_count();
    std::vector<double> values(inputs, inputs + pass.shape.input_count());
    for (const LayerLayout& layer : pass.shape.layers) {
      std::vector<double> next(layer.output_count);
      for (std::ptrdiff_t unit = 0; unit < layer.output_count; ++unit) {
        double sum = parameter(layer.get_bias_index(unit));
        for (std::ptrdiff_t i = 0; i < layer.input_count; ++i)
          sum += values[i] * parameter(layer.get_weight_index(i, unit));
        next[unit] =
            pass.shape.activation == Activation::tanh ? std::tanh(sum) : std::max(sum, 0.0);
        if (&layer == &pass.shape.layers.back())
          total += sum * weights[unit * pass.row_count + row];
      }
      values = next;
    }
  }
  return total;
}

}  // namespace

TEST_CASE("the network kernel matches a scalar reference and its finite differences") {
  testing::for_each_instruction_set([] {
    RandomStream random(1);
    for (int trial = 0; trial < 24; ++trial) {
      std::vector<int> hidden(trial % 4);
      for (int& width : hidden) width = 1 + static_cast<int>(random.draw_index(70));
      const NetworkShape shape(trial % 7, hidden, 1 + trial % 5,
                               trial % 3 == 0 ? Activation::relu : Activation::tanh);
      const auto row_count =
          static_cast<std::ptrdiff_t>(1 + random.draw_index(trial % 2 == 0 ? 10 : 150));
      CAPTURE(trial, hidden, row_count);
      const FloatVector parameters = make_random_parameters(shape, random);
      const FloatVector inputs = sample_normals(random, row_count * shape.input_count());
      const FloatVector weights = sample_normals(random, row_count * shape.output_count());
      FloatVector activations(kernels::compute_activation_size(shape, row_count));
      FloatVector outputs(weights.size());
      FloatVector gradient(parameters.size(), NAN);
      const kernels::NetworkPass pass{shape, parameters.data(), inputs.data(), row_count,
                                      activations.data()};
      kernels::forward(pass, outputs.data());
      kernels::backward(pass, weights.data(), gradient.data());

      const FloatVector direction = make_random_parameters(shape, random);
      const auto evaluate_reference = [&](double step) {
        return evaluate_reference_network(pass, weights, direction, step);
      };
      CHECK(compute_dot_product(outputs, weights) == Approx(evaluate_reference(0)).margin(1e-4));
      CHECK(compute_dot_product(gradient, direction) ==
            Approx((evaluate_reference(1e-8) - evaluate_reference(-1e-8)) / 2e-8).margin(2e-4));
      FloatVector inference_outputs(outputs.size());
      kernels::forward({shape, parameters.data(), inputs.data(), row_count},
                       inference_outputs.data());
      CHECK(inference_outputs == outputs);
    }
  });
}

TEST_CASE("mixed precision stays within a few thousandths of single, at any scale and shape") {
  testing::for_each_instruction_set([] {
    RandomStream random(2);
    const auto sample_size = [&](int upper_bound) {
      return 32 + static_cast<int>(random.draw_index(upper_bound - 32));
    };
    for (int trial = 0; trial < 16; ++trial) {
      const bool relu = trial % 4 == 3;
      const NetworkShape shape(trial % 2 == 0 ? 3 : sample_size(100),
                               {2 * sample_size(70), sample_size(140), 2 * sample_size(40)},
                               1 + trial % 11, relu ? Activation::relu : Activation::tanh);
      const std::ptrdiff_t row_count = trial % 5 == 0 ? sample_size(200) : 2 * sample_size(100);
      CAPTURE(trial, row_count);
      const FloatVector parameters = make_random_parameters(shape, random);
      const FloatVector inputs = sample_normals(random, row_count * shape.input_count());
      FloatVector weights = sample_normals(random, row_count * shape.output_count());
      for (float& weight : weights) weight *= std::pow(10.0F, static_cast<float>(trial - 8));
      const auto run_passes = [&](kernels::Precision precision) {
        FloatVector activations(kernels::compute_activation_size(shape, row_count));
        std::array results = {FloatVector(weights.size()), FloatVector(parameters.size(), NAN),
                              FloatVector(inputs.size())};
        const kernels::NetworkPass pass{shape,     parameters.data(),  inputs.data(),
                                        row_count, activations.data(), precision};
        kernels::forward(pass, results[0].data());
        kernels::backward(pass, weights.data(), results[1].data(), results[2].data());
        return results;
      };
      const auto compute_relative_error = [](FloatVector actual, const FloatVector& expected) {
        std::ranges::transform(actual, expected, actual.begin(), std::minus());
        return std::sqrt(compute_dot_product(actual, actual) /
                         compute_dot_product(expected, expected));
      };
      const auto single_results = run_passes(kernels::Precision::single);
      const auto mixed_results = run_passes(kernels::Precision::mixed);
      CHECK(compute_relative_error(mixed_results[0], single_results[0]) < 2e-3);
      // Quantisation flips the few ReLUs near 0, where the derivative is discontinuous.
      for (const std::size_t i : {1, 2})
        CHECK(compute_relative_error(mixed_results[i], single_results[i]) < (relu ? 0.05 : 3e-3));
    }
  });
}

TEST_CASE("quantised products do not overflow when every element has the maximum magnitude") {
  const NetworkShape shape(1, {1024, 1024}, 1, Activation::relu);
  const FloatVector parameters(shape.parameter_count(), 1);
  const FloatVector ones(64, 1);
  testing::for_each_instruction_set([&] {
    FloatVector activations(kernels::compute_activation_size(shape, 64)), outputs(64),
        gradient(parameters.size());
    const kernels::NetworkPass pass{shape, parameters.data(),  ones.data(),
                                    64,    activations.data(), kernels::Precision::mixed};
    kernels::forward(pass, outputs.data());
    kernels::backward(pass, ones.data(), gradient.data());
    CHECK(outputs[5] == Approx(1024 * 2049 + 1));
    CHECK(gradient[shape.layers[1].get_weight_index(7, 9)] == Approx(64 * 2));
    CHECK(gradient[shape.layers[0].get_weight_index(0, 9)] == Approx(64 * 1024));
  });
}

TEST_CASE("the kernel's tanh is within 5e-7 everywhere") {
  const NetworkShape shape(1, {1}, 1, Activation::tanh);
  FloatVector parameters(shape.parameter_count());
  for (const LayerLayout& layer : shape.layers) parameters[layer.get_weight_index(0, 0)] = 1;
  FloatVector inputs = {-1e30F, 1e30F};
  for (int i = -12000; i <= 12000; ++i) inputs.push_back(static_cast<float>(i) / 1000);
  testing::for_each_instruction_set([&] {
    FloatVector outputs(inputs.size());
    kernels::forward({shape, parameters.data(), inputs.data(), std::ssize(inputs)}, outputs.data());
    double max_error = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      max_error =
          std::max(max_error, std::abs(outputs[i] - std::tanh(static_cast<double>(inputs[i]))));
    }
    CHECK(max_error < 5e-7);
  });
}

TEST_CASE("the mixture kernels match the scalar density and are invariant to a shift") {
  testing::for_each_instruction_set([] {
    RandomStream random(2);
    for (int trial = 0; trial < 20; ++trial) {
      const MixtureLayout layout{1 + trial % 4, 1};
      const auto batch_size = static_cast<std::ptrdiff_t>(1 + random.draw_index(40));
      const std::ptrdiff_t column_count = trial % 3 == 0 ? 1 : batch_size;
      const FloatVector sd_limits = {0.2F, 1e9F};
      FloatVector packed = sample_normals(random, layout.row_count() * column_count);
      kernels::apply_head(layout, sd_limits.data(), column_count, packed.data());
      const kernels::MixtureBatch q{layout, packed.data(), column_count, batch_size};
      const FloatVector noise = sample_normals(random, layout.component_count * batch_size);
      FloatVector x(noise.size());
      FloatVector log_q(noise.size());
      kernels::draw_samples(q, noise.data(), x.data());
      kernels::log_prob(q, x.data(), layout.component_count, log_q.data());
      for (std::ptrdiff_t i = 0; i < std::ssize(x); ++i) {
        const auto get_parameter = [&](std::ptrdiff_t row) {
          return packed[row * column_count + i % column_count];
        };
        Mixture mixture;
        for (std::ptrdiff_t k = 0; k < layout.component_count; ++k) {
          mixture.push_back({layout.component_count > 1
                                 ? std::exp(get_parameter(layout.get_log_weight_row(k)))
                                 : 1,
                             get_parameter(layout.get_mean_row(k, 0)),
                             std::exp(get_parameter(layout.get_log_sd_row(k, 0)))});
        }
        CHECK(log_q[i] == Approx(compute_log_density(mixture, x[i])).margin(1e-5));
      }
      CHECK(kernels::compute_expectation(q, FloatVector(x.size(), 1).data()) == Approx(1));

      // Shifting every mean shifts the samples equally, so E_q[log q] is unchanged.
      FloatVector gradient(packed.size());
      FloatVector log_q_gradient(x.size());
      FloatVector x_gradient(x.size());
      kernels::compute_expectation_backward(q, log_q.data(), 1,
                                            layout.component_count > 1 ? gradient.data() : nullptr,
                                            log_q_gradient.data());
      kernels::log_prob_backward(q, x.data(), layout.component_count, log_q.data(),
                                 log_q_gradient.data(), gradient.data(), x_gradient.data());
      kernels::draw_samples_backward(q, noise.data(), x_gradient.data(), gradient.data());
      kernels::apply_head_backward({layout, packed.data(), column_count, column_count},
                                   sd_limits.data(), gradient.data());
      CHECK(std::accumulate(gradient.begin(),
                            gradient.begin() + layout.component_count * column_count,
                            0.0) == Approx(0).margin(1e-5));
    }
  });
}

TEST_CASE("the Adam kernel matches the reference update") {
  testing::for_each_instruction_set([] {
    FloatVector m(32, 1);
    FloatVector v(32, 4);
    FloatVector parameters(32, 10);
    kernels::apply_adam_step({0.5F, 0.9F, 0.75F, 0.25F}, 32, FloatVector(32, 2).data(), m.data(),
                             v.data(), parameters.data());
    CHECK(parameters.front() == Approx(10 - 0.5 * 1.1 / (2 + 0.25)));
    CHECK(parameters.back() == parameters.front());
  });
}

TEST_CASE("gather copies the indexed rows, row-major or transposed") {
  RandomStream random(3);
  for (std::ptrdiff_t width = 1; width < 40; ++width) {
    const FloatVector table = sample_normals(random, 9 * width);
    std::vector<std::uint32_t> indices(1 + random.draw_index(12));
    RowSampler(9, {}).draw_rows(random, indices);
    FloatVector by_row(indices.size() * width);
    FloatVector by_column(by_row.size());
    kernels::gather_rows(table.data(), width, indices, by_row.data());
    kernels::gather_columns(table.data(), width, indices, by_column.data());
    for (std::size_t i = 0; i < by_row.size(); ++i) {
      REQUIRE(by_row[i] == table[indices[i / width] * width + i % width]);
      REQUIRE(by_column[i % width * indices.size() + i / width] == by_row[i]);
    }
  }
}
