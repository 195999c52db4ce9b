#include "training/row_batches.hpp"

#include <numbers>

#include <ATen/Context.h>

#include "kernels/gather.hpp"
#include "model/device_cache.hpp"
#include "model/fused.hpp"

namespace policyfit {

DeviceSampler::DeviceSampler(std::span<TrainingState> fits, std::int64_t size,
                             torch::TensorOptions options)
    : fit_count_(std::ssize(fits)),
      size_(size),
      options_(options),
      generator_(at::globalContext().defaultGenerator(options.device()).clone()),
      strata_(torch::arange(size, options.dtype(torch::kDouble))) {
  std::uint64_t seed = 0;
  std::vector<RowSampler> distinct;
  std::vector<Tensor> rows, cdfs;
  std::vector<double> offsets;
  for (TrainingState& fit : fits) {
    seed = RandomStream(seed ^ fit.random())();
    const RowSampler& sampler = fit.data->sampler;
    const auto index = std::ranges::find(distinct, sampler) - distinct.begin();
    offsets.push_back(2.0 * static_cast<double>(index));
    if (index < std::ssize(distinct)) continue;
    const auto [indices, cdf] = distinct.emplace_back(sampler).compute_cdf();
    rows.push_back(at::tensor(indices));
    cdfs.push_back(at::tensor(cdf) + offsets.back());
  }
  generator_.set_current_seed(seed);
  rows_ = torch::cat(rows).to(options.device());
  cdf_ = torch::cat(cdfs).to(options.device());
  cdf_offsets_ = at::tensor(offsets).unsqueeze(1).to(options.device());
}

Tensor DeviceSampler::draw_rows(RowSampling sampling) {
  // On (0, 1], so that a row of zero weight is never selected.
  Tensor u = 1 - at::rand({fit_count_, size_}, generator_, cdf_.options());
  if (sampling == RowSampling::stratified) u = (strata_ + u) / size_;
  return rows_.take(torch::searchsorted(cdf_, u + cdf_offsets_));
}

Tensor DeviceSampler::draw_normal(std::int64_t count) {
  constexpr double limit = 1 - 0x1p-14;  // 4 sds, as on the CPU.
  const Tensor uniform = at::rand({2, fit_count_, 1, count, size_}, generator_, options_);
  const Tensor u =
      (uniform[0].argsort(/*stable=*/false, -1, /*descending=*/false) + uniform[1]) / size_;
  return (2 * u - 1).clamp(-limit, limit).erfinv() * std::numbers::sqrt2;
}

RowBatches::RowBatches(std::span<TrainingState> fits, const PolicyStack& policies,
                       std::int64_t size, RowSampling sampling)
    : fits_(fits), policies_(policies), size_(size), sampling_(sampling) {
  for (TrainingState& fit : fits) {
    observations_.per_fit.push_back(fit.data->observations);
    actions_.per_fit.push_back(fit.data->actions);
    const Target::Cache* cache = fit.data->target ? fit.data->target->get_cache() : nullptr;
    if (cache != nullptr) targets_.per_fit.push_back(cache->parameters);
    if (fit.data->paths) contexts_.push_back({&fit.data->paths->standardisation, &fit.random});
  }
  if (!is_fusable(policies.parameters()))
    device_.emplace(fits, size, policies.parameters().options());
}

void RowBatches::advance_batch() {
  rows_.clear();
  device_rows_.reset();
}

const Tensor& RowBatches::get_device_rows() {
  if (!device_rows_.defined()) device_rows_ = device_->draw_rows(sampling_);
  return device_rows_;
}

std::span<const std::uint32_t> RowBatches::get_rows(std::size_t fit) {
  if (rows_.empty() && device_) {
    const Tensor copy = get_device_rows().to(torch::kCPU, torch::kInt);
    rows_.assign(copy.const_data_ptr<int>(), copy.const_data_ptr<int>() + copy.numel());
  } else if (rows_.empty()) {
    rows_.resize(fits_.size() * size_);
    const auto method = sampling_ == RowSampling::stratified ? &RowSampler::draw_stratified
                                                             : &RowSampler::draw_rows;
    for (std::size_t p = 0; p < fits_.size(); ++p)
      (fits_[p].data->sampler.*method)(fits_[p].random, std::span(rows_).subspan(p * size_, size_));
  }
  return std::span(rows_).subspan(fit * size_, size_);
}

Tensor RowBatches::gather_rows(RowTable& table, Layout layout) {
  const bool transposed = layout == Layout::transposed;
  const std::int64_t policies = std::ssize(fits_);
  const std::int64_t width = table.per_fit[0].size(1);
  const Tensor& like = policies_.parameters();
  if (!device_) {
    const Tensor gathered =
        allocate_floats({policies, transposed ? width : size_, transposed ? size_ : width});
    const auto copy = transposed ? kernels::gather_columns : kernels::gather_rows;
    for (std::int64_t p = 0; p < policies; ++p) {
      copy(get_slice(table.per_fit[p], 0), width, get_rows(p), get_slice(gathered, p));
    }
    return gathered;
  }
  if (!table.joined.defined()) {
    std::map<const void*, std::int64_t> offsets;
    std::vector<Tensor> distinct;
    std::vector<std::int64_t> first_rows;
    for (std::int64_t end = 0; const Tensor& rows : table.per_fit) {
      const auto [entry, is_new] = offsets.try_emplace(rows.const_data_ptr(), end);
      if (is_new) end += distinct.emplace_back(get_device_copy(rows, like.options())).size(0);
      first_rows.push_back(entry->second);
    }
    table.joined = distinct.size() == 1 ? distinct[0] : torch::cat(distinct);
    table.first_rows = at::tensor(first_rows).unsqueeze(1).to(like.device());
  }
  const Tensor gathered = table.joined.index({get_device_rows() + table.first_rows});
  return transposed ? gathered.transpose(1, 2) : gathered;
}

Tensor RowBatches::observations() {
  if (observations_.per_fit[0].size(1) > 0) return gather_rows(observations_, Layout::row_major);
  return torch::empty({std::ssize(fits_), 1, 0}, policies_.parameters().options());
}

Distribution RowBatches::target() {
  TORCH_CHECK(targets_.per_fit.size() == fits_.size(),
              "batch.target: this target cannot be sampled; use batch.log_p");
  const Distribution& p = fits_[0].data->target->get_cache()->first_row;
  if (targets_.per_fit[0].size(0) > 1)
    return p.replace_parameters(gather_rows(targets_, Layout::transposed));
  if (!targets_.joined.defined()) {
    targets_.joined =
        torch::cat(targets_.per_fit).unsqueeze(2).to(policies_.parameters().options());
  }
  return p.replace_parameters(targets_.joined);
}

Tensor RowBatches::log_p(const Tensor& x, const Tensor& observations) {
  if (!observations.defined() && targets_.per_fit.size() == fits_.size())
    return target().log_prob(x);
  const Tensor inputs = observations.defined() ? observations : this->observations();
  const Target* first = fits_[0].data->target.get();
  if (std::ranges::all_of(
          fits_, [&](const TrainingState& fit) { return fit.data->target.get() == first; }))
    return first->log_prob(inputs, x);
  std::vector<Tensor> parts;
  parts.reserve(fits_.size());
  for (std::int64_t p = 0; p < std::ssize(fits_); ++p) {
    parts.push_back(fits_[p].data->target->log_prob(inputs.narrow(0, p, 1), x.narrow(0, p, 1)));
  }
  return torch::cat(parts);
}

Tensor RowBatches::noise(std::int64_t count) {
  if (device_) return device_->draw_normal(count);
  Tensor values = allocate_floats({std::ssize(fits_), 1, count, size_});
  for (std::int64_t p = 0; p < std::ssize(fits_); ++p) {
    fits_[p].random.fill_stratified(std::span(get_slice(values, p), count * size_), size_);
  }
  return values;
}

Tensor RowBatches::draw(const Distribution& source) {
  const Tensor values = noise(source.component_count() * source.action_count());
  return source.draw(source.component_count() == 1 ? values
                                                   : values.view({-1, source.component_count(),
                                                                  source.action_count(), size_}));
}

Tensor RowBatches::choose(const Distribution& source) {
  const Tensor uniform =
      device_ ? device_->draw_uniform() : allocate_floats({std::ssize(fits_), 1, size_});
  for (std::int64_t p = 0; !device_ && p < std::ssize(fits_); ++p) {
    std::generate_n(get_slice(uniform, p), size_, [&] { return fits_[p].random.draw_uniform(); });
  }
  const Tensor cumulative = source.detach().log_weights().exp().cumsum(1).slice(1, 0, -1);
  return (cumulative < uniform).sum(1, true);
}

void RowBatches::check_has_states() const {
  TORCH_CHECK(contexts_.size() == fits_.size(), "this batch has no states; they need a world");
}

Tensor RowBatches::states() {
  check_has_states();
  const auto state_size = static_cast<std::int64_t>(fits_[0].data->paths->states.columns);
  const Tensor gathered = torch::empty({std::ssize(fits_), 1, state_size, size_}, torch::kDouble);
  auto* output = gathered.data_ptr<double>();
  for (std::size_t p = 0; p < fits_.size(); ++p) {
    const Matrix& row_states = fits_[p].data->paths->states;
    for (std::size_t column = 0; column < row_states.columns; ++column) {
      for (const std::uint32_t row : get_rows(p)) *output++ = row_states(row, column);
    }
  }
  return gathered;
}

Paths RowBatches::step(const Tensor& states, const Tensor& actions) {
  check_has_states();
  const PathSpace& space = *fits_[0].data->paths;
  const std::array<std::int64_t, 4> shape = {
      std::ssize(fits_), 1, static_cast<std::int64_t>(space.states.columns), size_};
  TORCH_CHECK(states.sizes() == at::IntArrayRef(shape) && actions.dim() == 4 &&
                  actions.size(0) == shape[0] &&
                  actions.size(2) == space.standardisation.actions.size() &&
                  actions.size(3) == size_,
              "step: expected states ", at::IntArrayRef(shape), " and actions [P, K, A, B], got ",
              states.sizes(), " and ", actions.sizes());
  const Tensor next = space.dynamics->step(states, actions, contexts_);
  return {next, space.dynamics->compute_observations(next, actions.options(), contexts_),
          space.dynamics->is_within_data(next).to(actions.options())};
}

Tensor RowBatches::support_deficit(const Tensor& observations, double quantile) {
  check_has_states();
  TORCH_CHECK(quantile >= 0 && quantile <= 1, "quantile must be in [0, 1], got ", quantile);
  Tensor& level = support_levels_[quantile];
  if (!level.defined()) {
    std::vector<Tensor> parameters;
    std::vector<double> levels;
    for (const TrainingState& fit : fits_) {
      const PathSpace::Support& support = fit.data->paths->get_support(*fit.data);
      support_ = support.density;
      parameters.push_back(support.density.parameters());
      levels.push_back(support.get_quantile(quantile));
    }
    support_ = support_->replace_parameters(torch::cat(parameters).to(observations.options()));
    level = at::tensor(levels).view({-1, 1, 1}).to(observations.options());
  }
  return (level - support_->log_prob(observations)).relu();
}

}  // namespace policyfit
