#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

#include "core/errors.hpp"
#include "core/random.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "support/files.hpp"

using namespace policyfit;
using Catch::Approx;

TEST_CASE("child streams are reproducible and differ by name and index") {
  const RandomStream root(7);
  CHECK(root.make_child("a", 1)() == root.make_child("a", 1)());
  CHECK(root.make_child("a", 1)() != root.make_child("a", 2)());
  CHECK(root.make_child("a", 1)() != root.make_child("b", 1)());
  CHECK(root.make_child("a", 1)() != RandomStream(8).make_child("a", 1)());
}

TEST_CASE("intervals match their textbook values") {
  const Estimate student = estimate_mean(std::vector{1.0, 2.0, 3.0, 4.0});
  CHECK(student.mean + *student.compute_margin() == Approx(2.5 + 3.182446 * 0.645497));
  CHECK_FALSE(estimate_mean(std::vector{1.0}).compute_margin());
  CHECK(compute_chi_squared_quantile(2, 0.01) == Approx(9.210340));
  CHECK(compute_wilson_interval(0, 10).high == Approx(0.277533));
  CHECK(compute_wilson_interval(0.5, 100).low == Approx(0.403832));
}

TEST_CASE("text is truncated at UTF-8 character boundaries") {
  CHECK(truncate_utf8("aé!", 2) == "aé");
  CHECK(truncate_utf8("aé!", 9) == "aé!");
  CHECK(escape_text("a\né!", 3) == "a\\x0aé...");
}

TEST_CASE("a misspelt word matches its candidate and an unrelated word matches none") {
  const std::vector<std::string> words = {"seeds", "steps", "learning_rate"};
  CHECK(find_nearest_word("Learningrate", words) == "learning_rate");
  CHECK_FALSE(find_nearest_word("obstacle", words));
}

TEST_CASE("a failed write leaves no temporary file") {
  const testing::TemporaryDirectory scratch;
  CHECK(read_file(scratch.create_file("existing/file", "kept")) == "kept");
  CHECK_THROWS_AS(write_file(scratch.path() / "existing", "text"), std::system_error);
  CHECK(std::distance(std::filesystem::directory_iterator(scratch.path()), {}) == 1);
  CHECK_THROWS_AS(read_file(scratch.path() / "missing"), InputError);
}
