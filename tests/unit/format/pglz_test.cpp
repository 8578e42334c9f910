#include "format/pglz.hpp"

#include <algorithm>
#include <random>
#include <vector>

#include "format/page_image.hpp"
#include "format/pglz_encoder.hpp"
#include "support/catch.hpp"
#include "support/samples/heap.hpp"

namespace pgpvac::pglz {
namespace {

using Buffer = std::vector<std::byte>;

Buffer encoded(Bytes bytes, const std::vector<Stretch>& stretches) {
  Input input;
  input.room.fill(std::byte{0xEE});
  std::ranges::copy(bytes, input.room.begin());
  input.size = bytes.size();
  Buffer output(kOutputRoom);
  output.resize(encode(input, stretches, std::span<std::byte, kOutputRoom>(output)));
  return output;
}

// Stretches of records that repeat at a distance, each with its own share of bytes that do not.
// Some of the guesses are wrong, missing or impossible.
Buffer random_records(std::mt19937& random, std::vector<Stretch>& stretches) {
  Buffer input(random() % 4 == 0 ? kPageSize : random() % (kPageSize + 1));
  for (std::size_t at = 0; at < input.size();) {
    const std::size_t end = std::min(input.size(), at + 1 + random() % (2U << random() % 13));
    const std::size_t distance = 1 + random() % (2U << random() % 12);
    const std::size_t one_new_in = 1U << random() % 11;
    const unsigned alphabet = 2U << random() % 8;
    for (; at < end; ++at) {
      input[at] = at < distance || random() % one_new_in == 0
                      ? static_cast<std::byte>(random() % alphabet)
                      : input[at - distance];
    }
    const std::size_t guess = random() % 5 != 0 ? distance : random() % 2 * (random() % 9000);
    if (random() % 10 != 0)
      stretches.push_back({static_cast<std::uint16_t>(end), static_cast<std::uint16_t>(guess)});
  }
  return input;
}

// Returns the share of the image that is left.
double require_round_trip(const Page& page, Fork fork, Compression method) {
  Image image({{}, fork, {}}, 0, page.view());
  const Buffer original = joined(image.around_hole());
  ImageCompressor compressor(1);
  compressor.compress(image, method);
  if (image.compression == Compression::none) return 1;
  Buffer expanded(original.size());
  REQUIRE(expand_image(method, image.compressed, expanded));
  REQUIRE((expanded == original));
  REQUIRE(image.compressed.size() + Image::kHoleLengthSize < original.size());
  return static_cast<double>(image.compressed.size()) / static_cast<double>(original.size());
}

}  // namespace

TEST_CASE("repeats are encoded in the server's format") {
  const std::string text = "abb" + std::string(18, 'c') + std::string(276, 'd') + "e";
  // Four literals, 17 more, a literal, 272 more and then 3; a second control byte and a literal.
  const std::string_view wanted(
      "\xd0"
      "abbc\x0e\x01"
      "d\x0f\x01\xfe\0\x01"
      "\0e",
      15);
  CHECK(as_text(encoded(text_bytes(text), {{298, 1}})) == wanted);
}

TEST_CASE("whatever the input and the guesses, it expands to what was encoded") {
  for (std::uint32_t seed = 0; seed < 3000; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::vector<Stretch> stretches;
    const Buffer input = random_records(random, stretches);
    Buffer output(input.size());
    REQUIRE(expand(encoded(input, stretches), output));
    REQUIRE((output == input));
  }
}

TEST_CASE("a page's image expands to what it was, whatever its header and line pointers say") {
  for (std::uint32_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    std::vector<Item> rows;
    for (std::size_t row = random() % 100; row > 0; --row)
      rows.push_back(frozen_row(1, Item(seed % 2 == 0 ? 8 : random() % 40, std::byte{'x'})));
    Page page = heap_page(rows);
    for (std::size_t flips = random() % 8; flips > 0; --flips)
      page.bytes[random() % (2U << random() % 13)] = static_cast<std::byte>(random());
    for (const Compression method : {Compression::pglz, Compression::lz4, Compression::zstd})
      require_round_trip(page, seed % 7 == 0 ? Fork::free_space_map : Fork::main, method);
  }
}

TEST_CASE("rows of one size or of many shrink, also where their columns or words repeat") {
  const int kind = GENERATE(0, 1, 2);
  std::vector<Item> rows;
  for (int i = 0; i < 90; ++i) {
    const std::string words =
        std::string("the quick brown fox jumps over a lazy dog").substr(i * 7 % 16);
    rows.push_back(frozen_row(1, kind == 0   ? pack(i, 0)
                                 : kind == 1 ? pack(i, i, i, i, i, i, i, i)
                                             : pack(i, std::string_view(words))));
  }
  CHECK(require_round_trip(heap_page(rows), Fork::main, Compression::pglz) < 0.3);
}

TEST_CASE("an image that does not shrink stays as it is") {
  std::mt19937 random(1);
  Page page;
  for (std::byte& byte : page.bytes) byte = static_cast<std::byte>(random());
  for (const Compression method : {Compression::pglz, Compression::lz4, Compression::zstd})
    CHECK(require_round_trip(page, Fork::main, method) == 1);
}

TEST_CASE("an input that is cut short, too long or refers to nothing does not expand") {
  const std::string text = "ab" + std::string(500, 'c') + "d";
  Buffer input = encoded(text_bytes(text), {});
  Buffer output(text.size());
  REQUIRE(expand(input, output));
  for (std::size_t size = 0; size < input.size(); ++size)
    CHECK_FALSE(expand(Bytes(input).first(size), output));
  input.emplace_back();
  CHECK_FALSE(expand(input, output));
  CHECK_FALSE(expand(text_bytes("\x02"
                                "a\x01\x02"),
                     MutableBytes(output).first(5)));
}

}  // namespace pgpvac::pglz
