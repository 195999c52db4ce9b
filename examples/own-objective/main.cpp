// Adds an objective to policyfit from outside, and runs a scenario that names it.
#include <cstdio>

#include <fmt/format.h>

#include "experiment/run.hpp"
#include "objectives/divergence.hpp"
#include "objectives/objective.hpp"

using namespace policyfit;

namespace {

/// The squared Hellinger distance ½ ∫ (√p − √q)², for each policy.
Tensor hellinger(const Distribution& q, Batch& batch) {
  return estimate_divergence(q, batch, [](const Tensor& log_p, const Tensor& log_q) {
    return ((log_p / 2).exp() - (log_q / 2).exp()).square() / 2;
  });
}

void print(const ConfigResult& config) {
  for (const SeedGroup& group : config.groups) {
    fmt::println("{}: mean {:.1f}, sd {:.1f} ({} seeds)", config.name, group.mean[0], group.sd[0],
                 group.seeds.size());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: own_objective SCENARIO");
  register_objective({.definition = {"hellinger", "The squared Hellinger distance"},
                      .make_loss = [](const ObjectiveOptions&) { return hellinger; }});

  const RunOutcome outcome = run_scenario({.scenario = argv[1]});
  for (const ConfigResult& config : outcome.result->results) print(config);
  fmt::println("The report and the policies are in {}", outcome.folder.string());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
