#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Both copy the rows of `table` that `rows` indexes. Each row has `width` floats.

namespace policyfit::kernels {

/// Writes `destination` [rows, width].
void gather_rows(const float* table, std::ptrdiff_t width, std::span<const std::uint32_t> rows,
                 float* destination);

/// Writes `destination` [width, rows].
void gather_columns(const float* table, std::ptrdiff_t width, std::span<const std::uint32_t> rows,
                    float* destination);

}  // namespace policyfit::kernels
