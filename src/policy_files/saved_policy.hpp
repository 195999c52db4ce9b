#pragma once

#include <map>

#include "core/files.hpp"
#include "model/policy.hpp"

namespace policyfit {

/// Writes one safetensors file, atomically. Equal policies give equal bytes.
void save_policy(const Policy& policy, const Path& path);
/// The bytes that `save_policy` writes.
std::string serialise_policy(const Policy& policy);

/// Throws InputError for a file that is corrupt, not a policy, or of a newer format.
Policy load_policy(const Path& path);
/// The same from a file's bytes; `name` identifies it in messages.
Policy parse_policy(std::string bytes, const std::string& name);

/// The architecture and the columns' names as text; lists are in JSON.
std::map<std::string, std::string> make_policy_metadata(const Policy& policy);

}  // namespace policyfit
