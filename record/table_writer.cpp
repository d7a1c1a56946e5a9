#include "record/table_writer.hpp"

#include <csv.h>
#include <spdlog/spdlog.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <functional>
#include <set>

#include "engine/base/errors.hpp"

namespace lockstep::record {
namespace {

using engine::Scalar;

/// Gathers bytes, and passes them on in large pieces.
class Spool {
 public:
  using Drain = std::function<void(std::string_view)>;
  explicit Spool(Drain drain) : drain_(std::move(drain)) {}

  char* room(std::size_t bytes) {
    if (size_ + bytes > buffer_.size()) buffer_.resize(2 * (size_ + bytes));
    return buffer_.data() + size_;
  }
  void use_to(const char* end) { size_ = static_cast<std::size_t>(end - buffer_.data()); }
  void drain_if_full() {
    if (size_ > 1U << 16) drain();
  }
  void drain() { drain_({buffer_.data(), std::exchange(size_, 0)}); }

 private:
  Drain drain_;
  std::vector<char> buffer_;
  std::size_t size_ = 0;
};

class CsvWriter final : public TableWriter {
 public:
  CsvWriter(Spool::Drain drain, std::function<void()> close) : spool_(std::move(drain)), close_(std::move(close)) {}

  void add(Scalar scalar, const void* value) override {
    end_cell(engine::print_scalar(scalar, value, spool_.room(engine::max_scalar_text + 1)));
  }

  void add_text(std::string_view text) override {
    if (!text.empty() && formula_starts.find(text[0]) != std::string_view::npos)
      return add_text('\'' + std::string(text));
    const std::size_t most = 2 * text.size() + 2;
    char* const at = spool_.room(most + 1);
    const bool is_plain = !text.starts_with('#') && std::ranges::none_of(text, [](char c) {
      return c == ',' || c == ';' || c == '"' || (c >= 0 && c < ' ');
    });
    end_cell(is_plain ? std::ranges::copy(text, at).out : at + csv_write(at, most, text.data(), text.size()));
  }

  void add_blank() override { end_cell(spool_.room(1)); }

  void end_row() override {
    spool_.room(0)[-1] = '\n';
    spool_.drain_if_full();
  }

  void finish() override {
    spool_.drain();
    close_();
  }

 private:
  void write_header() override {
    for (const Column& column : columns_) add_text(column.name);
    end_row();
  }

  void end_cell(char* end) {
    *end = ',';
    spool_.use_to(end + 1);
  }

  Spool spool_;
  std::function<void()> close_;
};

/// One structured array, in version 2.0 of the format, or in 3.0 if a name needs UTF-8.
class NumpyWriter final : public TableWriter {
 public:
  explicit NumpyWriter(const fs::path& path)
      : path_(path), draft_(path), spool_([this](std::string_view bytes) { draft_.write(bytes); }) {}

  [[nodiscard]] bool has_blanks() const override { return false; }

  void add(Scalar scalar, const void* value) override {
    const Column& column = columns_[next_++];
    if (scalar != column.scalar) {
      const double number = engine::to_double(scalar, value);
      if (scalar != Scalar::f32 && std::abs(number) >= 0x1p53 &&
          fmt::format("{:.0f}", number) != engine::to_text(scalar, value))
        engine::refuse("{} has gaps or several types, so NumPy needs it in floats, which cannot hold {}; export CSV",
                       column.name, engine::to_text(scalar, value));
      return put(number);
    }
    engine::visit_scalar(scalar, [&]<class T>(T typed) {
      std::memcpy(&typed, value, sizeof typed);
      put(detail::canonical(typed));
    });
  }

  void add_text(std::string_view text) override {
    std::u32string letters =
        boost::locale::conv::utf_to_utf<char32_t>(std::to_address(text.begin()), std::to_address(text.end()));
    letters.resize(columns_[next_++].letters);
    for (const char32_t letter : letters) put(letter);
  }

  void add_blank() override {
    const Column& column = columns_[next_];
    if (column.letters != 0) return add_text("");
    ++next_;
    if (column.is_id) return put(i64{-1});
    engine::visit_scalar(column.scalar, [&]<class T>(T) { put(std::numeric_limits<T>::quiet_NaN()); });
  }

