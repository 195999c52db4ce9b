#include "scenario/config_options.hpp"

#include <numeric>

namespace policyfit {
namespace {

using namespace yaml;

constexpr int default_components = 2;
constexpr double max_weights = 2e7;
constexpr double max_activations = 2e7;  ///< In one policy's batch.

using ObjectiveValue = std::variant<double, std::string>;

Json write_objective_value(const ObjectiveValue& value) {
  return std::visit([](const auto& scalar) { return Json(scalar); }, value);
}

/// Reads a T by `type`, and stores it as a double.
template <typename T>
Type<ObjectiveValue> wrap_numeric_type(const Type<T>& type) {
  return {[read = type.read](const Node& node, ObjectiveValue& value) {
            T parsed = 0;
            read(node, parsed);
            value = static_cast<double>(parsed);
          },
          write_objective_value, type.schema};
}

Type<ObjectiveValue> make_key_type(const ObjectiveKey& key) {
  const auto [low, high] = key.limits;
  if (!key.choices.empty()) {
    return {[choices = key.choices](const Node& node, ObjectiveValue& value) {
              value = choices[read_choice(node, choices)];
            },
            write_objective_value, make_enum_schema(key.choices)};
  }
  if (key.is_integer)
    return wrap_numeric_type(make_integer_type(static_cast<int>(low), static_cast<int>(high)));
  return wrap_numeric_type(make_number_type(low, high));
}

/// `{type: NAME, ...}` with the keys of that type. The schema also allows NAME alone, and a map
/// that takes its type from a base.
Type<ObjectiveOptions> make_objective_type(const std::vector<ObjectiveDefinition>& objectives) {
  std::vector<std::string> types(objectives.size());
  std::ranges::transform(objectives, types.begin(), &ObjectiveDefinition::type);
  Json all_keys = make_map_schema();
  add_key(all_keys, "type", make_enum_schema(types), "The objective's name.", {});

  struct Variant {
    Json schema = make_map_schema();
    std::vector<std::pair<ObjectiveKey, Type<ObjectiveValue>>> keys;
  };
  std::vector<Variant> variants;
  Json alternatives = Json::array({make_enum_schema(types)});
  for (const ObjectiveDefinition& objective : objectives) {
    Variant& variant = variants.emplace_back();
    add_key(variant.schema, "type", make_enum_schema({objective.type}), objective.description, {});
    for (const ObjectiveKey& key : objective.keys) {
      variant.keys.emplace_back(key, make_key_type(key));
      for (Json* map : {&variant.schema, &all_keys}) {
        add_key(*map, key.name, variant.keys.back().second.schema, key.description,
                write_objective_value(key.default_value));
      }
    }
    alternatives.push_back(variant.schema);
  }

  return {[=](const Node& node, ObjectiveOptions& options) {
            const Node* type = node.find("type");
            if (type == nullptr) {
              check_keys(node, all_keys);
              node.throw_error("type is missing; {}", suggest_choice("", types));
            }
            const Variant& variant = variants[read_choice(*type, types)];
            check_keys(node, variant.schema);
            options.type = type->text;
            for (const auto& [key, value] : variant.keys) {
              ObjectiveValue& slot = options.values[key.name] = key.default_value;
              if (const Node* child = node.find(key.name)) value.read(*child, slot);
            }
          },
          [](const ObjectiveOptions& options) {
            Json map = {{"type", options.type}};
            for (const auto& [key, value] : options.values) map[key] = write_objective_value(value);
            return map;
          },
          {{"anyOf", alternatives}}};
}

/// [low, high], or a list of those.
Type<std::vector<Interval>> make_bounds_type() {
  const Type<Interval> pair = make_interval_type();
  const auto list = make_list_type(pair, 0, 10'000);
  return {[=](const Node& node, std::vector<Interval>& bounds) {
            if (node.kind == Node::Kind::null) return bounds.clear();
            if (node.is_list() && (node.children.empty() || node.children[0].is_list()))
              return list.read(node, bounds);
            bounds.resize(1);
            pair.read(node, bounds[0]);
          },
          [=](const std::vector<Interval>& bounds) {
            return bounds.empty()       ? Json()
                   : bounds.size() == 1 ? pair.write(bounds[0])
                                        : list.write(bounds);
          },
          make_union_schema(pair.schema, list.schema)};
}

Type<Window> make_chunk_type() {
  const Type<Window> type = make_record_type<Window>({
      {"predict", &Window::predict, make_integer_type(1, 256),
       "The steps whose actions the policy gives at once."},
      {"execute", &Window::execute, make_integer_type(1, 256),
       "How many of them are taken before it decides again."},
  });
  return add_validator(type, [](const Node& node, const Window& window) {
    if (window.execute <= window.predict) return;
    node.find_error_node({"execute", "predict"})
        .throw_error("execute is {} and predict {}; predict at least as many steps as are executed",
                     window.execute, window.predict);
  });
}

Type<Architecture> make_policy_type(const std::vector<HeadDefinition>& definitions) {
  std::vector<std::pair<std::string, HeadDefinition>> choices;
  for (const HeadDefinition& head : definitions) {
    if (head.is_selectable) choices.emplace_back(head.name, head);
  }
  const Type<int> steps = make_integer_type(0, 64);
  const Type<Window> history = {
      [=](const Node& node, Window& window) { steps.read(node, window.history); },
      [](const Window& window) { return Json(window.history); }, steps.schema};
  Type<Architecture> type = make_record_type<Architecture>({
      {"head", &Architecture::head, make_enum_type(choices),
       "The distribution that the network outputs."},
      {"components", &Architecture::components, make_components_type(),
       "The number of Gaussians in a mixture head."},
      {"hidden", &Architecture::hidden, make_hidden_type(), "The widths of the hidden layers."},
      {"activation", &Architecture::activation,
       make_enum_type<Activation>({{"tanh", Activation::tanh}, {"relu", Activation::relu}}),
       "The hidden layers' activation."},
      {"covariance", &Architecture::covariance, make_covariance_type(),
       "full lets the actions of one Gaussian be correlated."},
      {"flow_steps", &Architecture::flow_steps, make_integer_type(1, 1000),
       "The steps in which a flow draws an action."},
      {"bounds", &Architecture::bounds, make_bounds_type(),
       "Squashes the actions by tanh into [low, high]: one pair, or one for each action."},
      {"history", &Architecture::window, history,
       "The earlier steps whose observations and actions the policy also sees."},
      {"chunk", &Architecture::window, make_chunk_type(),
       "Predicts the actions of several steps, and executes some of them."},
  });
  type.schema["properties"]["components"]["default"] = default_components;
  type.write = [write = type.write](const Architecture& policy) {
    Json map = write(policy);
    if (!policy.head.is_mixture) map.erase("components");
    if (!policy.head.has_velocity) map.erase("flow_steps");
    return map;
  };
  return add_validator(type, [](const Node& node, Architecture& policy) {
    const Node* components = node.find("components");
    if (policy.head.is_mixture && components == nullptr) policy.components = default_components;
    if (!policy.head.is_mixture && policy.components != 1)
      components->throw_error("{} components require a mixture; add `head: mixture`",
                              policy.components);
  });
}

Type<StartOptions> make_initialisation_type() {
  using Kind = StartOptions::Kind;
  const Type<Kind> keyword = make_enum_type<Kind>({{"best", Kind::best}, {"centre", Kind::centre}});
  const Type<StartOptions> mean_sd = make_record_type<StartOptions>({
      {"mean", &StartOptions::mean, make_one_or_list_type(make_number_type(), 1, 1000),
       "The first mean: one for all actions or one each, in the actions' unit.", required},
      {"sd", &StartOptions::sd, make_one_or_list_type(make_positive_type(), 1, 1000),
       "The first sd: one for all actions or one each, in the actions' unit.", required},
  });
  return {[=](const Node& node, StartOptions& start) {
            if (!node.is_map()) return keyword.read(node, start.kind);
            start.kind = Kind::given;
            mean_sd.read(node, start);
          },
          [=](const StartOptions& start) {
            return start.kind == Kind::given ? mean_sd.write(start) : keyword.write(start.kind);
          },
          make_union_schema(keyword.schema, mean_sd.schema)};
}

Type<DaggerOptions> make_dagger_type() {
  return make_record_type<DaggerOptions>({
      {"rounds", &DaggerOptions::rounds, make_integer_type(1, 100),
       "How often visited states are labelled."},
      {"labels", &DaggerOptions::labels, allow_auto(make_integer_type<std::size_t>(100, 1'000'000)),
       "The labels of all rounds together, the first demonstrations included; auto is as many as "
       "there are demonstrations."},
  });
}

Type<TrainingOptions> make_training_type() {
  return make_record_type<TrainingOptions>({
      {"steps", &TrainingOptions::steps, allow_auto(make_integer_type(1, 10'000'000)),
       "The number of optimiser steps. With observations, auto chooses it and the other auto keys "
       "on held-out rows."},
      {"batch", &TrainingOptions::batch_size, make_integer_type(1, 1'000'000),
       "Rows or draws in each step."},
      {"learning_rate", &TrainingOptions::learning_rate, allow_auto(make_positive_type()),
       "Adam's largest step size."},
      {"start", &TrainingOptions::start, make_initialisation_type(),
       "best tries several starts and keeps the lowest objective; centre starts at the "
       "demonstrations' mean and sd; {mean, sd} starts there."},
      {"sharpness", &TrainingOptions::sharpness, make_sharpness_type(), sharpness_help},
      {"dagger", &TrainingOptions::dagger, allow_null(make_dagger_type()),
       "Rolls the policy out, has the scripted driver label the visited states, and trains again."},
      {"weight_decay", &TrainingOptions::weight_decay, allow_auto(make_number_type(0, 1000)),
       "Each step shrinks the weights by this times the learning rate."},
  });
}

Type<Path> make_saved_path_type() {
  return {[](const Node& node, Path& path) {
            path = node.origin->directory / read_path(node);
            if (std::error_code error; !is_regular_file(path, error))
              node.throw_error("there is no file {}; pass a run's .safetensors file",
                               path.string());
          },
          [](const Path& path) { return Json(path.string()); },
          {{"type", "string"}}};
}

/// Replaces a Gaussian head by the one that the objective requires. Throws if another head is
/// incompatible with it.
void resolve_head(const Node& node, Config& config,
                  ObjectiveDefinition::HeadRequirement requirement) {
  using enum ObjectiveDefinition::HeadRequirement;
  Architecture& policy = config.policy;
  const Node& location = node.find_error_node({"policy.head", "objective.type"});
  const HeadDefinition head = policy.head;
  const bool is_supported = requirement == anything ||
                            (requirement == density && head.has_density) ||
                            (requirement == mean && !head.is_stochastic) ||
                            (requirement == velocity && head.has_velocity);
  if (!is_supported && head.is_gaussian) {
    policy.head = requirement == mean ? heads::deterministic : heads::flow;
  } else if (!is_supported && head.has_velocity) {
    location.throw_error(
        "{} cannot train a flow; choose the objective flow-matching, or `head: gaussian`",
        config.objective.type);
  } else if (!is_supported) {
    constexpr std::array outputs = {"a density", "a single action and no distribution", "a flow"};
    location.throw_error(
        "{} trains {}, so it cannot train a {} head; choose another objective, or `head: {}`",
        config.objective.type, outputs.at(static_cast<std::size_t>(requirement)), head.name,
        requirement == velocity ? "flow" : "gaussian");
  }
  if (!policy.head.has_density) policy.covariance = Covariance::diagonal;
  const Node* steps = node.find("policy.flow_steps");
  if (steps != nullptr && !policy.head.has_velocity)
    steps->throw_error("requires a flow head, got {}; use the config flow-matching",
                       policy.head.name);
  if (config.training.dagger && policy.window.predict > 1) {
    node.find_error_node({"policy.chunk"})
        .throw_error("training.dagger requires predict = 1, got {}; remove dagger or chunk",
                     policy.window.predict);
  }
}

void check_config(const Node& node, Config& config,
                  const std::vector<ObjectiveDefinition>& objectives) {
  constexpr std::size_t max_name_bytes = 200;
  if (config.saved) {
    if (const Node& extra = node.find_error_node({"objective", "policy", "training"});
        &extra != &node)
      extra.throw_error("a saved policy is evaluated as it is; remove this key, or remove saved");
  } else if (config.objective.type.empty()) {
    node.throw_error("the config has no objective; add `objective: {{type: ...}}` or `base: NAME`");
  } else {
    const auto found =
        std::ranges::find(objectives, config.objective.type, &ObjectiveDefinition::type);
    resolve_head(node, config, found->required_head);
  }
  if (const std::size_t size = config.name.size(); size == 0 || size > max_name_bytes)
    node.find_error_node({"name"}).throw_error("expected a name of 1 to {} bytes, got {}",
                                               max_name_bytes, size);
  const int components = config.policy.components;
  const int width = std::accumulate(config.policy.hidden.begin(), config.policy.hidden.end(),
                                    components * components);
  if (static_cast<double>(config.training.batch_size) * width > max_activations) {
    node.find_error_node({"training.batch", "policy.hidden", "policy.components"})
        .throw_error(
            "a batch of {} × {} units is over the limit of {:.0f} values; lower training.batch "
            "or policy.hidden",
            config.training.batch_size, width, max_activations);
  }
}

}  // namespace

Type<std::vector<int>> make_hidden_type() {
  return add_validator(
      make_one_or_list_type(make_integer_type(1, 4096), 0, 16),
      [](const Node& node, const auto& hidden) {
        if (count_weights(hidden) <= max_weights) return;
        node.throw_error(
            "the layers have {:.0f} weights, over the limit of {:.0f}; use fewer or narrower ones",
            count_weights(hidden), max_weights);
      });
}

Type<int> make_components_type() { return make_integer_type(1, 32); }

double count_weights(const std::vector<int>& hidden) {
  double count = 0;
  double inputs = 1;
  for (const int width : hidden) count += std::exchange(inputs, width) * width;
  return count + inputs;
}

std::vector<std::string> list_objective_keys(const std::vector<ObjectiveDefinition>& objectives,
                                             const std::string& type) {
  std::vector<std::string> names = {"type"};
  const auto objective = std::ranges::find(objectives, type, &ObjectiveDefinition::type);
  if (objective == objectives.end()) return names;
  for (const ObjectiveKey& key : objective->keys) names.push_back(key.name);
  return names;
}

Type<ConfigOptions> make_config_type(const Definitions& definitions) {
  Type<ConfigOptions> type = make_record_type<ConfigOptions>({
      {"name", &Config::name, make_string_type(),
       "The row's name in the results; by default that of the file, the base or the objective."},
      {"description", &ConfigOptions::description, make_string_type(),
       "A line for `policyfit list`."},
      {"base", &ConfigOptions::base, make_string_type(),
       "A built-in config's name or a path; this config changes only the keys that it gives."},
      {"objective", &Config::objective, make_objective_type(definitions.objectives),
       "What training minimises."},
      {"policy", &Config::policy, make_policy_type(definitions.heads), "The network."},
      {"training", &Config::training, make_training_type(), "The optimiser's settings."},
      {"saved", &Config::saved, allow_null(make_saved_path_type()),
       "A policy file to evaluate in place of training one."},
  });
  type.write = [write = type.write](const ConfigOptions& config) {
    Json map = write(config);
    for (const char* key : {"description", "base"}) map.erase(key);
    if (config.saved) {
      for (const char* key : {"objective", "policy", "training"}) map.erase(key);
    }
    return map;
  };
  return add_validator(type,
                       [objectives = definitions.objectives](const Node& node, Config& config) {
                         check_config(node, config, objectives);
                       });
}

}  // namespace policyfit
