#include "report/notes.hpp"

#include <span>

#include <fmt/ranges.h>

#include "report/format.hpp"

namespace policyfit {
namespace {

struct NoteList : std::vector<std::string> {
  template <typename... Args>
  void append(fmt::format_string<Args...> text, Args&&... args) {
    push_back(fmt::format(text, std::forward<Args>(args)...));
  }
};

}  // namespace

std::vector<std::string> format_diagnostic_notes(const DataDiagnostics& data) {
  NoteList notes;
  if (data.low_row_count)
    notes.append("With only {}, every figure is rough.", format_count(*data.low_row_count, "row"));
  if (const std::span ignored = data.constant_observations; !ignored.empty()) {
    const auto listed = ignored.first(std::min<std::size_t>(ignored.size(), 5));
    const std::size_t omitted = ignored.size() - listed.size();
    notes.append("Policies ignore observations that are constant: '{}'{}.",
                 fmt::join(listed, "', '"),
                 omitted > 0 ? fmt::format(" and {} more", omitted) : "");
  }
  for (const RepeatedValue& entry : data.constant_actions)
    notes.append("'{}' is constant at {:g}, so its sd is the floor.", entry.action, entry.value);
  for (const auto& [action, central, count, extreme] : data.outliers) {
    notes.append(
        "'{}' has {} (up to {:g}, while 90% of it lies from {:.4g} to {:.4g}). Outliers widen the "
        "m-projection and blur the other fits; remove them if they are faults.",
        action, format_count(count, "far outlier"), extreme, central.low, central.high);
  }
  using enum DataDiagnostics::BandRowSelection;
  if (data.at_risk == none) {
    notes.append("collision.when is true in no row, so nothing can collide.");
  } else if (data.at_risk != all) {
    notes.append("The band, the modes and the pictures of actions are of {}.",
                 data.at_risk == marked ? "the rows that collision.when marks" : "first decisions");
  }
  if (const auto row_count = data.subsampled_row_count)
    notes.append("Training uses {} rows, spread evenly over all of them.", *row_count);
  if (data.tested_on_training_rows) {
    notes.append(
        "There are too few rows to hold any out, so the figures are from rows that the policies "
        "trained on and may flatter them. Only the held-out table is cross-validated, and on the "
        "rows that also chose the settings.");
  }
  if (data.density_misfit) {
    notes.append(
        "The fitted density fails its check: at least {} of its probability lies where held-out "
        "demonstrations do not. The KLs, the rare shares and every policy that is trained on log p "
        "rest on it.",
        format_whole_percent(*data.density_misfit));
  }
  if (data.density_coverage) {
    notes.append(
        "The fitted density fails its check: its most likely 99% holds only {} of the held-out "
        "demonstrations, which must differ from those that it learnt from. The KLs and the rare "
        "shares rest on it.",
        format_whole_percent(*data.density_coverage));
  }
  if (data.density_ignores_observations) {
    notes.append(
        "The observations did not help to predict held-out actions, so the fitted density ignores "
        "them.");
  }
  if (data.has_custom_target) {
    notes.append(
        "Objectives were given your function as log p. The KLs and the rare shares are still from "
        "the demonstrations.");
  }
  if (data.density_replaces_known) {
    notes.append("Policies train on the fitted density, and their KLs are from the true one.");
  } else if (data.density_is_one_gaussian) {
    notes.append(
        "The fitted density has one component, so both projections aim at the same Gaussian.");
  }
  return notes;
}

std::vector<std::string> format_diagnostic_notes(const PolicyDiagnostics& policy) {
  NoteList notes;
  for (const auto& [action, value, share, floor] : policy.collapsed_values) {
    notes.append(
        "It sits on a repeated value: '{}' is exactly {:g} in {:.0f}% of the rows, and only the "
        "floor ({:.2g}) keeps its sd above 0 there.",
        action, value, 100 * share, floor);
  }
  if (policy.sd_at_floor) {
    notes.append("Its sd is at the floor, {:.2g}; demonstrations.density.sd_floor sets that.",
                 *policy.sd_at_floor);
  }
  return notes;
}

}  // namespace policyfit
