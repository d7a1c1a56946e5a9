// Finds a file's delimiter and header from its first lines.
#pragma once

#include <string>
#include <vector>

#include "record/splitter.hpp"

namespace lockstep::record {

/// What a table looks for in a header.
struct WantedNames {
  std::vector<std::string> required, optional;
  std::size_t least_values = 1;  ///< That a row of it has.
  bool is_edge_list = false;
};

struct Header {
  Dialect dialect{};
  u64 line = 0;                      ///< 0 if the file has none.
  std::vector<std::string> names{};  ///< As they are spelt, and empty for a column that has none.
  bool is_comment = false;
  bool has_attributes = false;  ///< Rows end with a dictionary, as NetworkX writes them.
  bool is_guessed = false;      ///< Nothing but its place says that it is not data.
};

/// The header is the early line that has the most of the names, if it has all the required ones. Otherwise it is the
/// line above the first row of numbers, or a comment there that has a word for each column.
Header find_header(std::string_view head, const WantedNames& wanted);

/// Without the case and spacing that people vary.
std::string plain_name(std::string_view name);

}  // namespace lockstep::record
