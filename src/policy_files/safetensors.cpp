#include "policy_files/safetensors.hpp"

#include <bit>
#include <cstring>

#include "core/errors.hpp"
#include "core/json.hpp"
#include "core/text.hpp"

namespace policyfit {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t length_bytes = sizeof(std::uint64_t);
constexpr std::size_t max_header_bytes = 100'000'000;  ///< As in the reference implementation.
constexpr const char* metadata_key = "__metadata__";

}  // namespace

std::string encode_safetensors(const Safetensors& content) {
  Json header = {{metadata_key, content.metadata}};
  std::string buffer;
  for (const bool is_64_bit : {true, false}) {
    for (const auto& [name, tensor] : content.tensors) {
      if (tensor.dtype.ends_with("64") != is_64_bit) continue;
      header[name] = {{"dtype", tensor.dtype},
                      {"shape", tensor.shape},
                      {"data_offsets", {buffer.size(), buffer.size() + tensor.bytes.size()}}};
      buffer += tensor.bytes;
    }
  }
  std::string text = dump_json(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), length_bytes) + text + buffer;
}

Safetensors decode_safetensors(std::string_view bytes) try {
  if (bytes.size() <= length_bytes || bytes[length_bytes] != '{')
    throw InputError("expected a safetensors JSON header at byte {}", length_bytes);
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  if (const auto limit = std::min(max_header_bytes, bytes.size() - length_bytes); length > limit)
    throw InputError("header length: expected at most {} bytes, got {}", limit, length);
  const std::string_view buffer = bytes.substr(length_bytes + length);
  const Json header = Json::parse(bytes.substr(length_bytes, length), [](int depth, auto, auto&) {
    if (depth > 3) throw InputError("the header's nesting depth exceeds 3");
    return true;
  });

  Safetensors content;
  std::size_t total_size = 0;
  for (const auto& [name, entry] : header.items()) {
    if (name == metadata_key) {
      entry.get_to(content.metadata);
      continue;
    }
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::size_t, std::size_t>>();
    total_size += end - begin;
    if (begin > end || end > buffer.size() || total_size > buffer.size()) {
      throw InputError("tensor '{}': data_offsets [{}, {}] overlap or exceed the buffer size {}",
                       escape_text(name), begin, end, buffer.size());
    }
    content.tensors[name] = {entry.at("dtype"), entry.at("shape"),
                             std::string(buffer.substr(begin, end - begin))};
  }
  if (total_size != buffer.size())
    throw InputError("tensors total {} bytes, but the buffer has {}", total_size, buffer.size());
  return content;
} catch (const Json::exception&) {
  throw InputError("the header is invalid JSON, or an entry has a missing or mistyped field");
}

}  // namespace policyfit
