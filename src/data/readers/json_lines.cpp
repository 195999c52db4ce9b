#include "data/readers/json_lines.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "core/errors.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "data/readers/line_reader.hpp"

namespace policyfit {
namespace {

class RecordFlattener final : public JsonHandler {
 public:
  RecordFlattener(JsonRecord& record, std::string_view text) : record_(record), text_(text) {}

  bool null() override {
    return (!levels_.empty() && !levels_.back().is_list) || add_value(missing_value);
  }

  bool open_container(JsonContainer container) override {
    const bool is_list = container == JsonContainer::list;
    if (levels_.empty() && is_list) return set_error("expected a JSON object, got an array");
    append_list_index();
    if (is_list && list_depth_++ == 0) list_start_ = record_.fields.size();
    levels_.push_back({is_list, name_.size()});
    return levels_.size() <= max_nesting ||
           set_error(fmt::format("the object is nested more than {} deep", max_nesting));
  }

  bool add_value(JsonValue value) override {
    if (list_depth_ > 0 && is_list_too_wide()) return true;
    if (levels_.empty()) return set_error("expected a JSON object, got a scalar");
    append_list_index();
    record_.fields.push_back({name_, std::move(value)});
    return record_.fields.size() <= max_columns ||
           set_error(fmt::format("the object has more than {} values", max_columns));
  }

  bool set_key(std::string_view name) override {
    name_.resize(levels_.back().prefix_length);
    if (levels_.size() > 1) name_ += '.';
    name_ += name;
    return name_.size() <= max_key_bytes ||
           set_error(fmt::format("a key is longer than {} bytes", max_key_bytes));
  }

  bool close_container() override {
    if (levels_.back().is_list && --list_depth_ == 0 && is_list_too_wide()) {
      record_.fields.resize(list_start_);
      record_.too_wide_list = name_.substr(0, levels_.back().prefix_length);
    }
    levels_.pop_back();
    return true;
  }

  bool parse_error(std::size_t position, const std::string&,
                   const nlohmann::json::exception&) override {
    const std::string strict_text = to_strict_json(text_);
    record_.is_truncated = position > strict_text.size() && !levels_.empty();
    if (record_.is_truncated) return set_error("the line ends inside an object");
    return set_error(
        fmt::format("invalid JSON at character {}, in '{}'", position,
                    escape_text(strict_text.substr(position > 30 ? position - 30 : 0), 45)));
  }

 private:
  struct NestingLevel {
    bool is_list;
    std::size_t prefix_length;
    std::size_t element_count = 0;
  };

  bool set_error(std::string message) {
    record_.error = std::move(message);
    return false;
  }

  bool is_list_too_wide() const { return record_.fields.size() - list_start_ > max_array_width; }

  /// Inside a list, sets the `[index]` suffix of `name_` for the next value.
  void append_list_index() {
    if (levels_.empty() || !levels_.back().is_list) return;
    name_.resize(levels_.back().prefix_length);
    name_.append("[").append(fmt::format_int(levels_.back().element_count++).c_str()).append("]");
  }

  JsonRecord& record_;
  std::string_view text_;
  std::string name_;
  std::vector<NestingLevel> levels_;
  std::size_t list_depth_ = 0;
  std::size_t list_start_ = 0;  ///< The first field of the outermost open list.
};

struct JsonLine {
  const Path* file = nullptr;
  std::size_t number = 0;
  std::size_t line_offset = 0;  ///< The line count of all preceding files.
  bool is_last_in_file = false;
  std::string text;
  JsonRecord record;

  /// After a power loss, the end of a file may be filled with NUL bytes.
  bool is_truncated_last_line() const {
    return is_last_in_file && number > 1 && (record.is_truncated || text.ends_with('\0'));
  }
};

/// A batch of non-blank lines.
struct LineBatch {
  std::vector<JsonLine> lines;  ///< Entries past `count` are kept to reuse their buffers.
  std::size_t count = 0;
};

/// Reads the lines of several files, and parses each batch in parallel.
class ParallelLineParser {
 public:
  explicit ParallelLineParser(std::span<const Path> files) : files_(files) {}

  /// Calls `visit` with each line in order, until it returns false. The next batch is parsed
  /// concurrently.
  void for_each_line(const std::function<bool(const JsonLine&)>& visit) {
    constexpr std::size_t task_count = 16;
    for (bool should_continue = true; should_continue && read_next_batch();) {
      parallel_for(1 + task_count, [&](std::size_t task) {
        if (task == 0) {
          should_continue =
              std::ranges::all_of(std::span(parsed_.lines).first(parsed_.count), visit);
          return;
        }
        for (std::size_t index = next_.count * (task - 1) / task_count;
             index < next_.count * task / task_count; ++index)
          next_.lines[index].record.parse_line(next_.lines[index].text);
      });
    }
  }

 private:
  /// Advances by one batch. Returns whether any line remains to be visited.
  bool read_next_batch() {
    constexpr std::size_t batch_bytes = std::size_t{1} << 18;
    std::swap(parsed_, next_);
    next_.count = 0;
    for (std::size_t bytes = 0; bytes < batch_bytes && !files_.empty();) {
      if (!reader_) reader_.emplace(files_.front());
      const auto text = reader_->read_line();
      if (!text) {
        finish_file();
      } else if (!trim_whitespace(*text).empty()) {
        if (next_.count == next_.lines.size()) next_.lines.emplace_back();
        JsonLine& line = next_.lines[next_.count++];
        line.file = &files_.front();
        line.number = reader_->line_number();
        line.line_offset = line_offset_;
        line.is_last_in_file = false;
        line.text = *text;
        bytes += text->size();
      }
    }
    return parsed_.count + next_.count > 0;
  }

