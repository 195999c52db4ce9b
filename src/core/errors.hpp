#pragma once

#include <stdexcept>
#include <utility>

#include <fmt/format.h>

namespace policyfit {

/// Invalid user input; the program exits with status 2. The message gives the location and the fix.
class InputError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

}  // namespace policyfit
