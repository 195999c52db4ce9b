#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "data/demonstrations.hpp"

namespace policyfit {

/// Reads each distinct selection of files and columns once. Loading a new one is not thread-safe.
class LogCache {
 public:
  using Entry = std::pair<FileSource, std::shared_ptr<const Demonstrations>>;

  /// `memory_tables`, which file names may refer to, must outlive the cache.
  explicit LogCache(std::span<const MemoryTable> memory_tables) : tables(memory_tables) {}

  std::shared_ptr<const Demonstrations> load(const FileSource& files) {
    const auto found = std::ranges::find(entries_, files, &Entry::first);
    if (found != entries_.end()) return found->second;
    auto rows = std::make_shared<const Demonstrations>(load_demonstrations(files, tables));
    return entries_.emplace_back(files, std::move(rows)).second;
  }
  std::span<const Entry> entries() const { return entries_; }

  const std::span<const MemoryTable> tables;

 private:
  std::vector<Entry> entries_;
};

}  // namespace policyfit
