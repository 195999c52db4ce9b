#include "scenario/demonstration_options.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "scenario/config_options.hpp"
#include "scenario/file_format_options.hpp"
#include "scenario/world_options.hpp"

namespace policyfit {
namespace {

using namespace yaml;
using Options = DemonstrationOptions;

constexpr std::size_t max_sampled_observations = 1000;
constexpr std::size_t max_columns = 10'000;
constexpr double max_sampled_values = 2e8;

/// A map keyed by observation name.
template <typename T>
Type<Options::NamedValues<T>> make_observation_map_type(const Type<T>& entry) {
  return {[read = entry.read](const Node& node, Options::NamedValues<T>& values) {
            if (!node.is_map() || node.children.size() > max_sampled_observations) {
              node.throw_error(
                  "expected a map from at most {} observation names to values, found {}",
                  max_sampled_observations, node.format_value());
            }
            for (const Node& child : node.children) {
              if (!child.is_removed()) read(child, values.emplace_back(child.name, T{}).second);
            }
          },
          [write = entry.write](const Options::NamedValues<T>& values) {
            Json map;
            for (const auto& [name, value] : values) map[name] = write(value);
            return map;
          },
          {{"type", "object"}, {"additionalProperties", entry.schema}}};
}

enum class TrueDensity { unknown, known };

/// `true`, `fitted`, or a map of fitting options.
Option<Options> make_density_option(TrueDensity true_density) {
  const bool known = true_density == TrueDensity::known;
  const Type<DensityOptions> settings = make_record_type<DensityOptions>({
      {"components", &DensityOptions::components,
       allow_auto(make_one_or_list_type(make_components_type(), 1, 32), {1, 2, 3, 4, 6, 8}),
       "The candidate component counts, selected on held-out rows."},
      {"hidden", &DensityOptions::hidden, allow_auto(make_hidden_type(), Architecture().hidden),
       "The widths of the hidden layers."},
      {"covariance", &DensityOptions::covariance, allow_auto(make_covariance_type()),
       "full lets the actions of one component be correlated."},
      {"max_steps", &DensityOptions::max_steps, make_integer_type(1, 10'000'000),
       "The maximum number of optimiser steps, subject to early stopping."},
      {"sharpness", &DensityOptions::sharpness, make_sharpness_type(), sharpness_help},
      {"sd_floor", &DensityOptions::sd_floor, allow_null(make_positive_type()),
       "The minimum component sd, in action units; by default estimated from the data."},
  });
  const auto read_density = [=](const Node& node, DensityOptions& density) {
    static const std::vector<std::string> keywords = {"true", "fitted"};
    if (node.is_map()) settings.read(node, density);
    density.fitted = node.is_map() || keywords[read_choice(node, keywords)] == "fitted";
    if (!density.fitted && !known) {
      node.throw_error("only a known mixture has a true density; write `fitted`, or omit the key");
    }
  };
  const auto write_density = [=](const DensityOptions& density) {
    return density.fitted || !known ? settings.write(density) : Json(true);
  };
  const Json schema = make_union_schema(
      {{"enum", known ? Json::array({true, "true", "fitted"}) : Json::array({"fitted"})}},
      settings.schema);
  return {"density", &Options::density, Type<DensityOptions>{read_density, write_density, schema},
          "The source of log p: the true mixture, or one fitted to the demonstrations."};
}

/// Expands the slopes given by name to one per entry of `names`, with 0 as the default.
std::vector<double> expand_slopes(const Node& peak, std::string_view key,
                                  const Options::NamedValues<double>& named_slopes,
                                  const std::vector<std::string>& names) {
  std::vector<double> values(names.size());
  for (const auto& [name, slope] : named_slopes) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      peak.throw_error_at({key}, "{:?} is not in demonstrations.observations; {}", name,
                          names.empty() ? "add it there" : suggest_choice(name, names));
    }
    values[found - names.begin()] = slope;
  }
  return values;
}

