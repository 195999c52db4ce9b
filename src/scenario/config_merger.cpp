#include "scenario/config_merger.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "scenario/built_ins.hpp"
#include "scenario/config_options.hpp"
#include "scenario/yaml.hpp"

namespace policyfit {

using yaml::Node;

namespace {

constexpr std::size_t max_base_depth = 32;

void set_default_name(Node& config, const Node& name) {
  if (config.find("name") == nullptr)
    apply_overlay(config, nest_value({"name"}, name), yaml::MergeMode::merge);
}

std::string get_text(const Node& config, std::string_view path) {
  const Node* node = config.find(path);
  return node != nullptr ? node->text : "";
}

}  // namespace

Node ConfigMerger::flatten_config(const Node& entry) {
  if (!entry.is_map() && !entry.is_scalar()) {
    entry.throw_error("expected a config's name, its path or a map, found {}",
                      entry.format_value());
  }
  const Node* base = entry.is_scalar() ? &entry : entry.find("base");
  Node config = base != nullptr ? load_config_file(*base) : Node{.kind = Node::Kind::map};
  config.key = entry.key;
  config.origin = entry.origin;
  config.line = entry.line;
  if (entry.is_map()) apply_changes(config, entry);
  std::erase_if(config.children, [](const Node& child) { return child.name == "base"; });

  if (const Node* saved = config.find("saved")) {
    set_default_name(config, saved->make_scalar(Path(saved->text).stem()));
  } else if (const Node* type = config.find("objective.type")) {
    set_default_name(config, *type);
  }
  return config;
}

void ConfigMerger::apply_changes(Node& config, Node changes) const {
  if (Node* objective = changes.find("objective"); objective != nullptr && objective->is_scalar()) {
    Node map = nest_value({"type"}, *objective);
    map.name = objective->name;
    *objective = std::move(map);
  }
  for (const auto& [section, selector] : {std::pair{"objective", "type"}, {"policy", "head"}}) {
    const Node* changed = changes.find(section);
    Node* current = config.find(section);
    if (current == nullptr || changed == nullptr || changed->find(selector) == nullptr) continue;
    const Node& selection = *changed->find(selector);
    if (get_text(*current, selector) == selection.text) continue;
    // Drop only keys that were valid before, so that misspelt keys are still reported.
    std::erase_if(current->children, [&, before = config, name = section](const Node& entry) {
      return accepts_key(before, name, entry.name) && !accepts_key(changes, name, entry.name);
    });
  }
  apply_overlay(config, changes, yaml::MergeMode::merge);
}

bool ConfigMerger::accepts_key(const Node& config, const std::string& section,
                               const std::string& key) const {
  if (config.find("saved") != nullptr) return false;
  const std::string type = get_text(config, "objective.type");
  if (section == "objective" && !key.empty()) {
    return std::ranges::count(list_objective_keys(objectives_, type), key) > 0;
  }
  const auto head =
      std::ranges::find(heads_, get_text(config, "policy.head"), &HeadDefinition::name);
  if (section == "policy" && key == "flow_steps") {
    const auto objective = std::ranges::find(objectives_, type, &ObjectiveDefinition::type);
    return (head != heads_.end() && head->has_velocity) ||
           (objective != objectives_.end() &&
            objective->required_head == ObjectiveDefinition::HeadRequirement::velocity);
  }
  return section != "policy" || key != "components" || (head != heads_.end() && head->is_mixture);
}

std::string ConfigMerger::format_missing_key_hint(const std::string& section,
                                                  const std::string& key) const {
  if (section == "policy" && key == "components") return "it requires policy.head: mixture";
  if (section == "policy" && key == "flow_steps") return "it requires the config flow-matching";
  if (section != "objective") return "saved policies are not trained";
  std::vector<std::string> valid_keys = {"type"};
  for (const ObjectiveDefinition& objective : objectives_) {
    for (const ObjectiveKey& option : objective.keys) {
      if (option.name == key) return fmt::format("add one whose objective is {}", objective.type);
      valid_keys.push_back(option.name);
    }
  }
  return yaml::suggest_choice(key, valid_keys);
}

const Node& ConfigMerger::load_config_file(const Node& reference) {
  const std::string name = yaml::read_path(reference);
  const std::string cache_key = reference.origin->directory.string() + '\0' + name;
  if (const auto cached = cache_.find(cache_key); cached != cache_.end()) return cached->second;

  Path file;
  try {
    file = find_yaml_file("config", name, reference.origin->directory);
  } catch (const InputError& error) {
    if (std::ranges::count(objectives_, name, &ObjectiveDefinition::type) == 0)
      reference.throw_error("{}", error.what());
    // An objective type is shorthand for a config with default options.
    return cache_[cache_key] = flatten_config(nest_value({"objective"}, reference));
  }
  if (std::ranges::count(base_stack_, weakly_canonical(file)) > 0) {
    reference.throw_error("{} is its own base (circular inheritance); name another config", name);
  }
  if (base_stack_.size() == max_base_depth)
    reference.throw_error("inheritance depth exceeds {}; use fewer bases", max_base_depth);
  Node root = yaml::parse_file(file);
  set_default_name(root, root.make_scalar(file.stem()));
  base_stack_.push_back(weakly_canonical(file));
  Node config = flatten_config(root);
  base_stack_.pop_back();
  return cache_[cache_key] = std::move(config);
}

}  // namespace policyfit
