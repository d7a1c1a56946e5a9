#include "cli/config.hpp"

#include <toml++/toml.h>

#include <set>

#include "cli/job.hpp"
#include "engine/base/errors.hpp"
#include "engine/base/scalar.hpp"
#include "proto/messages.hpp"
#include "record/text_file.hpp"

namespace lockstep::cli {
namespace {

class Config {
 public:
  explicit Config(Arguments& arguments) : arguments_(arguments), path_(arguments.model.config) {}

  void apply() {
    for (const auto& [key, value] : parse()) {
      if (key == "parameters") {
        add_section(key, value, &Config::add_setting);
      } else if (key == "load") {
        add_section(key, value, &Config::add_load);
      } else if (key == "vary") {
        add_section(key, value, &Config::add_varied);
      } else if (key == "column" && value.is_table()) {  // Otherwise it is a parameter of that name.
        add_section(key, value, &Config::add_column);
      } else if (key == "ignore-column") {
        add_section(key, value, &Config::add_ignored);
      } else {
        add_option(key, value);
      }
    }
    arguments_.model.settings.insert(arguments_.model.settings.begin(), settings_.begin(), settings_.end());
    arguments_.sweep.varied.insert(arguments_.sweep.varied.begin(), varied_.begin(), varied_.end());
    arguments_.model.loads.insert(arguments_.model.loads.begin(), loads_.begin(), loads_.end());
    arguments_.model.columns.insert(arguments_.model.columns.begin(), columns_.begin(), columns_.end());
  }

 private:
  [[noreturn]] void refuse(const toml::node& node, std::string_view what) const {
    engine::refuse("{}, line {}: {}", path_.string(), node.source().begin.line, what);
  }

  /// toml++ recurses once for each dot in a key, with no limit. A dot in a number that a comma follows is in no key.
  void check_dots(std::string_view text) const {
    constexpr int most_dots = 5000;
    int dots = 0;
    for (std::size_t dot = text.find('.'); dot != std::string_view::npos; dot = text.find('.', dot + 1)) {
      const std::size_t after = text.find_first_not_of("0123456789_eE+- ", dot + 1);
      dots += after != std::string_view::npos && text[after] == ',' ? 0 : 1;
      if (dots <= most_dots) continue;
      engine::refuse("{}, line {}: keys are nested too deeply; a configuration may have {} dots outside its lists",
                     path_.string(), std::ranges::count(text.substr(0, dot), '\n') + 1, most_dots);
    }
  }

  [[nodiscard]] toml::table parse() const {
    record::TextFile file(path_);
    std::string text;
    std::string more;
    file.next(text);
    file.next(more);
    if (!more.empty()) engine::refuse("{} is over 1 MB, which is too large for a configuration", path_.string());
    check_dots(text);
    try {
      return toml::parse(text, path_.string());
    } catch (const toml::parse_error& error) {
      const auto [line, column] = error.source().begin;
      engine::refuse("{}, line {}, column {}: {}", path_.string(), line, column, error.description());
    }
  }

  [[nodiscard]] std::string text_of(std::string_view name, const toml::node& value) const {
    if (const auto* text = value.as_string()) return text->get();
    if (const auto* whole = value.as_integer()) return fmt::to_string(whole->get());
    if (const auto* number = value.as_floating_point()) return fmt::to_string(number->get());
    if (const auto* flag = value.as_boolean()) return fmt::to_string(flag->get());
    if (const auto* date = value.as_date())
      return fmt::format("{:04}-{:02}-{:02}", date->get().year, date->get().month, date->get().day);
    if (value.is_table())
      refuse(
          value,
          fmt::format(
              "there is no section [{}]; the sections are [parameters], [load], [column], [ignore-column] and [vary]",
              name));
    refuse(value, fmt::format("{} must be a single value", name));
  }

  static std::vector<std::pair<std::string_view, const toml::node*>> in_file_order(const toml::table& table) {
    std::vector<std::pair<std::string_view, const toml::node*>> entries;
    for (const auto& [name, value] : table) entries.emplace_back(name, &value);
    std::ranges::sort(entries, std::less(),
                      [](const auto& entry) { return std::pair(entry.second->source().begin.line, entry.first); });
    return entries;
  }

  /// Of a list, or of a single value.
  [[nodiscard]] std::vector<std::string> texts_of(std::string_view name, const toml::node& value) const {
    if (!value.is_array()) return {text_of(name, value)};
    std::vector<std::string> texts;
    for (const toml::node& item : *value.as_array()) texts.push_back(text_of(name, item));
    return texts;
  }

