#include "format/pglz.hpp"

#include <catch2/catch.hpp>
#include <random>

namespace pgpvac::pglz {
namespace {

using Buffer = std::vector<std::byte>;

Buffer packed(Bytes first, Bytes second, std::size_t room) {
  Buffer space(room);
  space.resize(pack_runs(std::array{first, second}, space).size());
  return space;
}

}  // namespace

TEST_CASE("runs are packed in the server's format") {
  const std::string text = "abb" + std::string(18, 'c') + std::string(276, 'd');
  // Four literals, 17 more, a literal, 273 more, a literal; then a second control byte.
  const std::string_view wanted(
      "\x50"
      "abbc\x0e\x01"
      "d\x0f\x01\xff"
      "d\0d",
      14);
  CHECK(as_text(packed(text_bytes(text), {}, 100)) == wanted);
}

TEST_CASE("runs of every length expand to what was packed, wherever the input is split") {
  for (std::size_t longest = 1; longest < 600; ++longest) {
    std::mt19937 random(longest);
    Buffer input(longest, std::byte{0xFF});
    for (int run = 0; run < 12; ++run)
      input.insert(input.end(), 1 + random() % longest, static_cast<std::byte>(random() % 3));
    const std::size_t split = random() % input.size();
    Buffer output(input.size());
    REQUIRE(expand(packed(Bytes(input).first(split), Bytes(input).subspan(split), 1000), output));
    REQUIRE((output == input));
  }
}

TEST_CASE("packing stays within its space, and gives nothing if that is too small") {
  const Bytes input = text_bytes("abcdefghijklmnopqrstuvwxyzzzzzzzzzzzzzzzzzzzzzzzzzzzzz");
  const Buffer whole = packed(input, {}, 100);
  for (std::size_t room = 0; room < whole.size(); ++room) {
    Buffer space(100, std::byte{0xEE});
    CHECK(pack_runs({&input, 1}, MutableBytes(space).first(room)).empty());
    CHECK(space[room] == std::byte{0xEE});
  }
}

TEST_CASE("an input that is cut short, too long or refers to nothing does not expand") {
  const std::string text = "ab" + std::string(500, 'c') + "d";
  Buffer input = packed(text_bytes(text), {}, 100);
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
