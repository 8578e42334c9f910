// The shortcuts against the decoders, which other tests hold against the server.
#include "modes/export/shortcuts.hpp"

#include <random>

#include "modes/export/types.hpp"
#include "support/catch.hpp"

namespace pgpvac::row_export {
namespace {

// Counts the values for which the shortcut was taken, and keeps the first that came out wrong.
class ShortcutTrial {
 public:
  ShortcutTrial(Oid type, std::int16_t length, std::int32_t modifier = catalog::kNoModifier)
      : column_{.type = type, .layout = {length}, .modifier = modifier},
        decoder_(Types(supported_versions().back()).decoder_for(type, modifier)) {}

  bool takes(Bytes stored) {
    std::vector<char> text(stored.size() + kShortcutRoom);
    char* end = take_shortcut(shortcut_for(column_), column_, stored, text.data());
    if (end == nullptr) return false;
    std::string wanted;
    decoder_.append_field(column_.layout.length < 0 ? stored.subspan(1) : stored, wanted);
    if (wanted != std::string(text.data(), end))
      FAIL(wanted << " came out as " << std::string(text.data(), end));
    return true;
  }

  bool takes_text(const std::string& text) {
    return takes(text_bytes(static_cast<char>((text.size() + 1) << 1 | 1) + text));
  }

 private:
  catalog::Column column_;
  Decoder decoder_;
};

}  // namespace

TEST_CASE("the shortcuts for numbers and times give the decoders' text") {
  std::vector<std::int64_t> values{INT64_MIN, INT64_MAX, INT32_MIN, INT32_MAX};
  const auto add_around = [&](std::int64_t value) {
    for (const int step : {-1, 0, 1}) values.insert(values.end(), {value + step, step - value});
  };
  for (std::int64_t power = 1; power < INT64_MAX / 10; power *= 10) add_around(power);
  for (const std::int64_t day : {shortcut::kFirstPlainDay, shortcut::kLastPlainDay + 1}) {
    add_around(day);
    add_around(day * 86'400'000'000);
  }
  std::mt19937_64 random(16);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same values each time
  for (int i = 0; i < 20'000; ++i) values.push_back(static_cast<std::int64_t>(random()) >> i % 64);

  for (const auto& [type, length] : std::initializer_list<std::pair<Oid, std::int16_t>>{
           {{16}, 1}, {{21}, 2}, {{23}, 4}, {{20}, 8}, {{1082}, 4}, {{1114}, 8}, {{1184}, 8}}) {
    ShortcutTrial trial(type, length);
    int taken = 0;
    for (const std::int64_t value : values)
      taken += trial.takes(bytes_of(value).first(length)) ? 1 : 0;
    CHECK(taken > 5'000);
  }
}

TEST_CASE("the shortcut for text takes exactly what needs no escape and no check") {
  ShortcutTrial trial({25}, ColumnLayout::kVarlena);
  CHECK(trial.takes_text(""));
  for (const std::size_t size : {1, 7, 8, 9, 17}) {
    for (std::size_t at = 0; at < size; ++at) {
      int wrong = 0;
      for (int byte = 0; byte < 256; ++byte) {
        std::string text(size, '~');
        text[at] = static_cast<char>(byte);
        wrong += trial.takes_text(text) != (byte >= ' ' && byte <= '~' && byte != '\\') ? 1 : 0;
      }
      CHECK(wrong == 0);
    }
  }
  ShortcutTrial limited({1043}, ColumnLayout::kVarlena, 3 + 4);
  CHECK(limited.takes_text("abc"));
  CHECK(!limited.takes_text("abcd"));
}

}  // namespace pgpvac::row_export