  void add_section(std::string_view name, const toml::node& value,
                   void (Config::*add)(std::string_view, const toml::node&)) {
    if (!value.is_table()) refuse(value, fmt::format("{0} must be a section, [{0}]", name));
    for (const auto& [key, entry] : in_file_order(*value.as_table())) (this->*add)(key, *entry);
  }

  /// Notes where a parameter stands, unless the command line has it and so wins.
  bool claims(std::string_view name, const toml::node& value) {
    const auto names_it = [&](const std::string& option) { return option.starts_with(std::string(name) + '='); };
    if (std::ranges::any_of(arguments_.model.settings, names_it) ||
        std::ranges::any_of(arguments_.sweep.varied, names_it))
      return false;
    const std::string place = fmt::format("{}, line {}", path_.string(), value.source().begin.line);
    if (!arguments_.model.setting_places.emplace(name, place).second)
      refuse(value, fmt::format("{} is given twice", name));
    return true;
  }

  void add_setting(std::string_view name, const toml::node& value) {
    if (claims(name, value)) settings_.push_back(fmt::format("{}={}", name, text_of(name, value)));
  }

  void add_varied(std::string_view name, const toml::node& value) {
    if (!claims(name, value)) return;
    if (arguments_.command != "sweep")
      refuse(value, fmt::format("{0} is varied, so give one value with --set {0}=VALUE, or use `sweep`", name));
    std::vector<std::string> texts = texts_of(name, value);
    for (std::string& text : texts)
      text = name.starts_with(record::Sweep::load_prefix) ? (path_.parent_path() / text).string() : text;
    varied_.push_back(fmt::format("{}={}", name, fmt::join(texts, ",")));
  }

  void add_load(std::string_view table, const toml::node& value) {
    if (text_of(table, value).empty()) refuse(value, fmt::format("{} is given no file", table));
    loads_.push_back(fmt::format("{}={}", table, (path_.parent_path() / text_of(table, value)).string()));
  }

  void add_column(std::string_view table, const toml::node& value) {
    if (!value.is_table())
      refuse(value, R"(a line of [column] is TABLE.COLUMN = "HEADER", with no quotes on the left)");
    for (const auto& [column, header] : in_file_order(*value.as_table()))
      columns_.push_back(fmt::format("{}.{}={}", table, column, text_of(column, *header)));
  }

  void add_ignored(std::string_view table, const toml::node& value) {
    if (value.is_table()) refuse(value, R"(a line of [ignore-column] is TABLE = ["HEADER", "HEADER"])");
    for (const std::string& header : texts_of(table, value))
      arguments_.model.ignored_columns.push_back(fmt::format("{}.{}", table, header));
  }

  template <class T>
  void set(std::optional<T>& option, std::string_view name, const toml::node& value, u64 low, u64 high) const {
    u64 number = 0;
    if (!engine::parse_scalar(engine::Scalar::u64, text_of(name, value), &number) || number < low || number > high) {
      refuse(value, fmt::format("{} must be a whole number from {} to {}", name, low, high));
    }
    option = option.value_or(static_cast<T>(number));
  }

  // Any other key at the top is a parameter too.
  void add_option(std::string_view name, const toml::node& value) {
    if (name == "ticks") return set(arguments_.run.ticks, name, value, 0, max_ticks);
    if (name == "seed") return set(arguments_.run.seed, name, value, 0, ~u64{0});
    if (name == "seeds") return set(arguments_.sweep.seeds, name, value, 1, max_seeds);
    if (name == "threads") return set(arguments_.machine.threads, name, value, 1, max_threads);
    if (name == "workers") return set(arguments_.machine.workers, name, value, 0, proto::max_workers);
    if (name == "text-ids") {
      std::ranges::copy(texts_of(name, value), std::back_inserter(arguments_.model.text_ids));
      return;
    }
    if (name != "model") return add_setting(name, value);
    if (text_of(name, value) != arguments_.model.name) {
      refuse(value, fmt::format("this file is for the model {}, not {}", text_of(name, value), arguments_.model.name));
    }
  }

  Arguments& arguments_;
  std::filesystem::path path_;
  std::vector<std::string> settings_, loads_, columns_, varied_;
};

void check_once_each(const std::vector<std::string>& pairs, std::string_view option, std::string_view form) {
  std::set<std::string> keys;
  for (const std::string& pair : pairs) {
    const std::string key = split_pairs({pair}, option, form).begin()->first;
    if (!keys.insert(key).second) engine::refuse("{} names {} twice; it comes from one place", option, key);
  }
}

}  // namespace

void apply_config(Arguments& arguments) {
  check_once_each(arguments.model.loads, "--load", "TABLE=FILE");
  check_once_each(arguments.model.columns, "--column", "TABLE.COLUMN=HEADER");
  if (!arguments.model.config.empty()) Config(arguments).apply();
}

}  // namespace lockstep::cli
