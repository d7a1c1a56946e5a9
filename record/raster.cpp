#include "record/raster.hpp"

#include <png.h>
#include <xxhash.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <map>
#include <ranges>
#include <regex>

#include "engine/base/errors.hpp"
#include "engine/base/scalar.hpp"

namespace lockstep::record {
namespace {

using engine::Scalar;

constexpr std::string_view png_magic = "\x89PNG", numpy_magic = "\x93NUMPY";

/// Nothing unless it is a PNG or NumPy file.
std::optional<std::string> read_binary(const fs::path& path, u64 most_bytes = ~u64{0}) {
  if (!fs::is_regular_file(path)) return std::nullopt;
  File file(path, "rb");
  std::string bytes(numpy_magic.size(), '\0');
  file.read(bytes.data(), bytes.size());
  if (!bytes.starts_with(png_magic) && !bytes.starts_with(numpy_magic)) return std::nullopt;
  bytes.resize(std::min(file.size(), most_bytes));
  file.seek(0);
  file.read(bytes.data(), bytes.size());
  return bytes;
}

/// The cells that a file's values go to.
class Target {
 public:
  Target(const fs::path& file, const engine::TableInfo& lattice, u32 column, engine::Rows& rows)
      : path(file.string()), field(lattice.columns[column]), lattice_(lattice), cells_(rows[column]) {
    for (const engine::Axis& axis : std::span(lattice.geometry->axes).first(lattice.geometry->dimensions))
      sizes.push_back(static_cast<u64>(axis.high - axis.low));
  }

  /// Takes the file's width, height and any depth.
  void check_size(const std::vector<u64>& given) const {
    if (given == sizes) return;
    const bool is_turned = std::ranges::equal(given, sizes | std::views::reverse);
    engine::refuse(
        "{} is {} cells, but {} is {}; {}", path, fmt::join(given, " by "), lattice_.name, fmt::join(sizes, " by "),
        is_turned ? "x runs along a line, and is an array's last index, so transpose it" : "give the model that size");
  }

  [[nodiscard]] u64 lines() const { return lattice_.count / sizes[0]; }
  [[nodiscard]] std::byte* cell(u64 x, u64 line) const {
    return cells_ + (line * sizes[0] + x) * width_of(field.scalar);
  }

  void put(u64 x, u64 line, Scalar scalar, const void* value) const {
    const bool fits = engine::visit_scalar(field.scalar, [&]<class T>(T) {
      if constexpr (std::is_floating_point_v<T>) {
        const double number = engine::to_double(scalar, value);
        const auto rounded = static_cast<T>(number);
        std::memcpy(cell(x, line), &rounded, sizeof rounded);
        return std::isfinite(rounded) == std::isfinite(number);
      } else {
        return engine::parse_scalar(field.scalar, engine::to_text(scalar, value), cell(x, line));
      }
    });
    if (fits) return;
    engine::refuse("{}: the value for x {}, y {} is {}, but {} must be {}", path, x, line % sizes[1],
                   engine::to_text(scalar, value), field.name, engine::expectation_of(field.scalar));
  }

  std::string path;
  const engine::Field& field;
  std::vector<u64> sizes;

 private:
  const engine::TableInfo& lattice_;
  std::byte* cells_;
};

/// Each value is a pixel's shade of grey, on white. For a bool, the lighter half is true.
void read_png(const std::string& bytes, const Target& target) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, decltype(&png_image_free)> release(&image, png_image_free);
  const auto check = [&](int succeeded) {
    if (succeeded == 0) engine::refuse("{} is a damaged PNG image: {}", target.path, &image.message[0]);
  };
  check(png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()));
  target.check_size({image.width, image.height});
  const bool is_deep = (image.format & PNG_FORMAT_FLAG_LINEAR) != 0;
  image.format = is_deep ? PNG_FORMAT_LINEAR_Y : PNG_FORMAT_GRAY;
  const std::size_t width = is_deep ? 2 : 1;
  std::vector<u16> pixels(std::size_t{image.width} * image.height);
  const png_color white{255, 255, 255};
  check(png_image_finish_read(&image, &white, pixels.data(), 0, nullptr));
  const auto* pixel = reinterpret_cast<const u8*>(pixels.data());
  for (u64 line = image.height; line-- > 0;) {
    for (u64 x = 0; x < image.width; ++x, pixel += width) {
      const u8 is_light = pixel[width - 1] >> 7;
      if (target.field.scalar == Scalar::boolean) {
        target.put(x, line, Scalar::u8, &is_light);
      } else {
        target.put(x, line, is_deep ? Scalar::u16 : Scalar::u8, pixel);
      }
    }
  }
}