  void end_row() override {
    next_ = 0;
    ++rows_;
    spool_.drain_if_full();
  }

  void finish() override {
    spool_.drain();
    draft_.file().seek(0);
    write_header();
    draft_.publish();
    if (const std::size_t letters = letters_in(header()); letters > most_header_letters) {
      spdlog::warn(
          "{0} has too many columns for NumPy's default limit; read it with numpy.load(\"{0}\", max_header_size={1}), "
          "or export CSV",
          path_.string(), letters);
    }
  }

 private:
  static constexpr std::size_t most_header_letters = 10'000;  // What numpy.load takes by default.

  static std::size_t letters_in(const std::string& text) {
    return boost::locale::conv::utf_to_utf<char32_t>(text).size();
  }

  void put(auto value) {
    char* const at = spool_.room(sizeof value);
    std::memcpy(at, &value, sizeof value);
    spool_.use_to(at + sizeof value);
  }

  static std::string type_of(const Column& column) {
    if (column.letters != 0) return fmt::format("<U{}", column.letters);
    return fmt::format("<{}{}", column.is_id ? 'i' : engine::name_of(column.scalar)[0], width_of(column.scalar));
  }

  /// With NumPy's one-letter codes, but for 64-bit integers, whose letters differ by platform.
  static std::string short_type_of(const Column& column) {
    constexpr std::array codes{"?", "b", "B", "h", "H", "i", "I", "i8", "u8", "f", "d"};
    if (column.letters != 0 || column.is_id) return type_of(column).substr(1);
    return codes.at(static_cast<std::size_t>(column.scalar));
  }

  static std::string padded(std::string header) {
    constexpr std::size_t alignment = 64, preamble = 12;
    header.append(alignment - 1 - (preamble + header.size()) % alignment, ' ').push_back('\n');
    return header;
  }

  // The count of rows has a fixed width, so that the header can be written again once it is known. The usual spelling
  // is the one that other readers of the format know, so the short one is only for a header that is too long.
  [[nodiscard]] std::string header() const {
    std::string usual;
    std::vector<std::string> brief;
    for (const Column& column : columns_) {
      usual += fmt::format("('{}', '{}'), ", column.name, type_of(column));
      brief.push_back(fmt::format("('{}','{}')", column.name, short_type_of(column)));
    }
    usual = padded(fmt::format("{{'descr': [{}], 'fortran_order': False, 'shape': ({:20},)}}", usual, rows_));
    if (letters_in(usual) <= most_header_letters) return usual;
    return padded(fmt::format("{{'descr':[{}],'fortran_order':False,'shape':({:20},)}}", fmt::join(brief, ","), rows_));
  }

  void write_header() override {
    const std::string text = header();
    const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
    const auto length = static_cast<u32>(text.size());
    draft_.write({is_ascii ? "\x93NUMPY\x02\x00" : "\x93NUMPY\x03\x00", 8});
    draft_.file().write(&length, sizeof length);
    draft_.write(text);
  }

  fs::path path_;
  Draft draft_;
  Spool spool_;
  std::size_t next_ = 0;
  u64 rows_ = 0;
};

}  // namespace

void TableWriter::begin(std::vector<Column> columns) {
  columns_ = std::move(columns);
  std::set<std::string> taken;
  for (Column& column : columns_) {
    const std::string wanted = column.name;
    for (int number = 2; !taken.insert(column.name).second; ++number)
      column.name = fmt::format("{}_{}", wanted, number);
  }
  write_header();
}

std::unique_ptr<TableWriter> csv_writer(std::ostream& out) {
  const auto drain = [&out](std::string_view text) {
    if (!(out << text).flush()) throw std::runtime_error("cannot write the CSV");
  };
  return std::make_unique<CsvWriter>(drain, [] {});
}

std::unique_ptr<TableWriter> file_writer(const fs::path& path) {
  if (path.extension() == ".npy") return std::make_unique<NumpyWriter>(path);
  if (!boost::iequals(path.extension().string(), ".csv"))
    engine::refuse("cannot tell what to write to {}; end its name in .csv or .npy", path.string());
  const auto draft = std::make_shared<Draft>(path);
  return std::make_unique<CsvWriter>([draft](std::string_view text) { draft->write(text); },
                                     [draft] { draft->publish(); });
}

}  // namespace lockstep::record