void build_known_mixture(const Node& node, Options& options) {
  KnownMixture known{.sample_count = options.count};
  std::vector<std::string> names;
  for (const auto& [name, observation] : options.observation_ranges) {
    known.observations.push_back({name, observation.uniform});
    names.push_back(name);
  }
  if (static_cast<double>(known.sample_count * (names.size() + 1)) > max_sampled_values) {
    node.throw_error_at({"count", "observations"},
                        "{} rows × {} columns is over the limit of {:.0f} values; lower count",
                        known.sample_count, names.size() + 1, max_sampled_values);
  }

  const Node* mixture_node = node.find("mixture");
  const auto [gap, sd] = options.two_peaks;
  const std::vector<Options::Peak> peaks =
      mixture_node != nullptr ? options.mixture
                              : std::vector<Options::Peak>{{{1, -gap / 2, sd}}, {{1, gap / 2, sd}}};
  double total_weight = 0;
  for (const Options::Peak& peak : peaks) total_weight += peak.weight;
  if (total_weight == 0)
    node.throw_error_at({"mixture"}, "every weight is 0; at least one must be positive");
  for (std::size_t index = 0; index < peaks.size(); ++index) {
    const Options::Peak& peak = peaks[index];
    const Node& location =
        mixture_node != nullptr ? mixture_node->children[index] : *node.find("two_peaks");
    if (peak.sd < 1e-12 * std::abs(peak.mean)) {
      location.throw_error_at(
          {"sd", "mean", "gap"},
          "sd {} is below 1e-12 × |mean| for mean {}; increase sd or reduce |mean|", peak.sd,
          peak.mean);
    }
    KnownMixture::LinearComponent normalised{
        .intercept = {peak.weight / total_weight, peak.mean, peak.sd},
        .mean_slope = expand_slopes(location, "mean_slope", peak.mean_slope, names),
        .log_weight_slope =
            expand_slopes(location, "log_weight_slope", peak.log_weight_slope, names)};
    if (peak.weight > 0) known.components.push_back(std::move(normalised));
  }
  options.source = std::move(known);
}

Option<Options> make_count_option(std::size_t Options::* count) {
  return {"count", count, make_integer_type<std::size_t>(2, 100'000'000),
          "The number of demonstrations."};
}

/// A known mixture whose peaks are given by `peaks`.
Type<Options> make_known_mixture_type(const Option<Options>& peaks) {
  const auto observation = make_record_type<Options::Observation>({
      {"uniform", &Options::Observation::uniform, make_interval_type(),
       "Sampled uniformly from [low, high].", required},
  });
  return add_validator(
      make_record_type<Options>({
          peaks,
          {"observations", &Options::observation_ranges, make_observation_map_type(observation),
           "The policy's inputs, by name."},
          make_count_option(&Options::count),
          make_density_option(TrueDensity::known),
      }),
      build_known_mixture);
}

Type<Options> make_two_peaks_type() {
  const auto peaks = make_record_type<Options::TwoPeaks>({
      {"gap", &Options::TwoPeaks::gap, make_number_type(0), "The distance between the two means.",
       required},
      {"sd", &Options::TwoPeaks::sd, make_positive_type(), "The sd of each peak.", required},
  });
  return make_known_mixture_type(
      {"two_peaks", &Options::two_peaks, peaks, "Two equal peaks centred on 0.", required});
}

Type<Options> make_mixture_type() {
  const auto peak = make_record_type<Options::Peak>({
      {"weight", &Component::weight, make_number_type(0),
       "Relative; weights are normalised to sum to 1."},
      {"mean", &Component::mean, make_number_type(), "The mean when every observation is 0.",
       required},
      {"sd", &Component::sd, make_positive_type(), "The peak's standard deviation.", required},
      {"mean_slope", &Options::Peak::mean_slope, make_observation_map_type(make_number_type()),
       "The change in the mean per unit of each observation."},
      {"log_weight_slope", &Options::Peak::log_weight_slope,
       make_observation_map_type(make_number_type()),
       "The change in the log weight per unit of each observation."},
  });
  return make_known_mixture_type({"mixture", &Options::mixture, make_list_type(peak, 1, 32),
                                  "The Gaussian components of a known mixture.", required});
}