void read_numpy(std::string_view bytes, const Target& target) {
  constexpr std::size_t longest_header = 2048;
  const std::size_t start = bytes.find('\n', 10) + 1;
  const std::string header(bytes.substr(0, std::min(start, longest_header)));
  std::smatch type, shape;
  const bool is_read = std::regex_search(header, type, std::regex(R"('descr': *'[<|]([biuf])([1248])')")) &&
                       std::regex_search(header, shape, std::regex(R"('shape': *\(([0-9, ]*)\))"));
  const std::string name = !is_read         ? ""
                           : type[1] == 'b' ? "u8"
                                            : fmt::format("{}{}", type.str(1), 8 * std::stoi(type.str(2)));
  if (!is_read || name == "f8" || name == "f16")
    engine::refuse("{} is not an array of plain numbers; save it with numpy.save, after astype(float)", target.path);
  std::vector<std::string> parts;
  boost::split(parts, shape.str(1), boost::is_any_of(", "));
  std::vector<u64> sizes;
  for (const std::string& part : parts) {
    if (u64 size = 0; engine::parse_scalar(Scalar::u64, part, &size)) sizes.insert(sizes.begin(), size);
  }
  target.check_size(sizes);
  const Scalar scalar = engine::scalar_named(name);
  const u64 lines = target.lines(), depth = lines / sizes[1];
  if ((bytes.size() - start) / width_of(scalar) != lines * sizes[0])
    engine::refuse("{} is damaged: its length does not fit its shape", target.path);
  const bool is_by_columns = header.find("'fortran_order': True") != std::string::npos;
  for (u64 line = 0; line < lines; ++line) {
    for (u64 x = 0; x < sizes[0]; ++x) {
      const u64 place =
          is_by_columns ? (x * sizes[1] + line % sizes[1]) * depth + line / sizes[1] : line * sizes[0] + x;
      target.put(x, line, scalar, &bytes[start + place * width_of(scalar)]);
    }
  }
}

struct TextLine {
  u64 number;
  std::string_view text;
};

