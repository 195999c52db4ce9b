#include "experiment/version.hpp"

#include <fmt/format.h>
#include <torch/version.h>

#include "core/files.hpp"

namespace policyfit {

std::string format_version() {
  return "policyfit " POLICYFIT_VERSION " (LibTorch " TORCH_VERSION ")";
}

std::string get_build_checksum() {
  static const std::string checksum =
      fmt::format("{:016x}", std::hash<std::string>()(read_file(get_library_path())));
  return checksum;
}

}  // namespace policyfit