  void finish_file() {
    auto& [lines, count] = next_.count > 0 ? next_ : parsed_;
    if (count > 0) lines[count - 1].is_last_in_file = true;
    line_offset_ += reader_->line_number();
    reader_.reset();
    files_ = files_.subspan(1);
  }

  std::span<const Path> files_;  ///< The files not yet finished.
  std::optional<LineReader> reader_;
  std::size_t line_offset_ = 0;
  LineBatch parsed_;
  LineBatch next_;
};

class JsonLinesReader {
 public:
  JsonLinesReader(const Path& name, const std::vector<Path>& files, const RecordFilter& filter)
      : name_(name), files_(files), filter_(filter) {}

  /// Assumes the keys of the first record, and makes a second pass if later records add keys.
  Table read_table(const ChooseColumns& choose) {
    Table table(name_);
    read_rows(table, 1);
    for (bool has_all_keys = false;; has_all_keys = true) {
      table = Table(name_);
      table.name_columns(names_);
      if (!too_wide_list_.empty())
        table.exclude_arrays({too_wide_list_},
                             fmt::format("over {} values a row", max_array_width));
      try {
        choose(table);
      } catch (const InputError&) {
        if (has_all_keys) throw;
        table.columns.clear();
      }
      read_rows(table);
      if (names_.empty() && table.skipped.empty()) throw InputError("{} is empty", table.file);
      if (names_.empty())
        throw InputError("{} contains only invalid or deleted records", table.file);
      if (has_all_keys || table.columns.size() == names_.size()) return table;
    }
  }

 private:
  void read_rows(Table& table, std::size_t max_rows = max_values) {
    cells_.assign(table.columns.size(), nullptr);
    selected_indices_.clear();
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
      if (table.columns[index].is_selected()) selected_indices_.push_back(index);
    }
    const RecordFilter accept_record = filter_;
    ParallelLineParser(files_).for_each_line([&](const JsonLine& line) {
      const std::size_t number = line.line_offset + line.number;
      if (accept_record && !accept_record(line.record, number, table)) return true;
      if (line.record.error.empty()) {
        table.add_line(number);
        add_row(table, line.record);
      } else if (line.is_truncated_last_line()) {
        table.skip_rows(number, "cut off");
      } else {
        throw InputError(
            "{}, line {}: {}; save one complete JSON object per line, in UTF-8 (in pandas: "
            "to_json(orient='records', lines=True))",
            line.file->string(), line.number, line.record.error);
      }
      return table.row_count < max_rows;
    });
  }

  /// Lines usually repeat the key order, so `index_hint` avoids most hash look-ups.
  std::size_t find_or_add_key(const std::string& name, std::size_t index_hint) {
    if (index_hint < names_.size() && names_[index_hint] == name) return index_hint;
    const auto [entry, is_new] = indices_.try_emplace(name, names_.size());
    if (is_new) names_.push_back(name);
    if (names_.size() > max_columns) {
      throw InputError("{} has over {} keys; save only the keys you need", name_.string(),
                       max_columns);
    }
    return entry->second;
  }

  void add_row(Table& table, const JsonRecord& record) {
    if (too_wide_list_.empty()) too_wide_list_ = record.too_wide_list;
    std::size_t next_index = 0;
    for (const auto& [name, value] : record.fields) {
      const std::size_t index = find_or_add_key(name, next_index);
      if (index < cells_.size()) cells_[index] = &value;
      next_index = index + 1;
    }
    for (const std::size_t index : selected_indices_)
      add_cell(table.columns[index], std::exchange(cells_[index], nullptr));
  }

  void add_cell(Column& column, const JsonValue* cell) {
    if (cell == nullptr) return column.add_missing();
    if (const auto* number = std::get_if<double>(cell)) return column.add_number(*number);
    if (const auto* integer = std::get_if<std::int64_t>(cell)) return column.add_integer(*integer);
    if (const auto* integer = std::get_if<std::uint64_t>(cell)) return column.add_integer(*integer);
    column.add_text(trim_whitespace(std::get<std::string>(*cell)), number_reader_);
  }

  const Path& name_;
  const std::vector<Path>& files_;
  const RecordFilter& filter_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> indices_;
  std::string too_wide_list_;
  std::vector<std::size_t> selected_indices_;
  std::vector<const JsonValue*> cells_;  ///< The current row's values, by column.
  NumberReader number_reader_;
};

}  // namespace

const JsonValue* JsonRecord::find_value(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &found->value;
}

void JsonRecord::parse_line(std::string_view text) {
  fields.clear();
  too_wide_list.clear();
  error.clear();
  is_truncated = false;
  RecordFlattener flattener(*this, text);
  parse_json(text, flattener);
  // The parser treats a NUL byte as the end of the input, and would ignore the rest.
  if (error.empty() && text.find('\0') != std::string_view::npos)
    error = "the line contains a NUL byte";
}

Table read_json_records(const Path& name, const std::vector<Path>& files,
                        const RecordFilter& filter, const ChooseColumns& choose) {
  return JsonLinesReader(name, files, filter).read_table(choose);
}

}  // namespace policyfit
