// A page as it goes into a WAL record: without a run of zeros, and perhaps compressed.
#pragma once

#include <memory>
#include <string_view>

#include "format/page.hpp"

namespace pgpvac {

struct BlockAddress {
  RelFileLocator relation;
  Fork fork = Fork::main;
  BlockNumber block;
};

// WalCompression, xlog.h
enum class Compression : std::uint8_t { none, pglz, lz4, zstd };

// As the setting wal_compression spells it.
std::string_view name_of(Compression compression);

struct Image {
  // The bytes in which a compressed image states the length of its hole.
  static constexpr std::size_t kHoleLengthSize = 2;  // SizeOfXLogRecordBlockCompressHeader

  Image(const BlockAddress& place, std::uint8_t block_id, PageView bytes);

  std::array<Bytes, 2> around_hole() const {
    return {page.bytes().first(hole_offset), page.bytes().subspan(hole_offset + hole_length)};
  }

  BlockAddress address;
  std::uint8_t id;
  PageView page;
  std::uint16_t hole_offset = 0;
  std::uint16_t hole_length = 0;
  Compression compression = Compression::none;
  Bytes compressed;
};

// Compresses images, and keeps their compressed bytes until clear().
class ImageCompressor {
 public:
  // `most_images` is how many may be compressed between two calls of clear().
  explicit ImageCompressor(std::size_t most_images);
  ImageCompressor(const ImageCompressor&) = delete;
  ImageCompressor& operator=(const ImageCompressor&) = delete;
  ~ImageCompressor();

  void clear() { used_ = 0; }
  // Leaves the image as it is, unless it gets shorter. A map's page gets pglz in place of none.
  void compress(Image& image, Compression method);

 private:
  struct Workspace;

  std::size_t encode(const Image& image, Compression method, std::byte* into);

  std::unique_ptr<Workspace> workspace_;
  std::size_t used_ = 0;
};

// Whether `input` fills `output` exactly. `method` is not none.
[[nodiscard]] bool expand_image(Compression method, Bytes input, MutableBytes output);

}  // namespace pgpvac
