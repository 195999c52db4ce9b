#pragma once

#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "core/errors.hpp"
#include "data/demonstrations.hpp"
#include "support/files.hpp"

namespace policyfit::testing {

using Names = std::vector<std::string>;
using Values = std::vector<double>;
using LineNumbers = std::vector<std::size_t>;
using EpisodeIndices = std::vector<std::uint32_t>;

/// The steering values of the small sample files.
inline const Values expected_steering = {-20.5, 19.5, -18.5, 23.5};

inline Demonstrations load_file(const Path& file, FileSource source = {.action = {"steering"}}) {
  source.files = {file};
  return load_demonstrations(source);
}

/// Writes `content` to a temporary file and loads it.
inline Demonstrations load_text(std::string_view content,
                                const FileSource& source = {.action = {"steering"}},
                                const Path& name = "log.csv") {
  const TemporaryDirectory scratch;
  return load_file(scratch.create_file(name, content), source);
}

/// Checks that `function` throws an InputError whose message contains all `substrings`.
template <typename Function>
void check_input_error(Function function, const Names& substrings) {
  try {
    function();
    FAIL_CHECK("no InputError thrown; expected: " << substrings.at(0));
  } catch (const InputError& error) {
    const std::string message = error.what();
    for (const std::string& substring : substrings) {
      CAPTURE(message, substring);
      CHECK(message.find(substring) != std::string::npos);
    }
  }
}

}  // namespace policyfit::testing

#define CHECK_INPUT_ERROR(expression, ...) \
  policyfit::testing::check_input_error([&] { (void)(expression); }, {__VA_ARGS__})
