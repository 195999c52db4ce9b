#pragma once

namespace policyfit {

enum class ColourMode { plain, ansi };

}  // namespace policyfit
