#include "policy_files/saved_policy.hpp"

#include <boost/crc.hpp>
#include <fmt/ranges.h>

#include "core/errors.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "model/backbone.hpp"
#include "model/head.hpp"
#include "policy_files/safetensors.hpp"

namespace policyfit {
namespace {

using Shape = std::vector<std::int64_t>;
using EnumNames = std::array<std::string_view, 2>;

constexpr int format_version = 2;  ///< docs/policies.md describes the format.
constexpr std::uintmax_t max_file_bytes = 1 << 30;
constexpr int max_components = 256;
constexpr int max_columns = 1'000'000;  ///< Of the data or of a layer.
constexpr EnumNames covariance_names = {"diagonal", "full"};
constexpr EnumNames activation_names = {"tanh", "relu"};

/// The checksum is the CRC-32 of the whole file, with its own eight digits set to zero.
constexpr std::string_view checksum_prefix = R"("crc32":")";
constexpr std::string_view zero_checksum = "00000000";

/// Writes the checksum into a file's `bytes`, and returns it.
std::string write_checksum(std::string& bytes) {
  const std::size_t prefix_offset = bytes.find(checksum_prefix);
  if (prefix_offset == std::string::npos) return "none";
  const std::size_t offset = prefix_offset + checksum_prefix.size();
  bytes.replace(offset, zero_checksum.size(), zero_checksum);
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  std::string checksum = fmt::format("{:08x}", crc.checksum());
  bytes.replace(offset, checksum.size(), checksum);
  return checksum;
}

template <typename T>
constexpr const char* dtype_name = sizeof(T) == 8 ? "F64" : "F32";

template <typename T>
Safetensors::Tensor make_tensor(const std::vector<T>& values, Shape shape = {}) {
  if (shape.empty()) shape = {std::ssize(values)};
  const auto* first = reinterpret_cast<const char*>(values.data());
  return {dtype_name<T>, std::move(shape), std::string(first, first + values.size() * sizeof(T))};
}

bool is_positive(double value) { return value > 0; }

/// Throws unless `is_valid` holds for all `values`; `expected` describes it.
void check_values(const std::string& name, const auto& values, auto is_valid,
                  const char* expected) {
  if (const auto invalid = std::ranges::find_if_not(values, is_valid); invalid != values.end())
    throw InputError("'{}' contains {}; expected {}", name, *invalid, expected);
}

template <typename T>
std::vector<T> read_tensor(const Safetensors& content, const std::string& name,
                           const Shape& shape) {
  const auto found = content.tensors.find(name);
  if (found == content.tensors.end()) throw InputError("tensor '{}' is missing", name);
  const auto& [dtype, stored_shape, bytes] = found->second;
  const std::size_t count = shape.size() == 2 ? shape[0] * shape[1] : shape[0];
  if (dtype != dtype_name<T> || stored_shape != shape || bytes.size() != count * sizeof(T)) {
    throw InputError("tensor '{}': expected {} {}, got {} {} in {} bytes", name, dtype_name<T>,
                     shape, escape_text(dtype), stored_shape, bytes.size());
  }
  std::vector<T> values(count);
  std::ranges::copy(bytes, reinterpret_cast<char*>(values.data()));
  const auto is_finite = [](T value) { return std::isfinite(value); };
  check_values(name, values, is_finite, "finite values (training may have diverged)");
  return values;
}

const std::string& get_entry(const Safetensors& content, const std::string& key) {
  const auto found = content.metadata.find(key);
  if (found == content.metadata.end()) throw InputError("metadata '{}' is missing", key);
  return found->second;
}

template <typename T>
T parse_entry(const Safetensors& content, const std::string& key) try {
  return Json::parse(get_entry(content, key)).get<T>();
} catch (const Json::exception&) {
  throw InputError("metadata '{}': cannot parse '{}'", key, escape_text(get_entry(content, key)));
}

template <typename Enum>
Enum parse_enum(const Safetensors& content, const std::string& key, const EnumNames& names) {
  const std::string& name = get_entry(content, key);
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw InputError("metadata '{}': expected one of {}, got '{}'", key, names, escape_text(name));
  return static_cast<Enum>(found - names.begin());
}

void check_range(std::string_view name, std::int64_t value, std::int64_t low, std::int64_t high) {
  if (value < low || value > high)
    throw InputError("{}: expected {} to {}, got {}", name, low, high, value);
}

Scaling read_scaling(const Safetensors& content, const std::string& role) {
  Scaling scaling{parse_entry<std::vector<std::string>>(content, role)};
  const int size = scaling.size();
  check_range("number of " + role, size, role == "actions" ? 1 : 0, max_columns);
  scaling.offset = read_tensor<double>(content, role + ".offset", {size});
  scaling.scale = read_tensor<double>(content, role + ".scale", {size});
  check_values(role + ".scale", scaling.scale, is_positive, "values > 0");
  const auto is_in_range = [](double value) { return value >= 0 && value <= Scaling::max_limit; };
  for (const auto& [name, values] :
       {std::pair(role + ".limit", &scaling.limit), std::pair(role + ".period", &scaling.period)}) {
    if (!content.tensors.contains(name)) continue;
    *values = read_tensor<double>(content, name, {size});
    check_values(name, *values, is_in_range, "values in [0, 1e9]");
  }
  if (const std::string key = role + ".circular"; content.metadata.contains(key)) {
    scaling.circular = parse_entry<std::vector<int>>(content, key);
    check_range(key + " size", std::ssize(scaling.circular), 0, role == "actions" ? 0 : size);
    const auto is_angle = [&](int i) { return i >= 0 && i < size && scaling.get_period(i) > 0; };
    check_values(key, scaling.circular, is_angle, "indices of periodic columns");
  }
  return scaling;
}

Window read_window(const Safetensors& content, int observation_count, int action_count) {
  const auto [predict, execute] = parse_entry<std::array<int, 2>>(content, "chunk");
  const int history = parse_entry<int>(content, "history");
  check_range("history", history, 0, max_columns);
  check_range("chunk.execute", execute, 1, predict);
  const std::int64_t width = observation_count - std::int64_t{history} * (action_count / predict);
  if (width < 0 || width % (history + 1) != 0 || action_count % predict != 0) {
    throw InputError("history {} and chunk.predict {} do not match {} observations and {} actions",
                     history, predict, observation_count, action_count);
  }
  return {history, predict, execute};
}

/// Reads the optional metadata, none of which format 1 has.
void read_optional_entries(const Safetensors& content, Policy& policy) {
  const auto& metadata = content.metadata;
  Architecture& architecture = policy.architecture;
  if (metadata.contains("unit")) policy.unit = metadata.at("unit");
  if (metadata.contains("angles")) policy.angles = metadata.at("angles");
  if (metadata.contains("backbone")) architecture.backbone = metadata.at("backbone");
  if (metadata.contains("covariance"))
    architecture.covariance = parse_enum<Covariance>(content, "covariance", covariance_names);
  if (architecture.head.has_velocity)
    architecture.flow_steps = parse_entry<int>(content, "flow_steps");
  if (metadata.contains("history"))
    architecture.window = read_window(content, policy.observations.size(), policy.actions.size());
  if (!metadata.contains("bounds")) return;
  const auto bounds = parse_entry<std::vector<std::array<double, 2>>>(content, "bounds");
  const auto is_interval = [](auto x) { return x[0] < x[1] && std::isfinite(x[1] - x[0]); };
  check_values("bounds", bounds, is_interval, "finite [low, high] with low < high");
  if (const auto count = policy.get_step_actions().size();
      bounds.size() != 1 && bounds.size() != count)
    throw InputError("bounds: expected 1 or {} pairs, got {}", count, bounds.size());
  for (const auto [low, high] : bounds) architecture.bounds.push_back({low, high});
}

void check_architecture(const Architecture& architecture, int action_count) {
  const HeadDefinition& head = architecture.head;
  const int component_limit = head.is_mixture || head.has_gate ? max_components : 1;
  check_range("components", architecture.components, 1, component_limit);
  check_range("flow_steps", architecture.flow_steps, 1, 1000);
  for (const int width : architecture.hidden) check_range("hidden width", width, 1, max_columns);
  if (architecture.covariance == Covariance::diagonal) return;
  if (!head.has_density) throw InputError("head '{}' cannot have a full covariance", head.name);
  check_range("number of correlated actions", action_count, 1, max_correlated_actions);
}

Policy read_policy(const Safetensors& content) {
  Policy policy{{read_scaling(content, "observations"), read_scaling(content, "actions")},
                {find_head(get_entry(content, "head")), parse_entry<int>(content, "components"),
                 parse_entry<std::vector<int>>(content, "hidden"),
                 parse_enum<Activation>(content, "activation", activation_names)}};
  read_optional_entries(content, policy);
  check_architecture(policy.architecture, policy.actions.size());
  policy.sd_floor = read_tensor<float>(content, "sd_floor", {policy.actions.size()});
  check_values("sd_floor", policy.sd_floor, [](float sd) { return sd >= 0; }, "values ≥ 0");
  if (content.tensors.contains("sd_ceiling"))
    policy.sd_ceiling = read_tensor<float>(content, "sd_ceiling", {policy.actions.size()});
  check_values("sd_ceiling", policy.sd_ceiling, is_positive, "values > 0");

  policy.parameters = make_backbone(policy)->parameters();
  for (Parameter& parameter : policy.parameters)
    parameter.values = read_tensor<float>(content, parameter.name, parameter.shape);
  return policy;
}

}  // namespace

