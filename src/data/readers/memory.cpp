#include "data/readers/readers.hpp"

namespace policyfit {

Table read_memory(const MemoryTable& source, const ReadOptions& options,
                  const ChooseColumns& choose) {
  Table table(source.name);
  table.name_columns(source.column_names);
  choose(table);
  table.add_rows(std::visit([](const auto& cells) { return cells.size(); }, source.columns.at(0)));
  NumberReader number_reader(options.decimal.value_or('.'));
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    Column& column = table.columns[i];
    if (!column.is_selected()) continue;
    if (const auto* numbers = std::get_if<std::vector<double>>(&source.columns[i])) {
      for (const double number : *numbers) column.add_number(number);
    } else {
      for (const std::string& text : std::get<1>(source.columns[i]))
        column.add_text(text, number_reader);
    }
  }
  return table;
}

}  // namespace policyfit