Type<Options> make_reward_type() {
  const auto bump = make_record_type<Reward::Bump>({
      {"height", &Reward::Bump::height, make_number_type(),
       "Added to Q at the mean; may be negative."},
      {"mean", &Reward::Bump::mean, make_number_type(), "The centre of the bump.", required},
      {"sd", &Reward::Bump::sd, make_positive_type(), "The width of the bump.", required},
  });
  const auto reward = make_record_type<Reward>({
      {"bumps", &Reward::bumps, make_list_type(bump, 1, 32),
       "Q is the sum of these Gaussian bumps.", required},
      {"temperature", &Reward::temperature, make_positive_type(),
       "p is proportional to exp(Q / temperature)."},
      {"between", &Reward::bounds, make_interval_type(),
       "The range of the action, which also bounds the policies."},
  });
  return add_validator(
      make_record_type<Options>({
          {"reward", &Options::reward, reward, "A target density defined by a reward.", required},
          make_count_option(&Options::reward_count),
          make_density_option(TrueDensity::known),
      }),
      [](const Node&, Options& options) {
        options.source = KnownReward{options.reward, options.reward_count};
      });
}

Type<RewardWeighting> make_reward_weighting_type() {
  Type<RewardWeighting> type = make_record_type<RewardWeighting>({
      {"column", &RewardWeighting::column, make_column_type(),
       "The column of each row's reward, return or advantage.", required},
      {"temperature", &RewardWeighting::temperature, make_positive_type(),
       "Each row has the weight exp(reward / temperature)."},
  });
  type.read = [read = type.read](const Node& node, RewardWeighting& reward_weighting) {
    if (node.is_scalar())
      node.throw_error("expected a map; write {{column: {}, temperature: 1}}", node.text);
    read(node, reward_weighting);
  };
  return type;
}

std::string get_absolute_pattern(const Options::FilePattern& file) {
  return file.directory / file.pattern;
}

void build_file_source(const Node&, Options& options) {
  const auto make_source = [&](const std::vector<Options::FilePattern>& files) {
    FileSource source{.base_directory = files.front().directory,
                      .action = options.action,
                      .observations = options.observations,
                      .episode = options.episode,
                      .weight = options.weight,
                      .scale = options.scale,
                      .read_options = options.read_options,
                      .reward = options.reward_weighting};
    for (const Options::FilePattern& file : files) {
      source.files.push_back(file.directory == source.base_directory ? file.pattern
                                                                     : get_absolute_pattern(file));
    }
    return source;
  };
  options.source = make_source(options.files);
  if (!options.test_files.empty()) options.test = make_source(options.test_files);
}

