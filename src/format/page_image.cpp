#include "format/page_image.hpp"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include "base/vectorised.hpp"
#include "format/pglz.hpp"
#include "format/pglz_encoder.hpp"

namespace pgpvac {
namespace {

// Compression runs once for every logged page, so speed counts for more than size.
constexpr int kZstdLevel = 1;

// Whether all items take `size` bytes, and together fill the space above pd_upper.
PGPVAC_VECTORISED bool has_items_of_one_size(PageView page, std::uint32_t size) {
  std::uint32_t other = 0;
  std::uint32_t bytes = 0;
  const std::size_t count = page.last_offset();
  for (std::size_t i = 0; i < count; ++i) {
    const LinePointer pointer{
        load<std::uint32_t>(page.data() + kPageHeaderSize + i * sizeof(LinePointer))};
    const auto length =
        static_cast<std::uint32_t>((pointer.bits >> LinePointer::kLengthShift) + 7) & ~7U;
    other |= length != 0 ? length ^ size : 0;
    bytes += length;
  }
  return other == 0 && page.upper() + bytes == page.special();
}

// Guesses where an image repeats itself. A line pointer resembles the one before it, and so does an
// item. A map mostly holds runs of one byte. The page may be of any kind, even one that has no line
// pointers where others do, so nothing here follows a pointer.
void guess_repeats(const Image& image, std::vector<pglz::Stretch>& stretches) {
  const PageView page = image.page;
  const auto add = [&](std::size_t end_in_page, std::size_t distance) {
    const std::size_t end = end_in_page - (end_in_page > image.hole_offset ? image.hole_length : 0);
    if (!stretches.empty() && stretches.back().distance == distance) stretches.pop_back();
    stretches.push_back({static_cast<std::uint16_t>(end), static_cast<std::uint16_t>(distance)});
  };
  stretches.clear();
  if (image.address.fork != Fork::main) return add(kPageSize, 1);
  if (page.lower() <= kPageHeaderSize || page.lower() > page.upper() || page.upper() >= kPageSize)
    return;
  add(page.lower(), sizeof(LinePointer));
  const std::size_t size = page.line_pointer(page.last_offset()).aligned_length();
  if (has_items_of_one_size(page, static_cast<std::uint32_t>(size))) return add(kPageSize, size);

  // A page that a vacuum has rebuilt has the item of its last pointer first.
  std::size_t start = page.upper();
  std::size_t distance = 0;
  for (OffsetNumber offset = page.last_offset(); offset > 0; --offset) {
    const LinePointer pointer = page.line_pointer(offset);
    const std::size_t end = pointer.position() + pointer.aligned_length();
    if (pointer.length() == 0 || pointer.position() < start || end > kPageSize) continue;
    add(end, std::exchange(distance, pointer.aligned_length()));
    start = end;
  }
}

}  // namespace

std::string_view name_of(Compression compression) {
  constexpr std::array kNames{"off", "pglz", "lz4", "zstd"};
  return kNames.at(static_cast<std::size_t>(compression));
}

// The server leaves out everything between pd_lower and pd_upper, and replay fills that hole with
// zeros. But map pages and old metapages keep data there. So our hole is the whole gap only if that
// is all zero, and otherwise the zeros at its end.
Image::Image(const BlockAddress& place, std::uint8_t block_id, PageView bytes)
    : address(place), id(block_id), page(bytes) {
  const std::size_t lower = page.lower();
  const std::size_t upper = page.upper();
  if (lower < kPageHeaderSize || lower >= upper || upper > kPageSize) return;
  std::size_t first = lower;
  if (!all_zero(page.bytes().subspan(lower, upper - lower))) {
    first = upper;
    for (const std::size_t step : {512, 64, 8}) {
      while (first >= lower + step && all_zero(page.bytes().subspan(first - step, step)))
        first -= step;
    }
  }
  if (first == upper) return;
  hole_offset = static_cast<std::uint16_t>(first);
  hole_length = static_cast<std::uint16_t>(upper - first);
}

struct ImageCompressor::Workspace {
  pglz::Input joined;  // the image without its hole
  std::vector<pglz::Stretch> stretches;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd{nullptr, ZSTD_freeCCtx};
  std::unique_ptr<std::byte[]> results;
};

ImageCompressor::ImageCompressor(std::size_t most_images)
    : workspace_(std::make_unique<Workspace>()) {
  workspace_->results =
      std::make_unique_for_overwrite<std::byte[]>(most_images * kPageSize + pglz::kOutputRoom);
}

ImageCompressor::~ImageCompressor() = default;

// A small table has three pages of free space map, which would otherwise make up most of its WAL.
void ImageCompressor::compress(Image& image, Compression method) {
  if (method == Compression::none && image.address.fork != Fork::main) method = Compression::pglz;
  if (method == Compression::none) return;
  pglz::Input& joined = workspace_->joined;
  joined.size = 0;
  for (const Bytes part : image.around_hole()) {
    std::ranges::copy(part, &joined.room[joined.size]);
    joined.size += part.size();
  }
  std::byte* into = &workspace_->results[used_];
  const std::size_t size = encode(image, method, into);
  if (size == 0 || size + Image::kHoleLengthSize >= joined.size) return;
  image.compression = method;
  image.compressed = {into, size};
  used_ += size;
}

// Returns zero if the result would be longer than a page.
std::size_t ImageCompressor::encode(const Image& image, Compression method, std::byte* into) {
  Workspace& work = *workspace_;
  const Bytes input = work.joined.bytes();
  if (method == Compression::pglz) {
    guess_repeats(image, work.stretches);
    return pglz::encode(work.joined, work.stretches,
                        std::span<std::byte, pglz::kOutputRoom>(into, pglz::kOutputRoom));
  }
  if (method == Compression::lz4) {
    return LZ4_compress_default(as_text(input).data(), reinterpret_cast<char*>(into),
                                static_cast<int>(input.size()), kPageSize);
  }
  if (!work.zstd) work.zstd.reset(ZSTD_createCCtx());
  if (!work.zstd) throw std::bad_alloc();
  const std::size_t size =
      ZSTD_compressCCtx(work.zstd.get(), into, kPageSize, input.data(), input.size(), kZstdLevel);
  return ZSTD_isError(size) != 0 ? 0 : size;
}

bool expand_image(Compression method, Bytes input, MutableBytes output) {
  if (method == Compression::pglz) return pglz::expand(input, output);
  if (method == Compression::zstd)
    return ZSTD_decompress(output.data(), output.size(), input.data(), input.size()) ==
           output.size();
  const auto size = static_cast<int>(output.size());
  return LZ4_decompress_safe(as_text(input).data(), reinterpret_cast<char*>(output.data()),
                             static_cast<int>(input.size()), size) == size;
}

}  // namespace pgpvac
