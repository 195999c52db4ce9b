#pragma once

#include <string>

namespace policyfit {

/// The versions of policyfit and of the LibTorch it was built with, in one line.
std::string format_version();

/// A checksum of this library's code, which identifies the build.
std::string get_build_checksum();

}  // namespace policyfit