std::map<std::string, std::string> make_policy_metadata(const Policy& policy) {
  const auto& [head, components, hidden, activation, covariance, bounds, window, flow_steps,
               backbone] = policy.architecture;
  std::map<std::string, std::string> metadata = {
      {"head", std::string(head.name)},
      {"components", std::to_string(components)},
      {"hidden", dump_json(hidden)},
      {"activation", std::string(activation_names.at(static_cast<std::size_t>(activation)))},
      {"covariance", std::string(covariance_names.at(static_cast<std::size_t>(covariance)))},
      {"unit", policy.unit},
      {"angles", policy.angles},
      {"observations", dump_json(policy.observations.names)},
      {"actions", dump_json(policy.actions.names)}};
  if (backbone != mlp_backbone) metadata["backbone"] = backbone;
  if (head.has_velocity) metadata["flow_steps"] = std::to_string(flow_steps);
  if (!bounds.empty()) {
    Json pairs = Json::array();
    for (const auto [low, high] : bounds) pairs.push_back({low, high});
    metadata["bounds"] = dump_json(pairs);
  }
  if (window != Window()) {
    metadata["history"] = std::to_string(window.history);
    metadata["chunk"] = dump_json({window.predict, window.execute});
  }
  return metadata;
}

std::string serialise_policy(const Policy& policy) {
  Safetensors content{make_policy_metadata(policy),
                      {{"observations.offset", make_tensor(policy.observations.offset)},
                       {"observations.scale", make_tensor(policy.observations.scale)},
                       {"actions.offset", make_tensor(policy.actions.offset)},
                       {"actions.scale", make_tensor(policy.actions.scale)},
                       {"sd_floor", make_tensor(policy.sd_floor)}}};
  const auto add_optional = [&](const char* name, const auto& values) {
    if (!values.empty()) content.tensors[name] = make_tensor(values);
  };
  add_optional("observations.limit", policy.observations.limit);
  add_optional("observations.period", policy.observations.period);
  add_optional("sd_ceiling", policy.sd_ceiling);
  if (!policy.observations.circular.empty())
    content.metadata["observations.circular"] = dump_json(policy.observations.circular);
  content.metadata["policyfit_format"] = std::to_string(format_version);
  content.metadata["crc32"] = zero_checksum;
  for (const Parameter& parameter : policy.parameters)
    content.tensors[parameter.name] = make_tensor(parameter.values, parameter.shape);
  std::string bytes = encode_safetensors(content);
  write_checksum(bytes);
  return bytes;
}

