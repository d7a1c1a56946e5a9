#include "cli/config.hpp"

#include <toml++/toml.h>

#include <set>

#include "cli/job.hpp"
#include "engine/names.hpp"
#include "engine/scalar.hpp"
#include "proto/messages.hpp"

namespace lockstep::cli {
namespace {

class Config {
 public:
  explicit Config(Arguments& arguments) : arguments_(arguments), path_(arguments.config) {}

  void apply() {
    for (const auto& [key, value] : parse()) {
      if (key == "parameters" || key == "load" || key == "vary") {
        if (!value.is_table()) refuse(value, fmt::format("{0} must be a section, [{0}]", key.str()));
        for (const auto& [name, entry] : in_file_order(*value.as_table()))
          key == "load" ? add_load(name, *entry) : key == "vary" ? add_varied(name, *entry) : add_setting(name, *entry);
      } else {
        add_option(key, value);
      }
    }
    arguments_.settings.insert(arguments_.settings.begin(), settings_.begin(), settings_.end());
    arguments_.varied.insert(arguments_.varied.begin(), varied_.begin(), varied_.end());
    arguments_.loads.insert(arguments_.loads.begin(), loads_.begin(), loads_.end());
  }

 private:
  [[noreturn]] void refuse(const toml::node& node, std::string_view what) const {
    engine::refuse("{}, line {}: {}", path_.string(), node.source().begin.line, what);
  }

  [[nodiscard]] toml::table parse() const {
    constexpr std::size_t largest = std::size_t{1} << 20;
    std::string text(largest + 1, '\0');
    text.resize(record::File(path_, "rb").read(text.data(), text.size()));
    if (text.size() > largest)
      engine::refuse("{} is over 1 MB, which is too large for a configuration", path_.string());
    if (text.find('\0') != std::string::npos) engine::refuse("{} is not UTF-8 text; save it as UTF-8", path_.string());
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
    if (value.is_table())
      refuse(value, fmt::format("there is no section [{}]; the sections are [parameters], [load] and [vary]", name));
    refuse(value, fmt::format("{} must be a single value", name));
  }

  static std::vector<std::pair<std::string_view, const toml::node*>> in_file_order(const toml::table& table) {
    std::vector<std::pair<std::string_view, const toml::node*>> entries;
    for (const auto& [name, value] : table) entries.emplace_back(name, &value);
    std::ranges::sort(entries, std::less(),
                      [](const auto& entry) { return std::pair(entry.second->source().begin.line, entry.first); });
    return entries;
  }

  /// Notes where a parameter stands, unless the command line has it and so wins.
  bool claims(std::string_view name, const toml::node& value) {
    const auto names_it = [&](const std::string& option) { return option.starts_with(std::string(name) + '='); };
    if (std::ranges::any_of(arguments_.settings, names_it) || std::ranges::any_of(arguments_.varied, names_it))
      return false;
    const std::string place = fmt::format("{}, line {}", path_.string(), value.source().begin.line);
    if (!arguments_.setting_places.emplace(name, place).second) refuse(value, fmt::format("{} is given twice", name));
    return true;
  }

  void add_setting(std::string_view name, const toml::node& value) {
    if (claims(name, value)) settings_.push_back(fmt::format("{}={}", name, text_of(name, value)));
  }

  void add_varied(std::string_view name, const toml::node& value) {
    if (!claims(name, value)) return;
    if (arguments_.command != "sweep")
      refuse(value, fmt::format("{0} is varied, so give one value with --set {0}=VALUE, or use `sweep`", name));
    std::vector<std::string> values;
    if (const toml::array* list = value.as_array()) {
      for (const toml::node& item : *list) values.push_back(text_of(name, item));
    } else {
      values.push_back(text_of(name, value));
    }
    varied_.push_back(fmt::format("{}={}", name, fmt::join(values, ",")));
  }

  void add_load(std::string_view table, const toml::node& value) {
    loads_.push_back(fmt::format("{}={}", table, (path_.parent_path() / text_of(table, value)).string()));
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
    if (name == "ticks") return set(arguments_.ticks, name, value, 0, max_ticks);
    if (name == "seed") return set(arguments_.seed, name, value, 0, ~u64{0});
    if (name == "seeds") return set(arguments_.seeds, name, value, 1, max_seeds);
    if (name == "threads") return set(arguments_.threads, name, value, 1, max_threads);
    if (name == "workers") return set(arguments_.workers, name, value, 0, proto::max_workers);
    if (name != "model") return add_setting(name, value);
    if (text_of(name, value) != arguments_.model) {
      refuse(value, fmt::format("this file is for the model {}, not {}", text_of(name, value), arguments_.model));
    }
  }

  Arguments& arguments_;
  std::filesystem::path path_;
  std::vector<std::string> settings_, loads_, varied_;
};

}  // namespace

void apply_config(Arguments& arguments) {
  std::set<std::string> loaded;
  for (const std::string& load : arguments.loads) {
    const std::string table = split_pairs({load}, "--load", "TABLE=FILE").begin()->first;
    if (!loaded.insert(table).second) engine::refuse("--load names {} twice; a table comes from one file", table);
  }
  if (!arguments.config.empty()) Config(arguments).apply();
}

}  // namespace lockstep::cli
