#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace policyfit {

/// The safetensors format: a header's length in 8 bytes, the header in JSON, then the tensors'
/// values, little-endian and row-major, with no gaps.
struct Safetensors {
  struct Tensor {
    std::string dtype;  ///< Such as F32.
    std::vector<std::int64_t> shape;
    std::string bytes;
  };

  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
};

/// Deterministic. The metadata comes first, and F64 and F32 values are aligned.
std::string encode_safetensors(const Safetensors& content);

/// Throws InputError, without a file name, if `bytes` is truncated or malformed.
Safetensors decode_safetensors(std::string_view bytes);

}  // namespace policyfit