void save_policy(const Policy& policy, const Path& path) {
  write_file(path, serialise_policy(policy));
}

Policy load_policy(const Path& path) {
  const std::string name = path.string();
  std::error_code error;
  if (is_directory(path, error))
    throw InputError("{} is a directory; pass one policy, such as CONFIG/seed-0.safetensors", name);
  if (const auto size = file_size(path, error); !error && size > max_file_bytes)
    throw InputError("{} exceeds a policy's limit of 1 GB; pass a run's .safetensors file", name);
  return parse_policy(read_file(path), name);
}

Policy parse_policy(std::string bytes, const std::string& name) {
  int version = 0;
  try {
    const Safetensors content = decode_safetensors(bytes);
    version = parse_entry<int>(content, "policyfit_format");
    if (version <= format_version) {
      check_range("policyfit_format", version, 1, format_version);
      const std::string stored = get_entry(content, "crc32");
      if (const std::string computed = write_checksum(bytes); computed != stored)
        throw InputError("checksum mismatch: stored {}, computed {}", escape_text(stored),
                         computed);
      return read_policy(content);
    }
  } catch (const std::runtime_error& error) {
    throw InputError(
        "{} is damaged or is not a policy: {}; pass a run's .safetensors file, or retrain", name,
        error.what());
  }
  throw InputError("{} has format {}, and this policyfit reads up to {}; use a newer policyfit",
                   name, version, format_version);
}

}  // namespace policyfit
