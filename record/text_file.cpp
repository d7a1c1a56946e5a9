#include "record/text_file.hpp"

#include <fcntl.h>
#include <xxhash.h>
#include <zlib.h>

#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <system_error>
#include <utility>

#include "engine/base/errors.hpp"

namespace lockstep::record {
namespace {

// An input's checksum is chained piece by piece, so stored runs depend on this size.
constexpr std::size_t piece_bytes = std::size_t{1} << 20;

struct OtherFormat {
  std::string_view magic, name, remedy;
  std::size_t offset = 0;
};

constexpr std::string_view by_pandas = "convert it to CSV, for example with pandas and to_csv(index=False)";
constexpr std::string_view by_networkx = "convert it to an edge list, for example with NetworkX and write_edgelist";
constexpr std::string_view by_unpacking = "unpack it first, or compress the text with gzip";

constexpr auto other_formats = std::to_array<OtherFormat>({
    {"PAR1\x15", "a Parquet file", by_pandas},
    {"ARROW1", "an Arrow or Feather file", by_pandas},
    {"\x89HDF", "an HDF5 file", by_pandas},
    {"\x93NUMPY", "a NumPy array", by_pandas},
    {"SQLite format 3", "an SQLite database", "export the table as CSV"},
    {"PK\x03\x04", "a zip archive or a workbook (.xlsx, .ods)", "unpack it, or save the sheet as CSV"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook (.xls)", "save the sheet as CSV"},
    {"1AY&SY", "compressed with bzip2", by_unpacking, 4},
    {"\xFD\x37zXZ", "compressed with xz", by_unpacking},
    {"\x28\xB5\x2F\xFD", "compressed with Zstandard", by_unpacking},
    {{"\0ustar", 6}, "a tar archive", "unpack it first", 256},
    {"<?xml", "XML, such as GraphML or GEXF", by_networkx},
    {"graph [", "a GML network", by_networkx},
    {"Creator \"igraph", "a GML network", by_networkx},
    {"*Vertices", "a Pajek network", by_networkx},
    {"*vertices", "a Pajek network", by_networkx},
    // These two would pass for edge lists, and give a wrong network.
    {"%%MatrixMarket", "a Matrix Market file", "delete its first line, and the line that gives its size"},
    {"% bip ", "a bipartite KONECT network, where both columns count from 1",
     "give the nodes of one column ids of their own, and delete the first line"},
});

}  // namespace

void TextFile::Close::operator()(gzFile_s* stream) const { gzclose(stream); }

// zlib passes on a file that is not gzipped as it is.
TextFile::TextFile(const fs::path& path)
    : file_(path, "rb"), stream_(gzdopen(fcntl(file_.descriptor(), F_DUPFD_CLOEXEC, 0), "rb")) {
  if (!stream_) throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  if (fs::is_directory(path)) engine::refuse("{} is a directory, not a file", path.string());
  read_stored(head_);
  if (head_.starts_with("\xFF\xFE") || head_.starts_with("\xFE\xFF")) decode_utf16();
  if (head_.starts_with("\xEF\xBB\xBF")) head_.erase(0, 3);
  check_format();
}

void TextFile::next(std::string& piece) {
  if (!head_.empty()) {
    piece = std::exchange(head_, {});
  } else if (decoded_.empty()) {
    read_stored(piece);
  } else {
    piece.assign(decoded_, decoded_taken_, piece_bytes);
    decoded_taken_ += piece.size();
  }
  checksum_ = XXH3_64bits_withSeed(piece.data(), piece.size(), checksum_);
}

void TextFile::read_stored(std::string& piece) {
  piece.resize(piece_bytes);
  const int got = gzread(stream_.get(), piece.data(), piece_bytes);
  int status = Z_OK;
  gzerror(stream_.get(), &status);
  if (status == Z_ERRNO)
    throw std::system_error(errno, std::generic_category(), "cannot read " + file_.path().string());
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status != Z_OK) engine::refuse("{} is a gzip file that is damaged or cut short", file_.path().string());
  piece.resize(static_cast<std::size_t>(got));
}

// Not iconv, which loads modules that the container image lacks.
void TextFile::decode_utf16() {
  const std::size_t high = head_.starts_with("\xFE\xFF") ? 0 : 1;
  std::u16string units;
  for (; !head_.empty(); read_stored(head_)) {
    if (head_.size() % 2 != 0) engine::refuse("{} is UTF-16 text that is cut short", file_.path().string());
    for (std::size_t at = 0; at < head_.size(); at += 2)
      units += static_cast<char16_t>(static_cast<u8>(head_[at + high]) << 8 | static_cast<u8>(head_[at + 1 - high]));
  }
  try {
    decoded_ = boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
  } catch (const boost::locale::conv::conversion_error&) {
    engine::refuse("{} is UTF-16 text that is damaged", file_.path().string());
  }
  head_ = decoded_.substr(0, piece_bytes);
  decoded_taken_ = head_.size();
}

void TextFile::check_format() const {
  const std::string_view head = head_;
  for (const OtherFormat& format : other_formats) {
    if (head.substr(std::min(format.offset, head.size())).starts_with(format.magic))
      engine::refuse("{} is {}; {}", file_.path().string(), format.name, format.remedy);
  }
  if (head.find('\0') != std::string_view::npos)
    engine::refuse("{} is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8",
                   file_.path().string());
}

}  // namespace lockstep::record
