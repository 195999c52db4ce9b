#pragma once

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

namespace policyfit {

/// A thread-safe table of entries with a unique `name`, in order of registration.
template <typename Entry>
class Registry {
 public:
  Registry(const char* kind, std::vector<Entry> entries)
      : kind_(kind), entries_(std::move(entries)) {}

  void add_entry(Entry entry) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::count(entries_, entry.name, &Entry::name) > 0)
      throw std::invalid_argument(fmt::format("{} '{}' is already registered", kind_, entry.name));
    entries_.push_back(std::move(entry));
  }
  Entry find_entry(std::string_view name) const {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, name, &Entry::name);
    if (found != entries_.end()) return *found;
    throw std::runtime_error(fmt::format("{} {:?} is not registered", kind_, name));
  }
  std::vector<Entry> list_entries() const {
    const std::scoped_lock lock(mutex_);
    return entries_;
  }

 private:
  const char* kind_;
  std::vector<Entry> entries_;
  mutable std::mutex mutex_;
};

}  // namespace policyfit