/// Those that are neither blank nor comments.
std::vector<TextLine> lines_of(std::string_view text) {
  std::vector<TextLine> lines;
  for (u64 number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trimmed(text.substr(0, end));
    const bool is_comment = line == "#" || line.starts_with("# ");
    if (line.find_first_not_of(",; \t") != std::string_view::npos && !is_comment) lines.push_back({number, line});
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  return lines;
}

/// Between spaces, commas are decimal ones unless a space follows.
char delimiter_of(std::string_view line) {
  if (line.find(';') != std::string_view::npos) return ';';
  const bool has_spaces = line.find_first_of(" \t") != std::string_view::npos;
  return line.find(", ") != std::string_view::npos || (!has_spaces && line.find(',') != std::string_view::npos) ? ','
                                                                                                                : ' ';
}

std::vector<std::string_view> words_of(std::string_view line, char delimiter) {
  std::vector<std::string_view> words;
  while (!line.empty()) {
    const std::size_t end = std::min(delimiter == ' ' ? line.find_first_of(" \t") : line.find(delimiter), line.size());
    std::string_view word = trimmed(line.substr(0, end));
    if (word.size() >= 2 && word.front() == '"' && word.back() == '"') word = word.substr(1, word.size() - 2);
    if (!word.empty() || delimiter != ' ') words.push_back(word);
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return words;
}

std::string keyword_of(const TextLine& line) {
  return boost::to_lower_copy(std::string(line.text.substr(0, line.text.find_first_of(" \t"))));
}

class TextGrid {
 public:
  TextGrid(const Target& target, const Warn& warn) : target_(target), warn_(warn) {}

  void read(std::span<const TextLine> lines) {
    if (lines.empty()) engine::refuse("{} holds no values", target_.path);
    const bool is_esri = keyword_of(lines.front()) == "ncols";
    if (is_esri) lines = read_esri_header(lines);
    const char delimiter = is_esri ? ' ' : delimiter_of(lines.front().text);
    const u64 width = target_.sizes[0], height = target_.lines();
    if (!is_esri) check_matrix(lines, delimiter);
    NumberReader numbers(delimiter);
    u64 count = 0;
    for (const TextLine& line : lines) {
      for (u64 place = 1; const std::string_view word : words_of(line.text, delimiter)) {
        if (count == width * height) refuse(line, fmt::format("it has more than {} by {} values", width, height));
        try {
          take(numbers, word, line, target_.cell(count % width, is_esri ? height - 1 - count / width : count / width));
        } catch (const UsageError& error) {
          refuse(line, fmt::format("value {}: {}", place, error.what()));
        }
        ++count;
        ++place;
      }
    }
    if (count != width * height)
      engine::refuse("{} ends after {} of its {} by {} values", target_.path, count, width, height);
    if (const auto doubt = numbers.doubt()) refuse({doubt->line, ""}, doubt->text);
    if (blanks_ != 0)
      warn_(fmt::format("{}: {} cells have no data, and keep the default of {}", target_.path, blanks_,
                        target_.field.name));
  }

 private:
  [[noreturn]] void refuse(const TextLine& line, std::string_view what) const {
    engine::refuse("{}, line {}: {}", target_.path, line.number, what);
  }

  void take(NumberReader& numbers, std::string_view word, const TextLine& line, std::byte* cell) {
    double value = 0;
    if (no_data_ && engine::parse_scalar(Scalar::f64, word, &value) &&
        (value == *no_data_ || (std::isnan(value) && std::isnan(*no_data_)))) {
      ++blanks_;
      return;
    }
    numbers.read(word, target_.field.scalar, cell, line.number);
  }

  void check_matrix(std::span<const TextLine> lines, char delimiter) const {
    const std::vector<std::string_view> first = words_of(lines.front().text, delimiter);
    if (std::ranges::none_of(first, is_value))
      refuse(lines.front(),
             fmt::format("'{}' has no number, and a matrix has no title or header", shortened(lines.front().text)));
    const std::size_t width = first.size();
    for (const TextLine& line : lines) {
      if (const std::size_t count = words_of(line.text, delimiter).size(); count != width)
        refuse(line, fmt::format("it has {} values, and the first line has {}", count, width));
    }
    if (width != target_.sizes[0] || lines.size() != target_.lines()) target_.check_size({width, lines.size()});
  }

  /// Returns the lines below it.
  std::span<const TextLine> read_esri_header(std::span<const TextLine> lines) {
    constexpr std::array keywords{"ncols",     "nrows",    "xllcorner", "yllcorner", "xllcenter",
                                  "yllcenter", "cellsize", "dx",        "dy",        "nodata_value"};
    std::map<std::string, double> header;
    for (; !lines.empty() && std::ranges::count(keywords, keyword_of(lines.front())) != 0; lines = lines.subspan(1)) {
      const std::vector<std::string_view> words = words_of(lines.front().text, ' ');
      if (words.size() != 2 || !engine::parse_scalar(Scalar::f64, words[1], &header[keyword_of(lines.front())]))
        refuse(lines.front(), "a line of an ESRI grid's header is a keyword and a number");
    }
    const auto count = [&](const char* keyword) {
      return header[keyword] > 0 ? static_cast<u64>(std::min(header[keyword], 0x1p60)) : 0;
    };
    target_.check_size({count("ncols"), count("nrows")});
    if (header.contains("nodata_value")) no_data_ = header["nodata_value"];
    return lines;
  }

  const Target& target_;
  const Warn& warn_;
  std::optional<double> no_data_;
  u64 blanks_ = 0;
};

}  // namespace

bool is_raster(const fs::path& path) {
  if (read_binary(path, 0)) return true;
  if (!fs::is_regular_file(path)) return false;  // A pipe can be read only once.
  const TextFile file(path);
  const std::vector<TextLine> lines = lines_of(file.head());
  if (lines.empty()) return false;
  const auto is_numbers = [](const TextLine& line) {
    return std::ranges::all_of(words_of(line.text, delimiter_of(line.text)), is_value);
  };
  // A comment above numbers may be a table's header.
  const std::string_view above = std::string_view(file.head()).substr(0, file.head().find(lines.front().text));
  return keyword_of(lines.front()) == "ncols" ||
         (is_numbers(lines.front()) && above.find('#') == std::string_view::npos);
}

std::optional<u64> binary_checksum(const fs::path& path) {
  const std::optional<std::string> bytes = read_binary(path);
  return bytes ? std::optional(XXH3_64bits(bytes->data(), bytes->size())) : std::nullopt;
}

u64 read_raster(const fs::path& path, const engine::TableInfo& lattice, u32 column, engine::Rows& rows,
                const Warn& warn) {
  const Target target(path, lattice, column, rows);
  if (const std::optional<std::string> bytes = read_binary(path)) {
    if (bytes->starts_with(png_magic)) {
      read_png(*bytes, target);
    } else {
      read_numpy(*bytes, target);
    }
    return XXH3_64bits(bytes->data(), bytes->size());
  }
  TextFile file(path);
  std::string text, piece;
  for (file.next(piece); !piece.empty(); file.next(piece)) text += piece;
  TextGrid(target, warn).read(lines_of(text));
  return file.checksum();
}

}  // namespace lockstep::record
