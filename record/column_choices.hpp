// What the user has said about the columns of input files.
#pragma once

#include <map>
#include <set>
#include <string>

namespace lockstep::record {

/// For one table. A file's column is given by its header, or by its position from 1.
struct ColumnChoice {
  std::map<std::string, std::string> mapped;  ///< From the table's column to the file's.
  std::set<std::string> ignored;
  bool has_text_ids = false;  ///< Even if they look like numbers.
};

/// By table.
using ColumnChoices = std::map<std::string, ColumnChoice>;

}  // namespace lockstep::record
