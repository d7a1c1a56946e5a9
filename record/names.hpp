// The texts that numbers stand for in a run: ids, labels and the values of enums, as its input files spelt them.
#pragma once

#include <map>

#include "engine/schema/schema.hpp"
#include "record/files.hpp"

namespace lockstep::record {

/// The n-th text stands for `first + n`. An empty one stands for nothing.
struct Dictionary {
  i64 first = 0;
  std::vector<std::string> texts;

  [[nodiscard]] const std::string* find(i64 value) const;
  [[nodiscard]] std::size_t longest() const;
};

struct Names {
  std::map<std::string, Dictionary> ids;     ///< By table.
  std::map<std::string, Dictionary> labels;  ///< By their kind.
  std::map<std::string, Dictionary> enums;   ///< By TABLE.COLUMN.
  std::map<std::string, std::string> links;  ///< For each TABLE.COLUMN that holds text ids, whose they are.
  std::map<std::string, std::string> keys;   ///< For each REDUCTION:FIELD of a key that is a label, its kind.

  /// The texts of a column, or null if it came as numbers.
  [[nodiscard]] const Dictionary* of(const engine::TableInfo& table, u32 column) const;

  /// Null unless it is a label that has texts.
  [[nodiscard]] const Dictionary* of(const engine::Field& field) const;
  [[nodiscard]] const Dictionary* of_key(const std::string& reduction, const std::string& field) const;

  /// As a stored run has them, which is empty if there are none.
  [[nodiscard]] std::string encode() const;
  static void write(const fs::path& directory, const std::string& encoded);
  static Names read(const fs::path& directory);
};

}  // namespace lockstep::record