Type<Options> make_file_source_type() {
  const Type<Options::FilePattern> file = {
      [](const Node& node, Options::FilePattern& value) {
        value = {node.origin->directory, read_path(node)};
      },
      [](const Options::FilePattern& value) { return Json(get_absolute_pattern(value)); },
      {{"type", "string"}}};
  const Type<double> factor = add_validator(make_number_type(), [](const Node& node, double value) {
    if (value == 0) node.throw_error("must be non-zero, found 0");
  });
  Type<Options> type = make_record_type<Options>({
      {"file", &Options::files, make_one_or_list_type(file, 1, 100'000),
       "A path, a glob or a list of them, relative to the scenario file.", required},
      {"test", &Options::test_files, make_one_or_list_type(file, 0, 100'000),
       "Test files with the same columns; by default 20% of the rows are held out."},
      {"action", &Options::action, make_one_or_list_type(make_column_type(), 1, max_columns),
       "The column or columns to imitate, by name or 1-based index.", required},
      {"observations", &Options::observations,
       make_one_or_list_type(make_column_type(), 0, max_columns), "The policy's input columns."},
      {"episode", &Options::episode, allow_null(make_column_type()),
       "The episode ID column; by default each file is one episode."},
      {"weight", &Options::weight, allow_null(make_column_type()), "The column of sample weights."},
      {"scale", &Options::scale, make_one_or_list_type(factor, 0, max_columns),
       "Multiplies the actions: one factor for all or one each."},
      {"reward", &Options::reward_weighting, allow_null(make_reward_weighting_type()),
       "Weights the demonstrations towards rows with higher reward."},
      make_density_option(TrueDensity::unknown),
  });
  // The file format keys share this map.
  const Type<ReadOptions> format = make_read_options_type();
  const Json& format_keys = format.schema["properties"];
  type.schema["properties"].update(format_keys);
  type.read = [read = type.read, format, format_keys](const Node& node, Options& options) {
    const auto is_format_key = [&](const Node& entry) { return format_keys.contains(entry.name); };
    Node source_node = node;
    Node format_node = node;
    std::erase_if(source_node.children, is_format_key);
    std::erase_if(format_node.children, std::not_fn(is_format_key));
    read(source_node, options);
    format.read(format_node, options.read_options);
  };
  type.write = [write = type.write, format](const Options& options) {
    Json map = write(options);
    map.update(format.write(options.read_options));
    return map;
  };
  return add_validator(type, build_file_source);
}

Type<Options> make_driver_source_type() {
  const auto type = make_record_type<Options>({
      {"driver", &Options::driver, make_driver_type(),
       "A scripted driver in the scenario's world; {} for its defaults.", required},
      make_density_option(TrueDensity::unknown),
  });
  return add_validator(type,
                       [](const Node&, Options& options) { options.source = options.driver; });
}

}  // namespace

Type<std::string> make_column_type() {
  return add_validator(make_string_type(), [](const Node& node, const std::string& column) {
    if (column.empty()) node.throw_error("expected a column name or index, found an empty string");
  });
}

Type<Options> make_demonstrations_type() {
  // The key selects the source type, whose validator sets `options.source`.
  const std::vector<std::pair<std::string, Type<Options>>> sources = {
      {"two_peaks", make_two_peaks_type()}, {"mixture", make_mixture_type()},
      {"file", make_file_source_type()},    {"driver", make_driver_source_type()},
      {"reward", make_reward_type()},
  };
  std::vector<std::string> keys;
  Json alternatives = Json::array();
  Json union_schema = make_map_schema();
  for (const auto& [key, type] : sources) {
    keys.push_back(key);
    alternatives.push_back(type.schema);
    union_schema["properties"].update(type.schema["properties"]);
  }
  const auto read_source = [=](const Node& node, Options& options) {
    check_keys(node, union_schema);
    const auto has_source = [&](const std::string& key) {
      return node.find(key) != nullptr &&
             (key != "reward" || node.find("file") == nullptr);  // With `file`, it names a column.
    };
    const auto first = std::ranges::find_if(keys, has_source);
    if (first == keys.end())
      node.throw_error("no source is given; add {}", fmt::join(keys, " or "));
    if (const auto second = std::find_if(first + 1, keys.end(), has_source); second != keys.end()) {
      node.throw_error_at({*second, *first},
                          "{} and {} are mutually exclusive sources; keep one (--set "
                          "demonstrations.KEY=null removes a key)",
                          *first, *second);
    }
    options.source_index = first - keys.begin();
    const Type<Options>& source = sources[options.source_index].second;
    // Ignore removed keys, which may belong to another source.
    Node source_node = node;
    std::erase_if(source_node.children, [](const Node& entry) { return entry.is_removed(); });
    for (const Node& entry : source_node.children) {
      if (!source.schema["properties"].contains(entry.name)) {
        entry.throw_error("is not valid with {}; remove it", *first);
      }
    }
    source.read(source_node, options);
    if (!get_capabilities(options.source).has_known_density) options.density.fitted = true;
  };
  return {
      read_source,
      [=](const Options& options) { return sources[options.source_index].second.write(options); },
      {{"anyOf", alternatives}}};
}

}  // namespace policyfit
