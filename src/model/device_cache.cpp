#include "model/device_cache.hpp"

#include <mutex>
#include <vector>

namespace policyfit {

torch::Tensor get_device_copy(const torch::Tensor& constant, torch::TensorOptions options) {
  const auto has_options = [&](const torch::Tensor& tensor) {
    return tensor.device() == options.device() && tensor.dtype() == options.dtype();
  };
  if (has_options(constant)) return constant;
  struct CacheEntry {
    c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> source;
    torch::Tensor tensor;
  };
  static std::mutex mutex;
  // Never destroyed, since the GPU driver may be unloaded before static destructors run.
  static auto& cache = *new std::vector<CacheEntry>();
  const std::scoped_lock lock(mutex);
  for (const CacheEntry& entry : cache) {
    if (entry.source._unsafe_get_target() == constant.unsafeGetTensorImpl() &&
        has_options(entry.tensor))
      return entry.tensor;
  }
  std::erase_if(cache, [](const CacheEntry& entry) { return entry.source.expired(); });
  cache.push_back({decltype(CacheEntry::source)(constant.getIntrusivePtr()), constant.to(options)});
  return cache.back().tensor;
}

}  // namespace policyfit
