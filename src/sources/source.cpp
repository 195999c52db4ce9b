#include "sources/source.hpp"

#include "core/errors.hpp"
#include "simulation/columns.hpp"

namespace policyfit {

std::shared_ptr<const DemonstrationSource> make_source(const SourceOptions& options,
                                                       const SourceContext& context) {
  return std::visit([&](const auto& alternative) { return make_source(alternative, context); },
                    options);
}

std::shared_ptr<const Target> DemonstrationSource::make_target(const TrainingSet& /*set*/) const {
  throw std::logic_error("make_target requires a source with has_known_density");
}

void DemonstrationSource::set_reference(TestSet& /*test*/,
                                        const Standardisation& /*standardisation*/) const {
  throw std::logic_error("set_reference requires a source with has_known_density");
}

Matrix DemonstrationSource::label_states(const Matrix& /*states*/, RandomStream /*random*/) const {
  throw std::logic_error("label_states requires a source with can_label_states");
}

void DemonstrationSource::check_world() const {
  const Demonstrations columns = get_columns();
  check_observations(*context_.world, columns.observation_names);
  get_action_indices(*context_.world, columns.action_names);
}

void DemonstrationSource::check_bounds(const std::string& config_name,
                                       const std::vector<Interval>& bounds,
                                       RandomStream random) const {
  if (const auto action = find_out_of_bounds_action(*load_rows(random), bounds)) {
    throw InputError("{}: a demonstrated action is {:g}, outside policy.bounds; widen them",
                     config_name, *action);
  }
}

std::optional<double> find_out_of_bounds_action(const Demonstrations& rows,
                                                std::span<const Interval> bounds) {
  for (std::size_t index = 0; const double action : rows.actions.values) {
    if (!Squash(bounds[index++ % bounds.size()]).is_within_bounds(action)) return action;
  }
  return std::nullopt;
}

Demonstrations select_blocks(const Demonstrations& rows, std::span<const RowIndices> blocks) {
  RowIndices indices;
  RowIndices episodes;
  for (const RowIndices& block : blocks) {
    indices.insert(indices.end(), block.begin(), block.end());
    episodes.resize(indices.size(), episodes.empty() ? 0 : episodes.back() + 1);
  }
  Demonstrations selected = select_rows(rows, indices);
  selected.episodes = std::move(episodes);
  return selected;
}

}  // namespace policyfit
