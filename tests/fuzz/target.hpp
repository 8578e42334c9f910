// What the fuzz targets have in common. An input is
//
//   0 the parser   1 the major   2 what that parser reads
//
// A page is spelled without its longest run of zeros: the sizes of its front and back, then both.
#pragma once

#include <functional>

#include "support/samples/history.hpp"

namespace pgpvac::fuzz {

// It never runs short: what is missing is zero, or empty.
class Input {
 public:
  explicit Input(Bytes bytes);

  std::size_t parser() const { return parser_; }
  const Version& version() const { return *version_; }

  template <typename T>
  T number() {
    std::array<std::byte, sizeof(T)> bytes{};
    std::ranges::copy(take(sizeof(T)), bytes.begin());
    return load<T>(bytes.data());
  }
  // With the checksum that is right for that block.
  Page page(BlockNumber block = {});
  Page raw_page();
  bool at_end() const { return rest_.empty(); }
  Item rest() { return pack(take(rest_.size())); }

 private:
  Bytes take(std::size_t most);

  Bytes rest_;
  std::size_t parser_;
  const Version* version_;
};

// What Input::page() reads back.
Item spelled(std::span<const Page> pages);
Item spelled(const Page& page);
Item spelled_file(Bytes whole_pages);

struct Parser {
  const char* name;
  // Refuses with Damage or an Error. Any other exception is a finding.
  std::function<void(Input&)> run;
  // None of them may be refused.
  std::function<std::vector<Item>(const Version&)> seeds;
};

// Each target defines it.
std::vector<Parser> parsers();

// One for each major. In the odd ones, XIDs wrap around.
History& history(const Version& version);

// Runs a step on bytes that were accepted before, or that the product made.
void must_accept(const std::function<void()>& step);

}  // namespace pgpvac::fuzz
