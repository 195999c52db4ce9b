#include "scenario/built_ins.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "scenario/options.hpp"
#include "scenario/yaml.hpp"

namespace policyfit {
namespace {

Path get_built_in_directory(const std::string& kind) {
  return get_resource_directory() / (kind + "s");
}

Path get_built_in_path(const std::string& kind, const std::string& name) {
  return get_built_in_directory(kind) / (name + ".yaml");
}

std::vector<std::string> list_built_in_names(const std::string& kind) {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(get_built_in_directory(kind))) {
    if (entry.path().extension() == ".yaml") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<BuiltInFile> list_built_ins(const std::string& kind, std::string_view description_key) {
  std::vector<BuiltInFile> entries;
  for (const std::string& name : list_built_in_names(kind)) {
    const Path file = get_built_in_path(kind, name);
    const yaml::Node root = yaml::parse_file(file);
    const yaml::Node* description = root.find(description_key);
    entries.push_back({name, description != nullptr ? description->text : "", file});
  }
  return entries;
}

bool is_file(const Path& path) {
  std::error_code error;
  return exists(path, error) && !is_directory(path, error);
}

}  // namespace

std::vector<BuiltInFile> list_built_in_scenarios() { return list_built_ins("scenario", "title"); }

std::vector<BuiltInFile> list_built_in_configs() { return list_built_ins("config", "description"); }

std::vector<std::string> list_built_in_worlds() {
  std::vector<std::string> names = list_built_in_names("scenario");
  std::erase_if(names, [](const std::string& name) {
    const yaml::Node root = yaml::parse_file(get_built_in_path("scenario", name));
    return root.find("world") == nullptr || root.find("sweep") != nullptr;
  });
  return names;
}

Path find_yaml_file(const std::string& kind, const std::string& name, const Path& directory) {
  if (is_file(directory / name)) return directory / name;
  const bool is_bare_name = name.find('/') == std::string::npos;
  if (is_bare_name && is_file(get_built_in_path(kind, name))) return get_built_in_path(kind, name);

  if (is_file(directory / (name + ".yaml"))) {
    throw InputError("there is no {} {:?}; did you mean {}.yaml?", kind, name, name);
  }
  const std::string hint =
      yaml::suggest_choice(Path(name).stem().string(), list_built_in_names(kind));
  if (is_bare_name && !Path(name).has_extension()) {
    throw InputError("{:?} is neither a {} file nor a built-in name; {}", name, kind, hint);
  }
  throw InputError("there is no {} file {}; check the path, or for a built-in {}", kind,
                   (directory / name).string(), hint);
}

}  // namespace policyfit
