#include "base/vectorised.hpp"

#include <array>

#include "support/catch.hpp"

namespace pgpvac {

TEST_CASE("bits are packed alike with vectors and without") {
  const unsigned bit = GENERATE(range(0U, 8U));
  std::array<std::uint8_t, 32> bytes{};
  std::uint32_t expected = 0;
  for (unsigned i = 0; i < bytes.size(); ++i) {
    bytes.at(i) = static_cast<std::uint8_t>(i * i * 37 + 11 * i / 3);
    expected |= (bytes.at(i) >> bit & 1U) << i;
  }
  CHECK(pack_bits(bytes.data(), bit) == expected);
  CHECK(portable_pack_bits(bytes.data(), bit) == expected);
}

}  // namespace pgpvac
