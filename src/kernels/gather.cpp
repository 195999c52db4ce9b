#include "kernels/gather.hpp"

#include <array>
#include <cstring>

namespace policyfit::kernels {
namespace {

using Index = std::ptrdiff_t;

/// Random rows miss the cache. Prefetching all of them lets the misses overlap.
void prefetch_rows(const float* table, Index width, std::span<const std::uint32_t> rows) {
  for (const std::uint32_t row : rows) {
    __builtin_prefetch(table + row * width);
    __builtin_prefetch(table + row * width + width - 1);
  }
}

/// Copies in blocks of a compile-time size, for which memcpy compiles to single moves.
template <Index BlockSize>
void copy_rows(const float* table, Index width, std::span<const std::uint32_t> rows,
               float* destination) {
  for (const std::uint32_t row : rows) {
    const float* source = table + row * width;
    for (Index i = 0; i + BlockSize < width; i += BlockSize)
      std::memcpy(destination + i, source + i, BlockSize * sizeof(float));
    std::memcpy(destination + width - BlockSize, source + width - BlockSize,
                BlockSize * sizeof(float));
    destination += width;
  }
}

}  // namespace

void gather_rows(const float* table, Index width, std::span<const std::uint32_t> rows,
                 float* destination) {
  prefetch_rows(table, width, rows);
  (width >= 16  ? copy_rows<16>
   : width >= 4 ? copy_rows<4>
                : copy_rows<1>)(table, width, rows, destination);
}

void gather_columns(const float* table, Index width, std::span<const std::uint32_t> rows,
                    float* destination) {
  prefetch_rows(table, width, rows);
  const Index count = std::ssize(rows);
  Index first = 0;
  for (; first + 4 <= count; first += 4) {  // Four rows at a time make one wide store.
    const auto get_row = [&](Index i) { return table + rows[first + i] * width; };
    const std::array sources = {get_row(0), get_row(1), get_row(2), get_row(3)};
    for (Index i = 0; i < width; ++i) {
      const std::array values = {sources[0][i], sources[1][i], sources[2][i], sources[3][i]};
      std::memcpy(destination + i * count + first, values.data(), sizeof(values));
    }
  }
  for (; first < count; ++first) {
    for (Index i = 0; i < width; ++i)
      destination[i * count + first] = table[rows[first] * width + i];
  }
}

}  // namespace policyfit::kernels
