#pragma once

#include "report/points.hpp"
#include "report/tables/table.hpp"

namespace policyfit {

/// The comparison at one sweep point, with only the tables and columns that apply.
std::vector<TextTable> make_point_tables(Point point, const std::string& unit);

}  // namespace policyfit
