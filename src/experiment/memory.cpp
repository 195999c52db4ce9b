#include "experiment/memory.hpp"

#include <algorithm>
#include <map>

#include <c10/util/Exception.h>
#include <fmt/format.h>

#include "sources/source.hpp"

namespace policyfit {
namespace {

/// Approximate bytes for each part of the run, keyed by the advice that reduces them.
std::map<std::string, double> estimate_memory_usage(const Study& study) {
  std::map<std::string, double> usage;
  const auto record_usage = [&](const std::string& advice, double bytes) {
    usage[advice] = std::max(usage[advice], bytes);
  };
  for (const auto& [sweep, scenario] : study.points) {
    const double copy_count = scenario.resample ? scenario.seeds + 1 : 1;
    const auto [data_bytes, data_advice] =
        make_source(scenario.demonstrations, {scenario.world})->estimate_memory(copy_count);
    record_usage(data_advice, data_bytes);
    for (const Config& config : scenario.compare) {
      double unit_count = config.policy.components * config.policy.components + 16;
      double weight_total = 0;
      for (double inputs = 8; const int width : config.policy.hidden) {
        unit_count += width;
        weight_total += std::exchange(inputs, width) * width;
      }
      const auto horizon = config.objective.values.find("horizon");
      const bool has_paths = horizon != config.objective.values.end();
      record_usage(fmt::format("lower training.batch from {}{}", config.training.batch_size,
                               has_paths ? ", or objective.horizon" : ""),
                   32.0 * config.training.batch_size * unit_count *
                       (has_paths ? config.objective.number("horizon") : 1));
      record_usage(fmt::format("lower policy.hidden, or seeds from {}", scenario.seeds),
                   64 * weight_total * scenario.seeds);
    }
  }
  return usage;
}

std::runtime_error make_out_of_memory_error(const Study& study) {
  const auto usage = estimate_memory_usage(study);
  const auto largest =
      std::ranges::max_element(usage, {}, [](const auto& entry) { return entry.second; });
  return std::runtime_error(
      fmt::format("out of memory; {}. Fewer --jobs also need less.", largest->first));
}

}  // namespace

void translate_memory_errors(const Study& study, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    throw make_out_of_memory_error(study);
  } catch (const c10::OutOfMemoryError&) {
    throw make_out_of_memory_error(study);
  } catch (const c10::Error& error) {
    // LibTorch's CPU allocator has no exception type of its own.
    if (error.msg().find("DefaultCPUAllocator") == std::string::npos) throw;
    throw make_out_of_memory_error(study);
  }
}

}  // namespace policyfit
