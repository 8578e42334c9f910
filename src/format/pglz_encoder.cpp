#include "format/pglz_encoder.hpp"

#include <algorithm>
#include <utility>

#include "base/vectorised.hpp"
#include "format/pglz.hpp"

namespace pgpvac::pglz {
namespace {

constexpr std::size_t kItemsPerControl = 8;
// A shorter gap between two references is seldom text, and is not searched.
constexpr std::size_t kShortestSearchedGap = 20;

// Lays out literals, references and their control bytes. A page has about a thousand references
// with a byte or two between them, so that case has no branch that depends on the data.
class Writer {
 public:
  explicit Writer(std::byte* output) : next_(output), control_at_(output) {}

  std::byte* end() const { return next_; }

  [[gnu::always_inline]] void add_literals(const std::byte* from, std::size_t count) {
    for (; count >= kItemsPerControl; count -= kItemsPerControl, from += kItemsPerControl)
      put_literals(from, kItemsPerControl, true);
    put_literals(from, count, items_ + count > kItemsPerControl);
  }

  // Fewer than eight literals, and then a reference that is no longer than kLongestReference.
  [[gnu::always_inline]] void add_short(const std::byte* from, std::size_t count,
                                        std::size_t distance, std::size_t length) {
    put_literals(from, count, items_ + count >= kItemsPerControl);
    control_ |= 1U << items_++;
    *control_at_ = static_cast<std::byte>(control_);
    const std::size_t nibble = std::min(length, kLongReference) - kShortestReference;
    store(next_, static_cast<std::uint32_t>((distance >> 4 & 0xF0) | (distance & 0xFF) << 8 |
                                            nibble | (length - kLongReference) << 16));
    next_ += length < kLongReference ? 2 : 3;
  }

  // The same for any count and length.
  [[gnu::always_inline]] void add(const std::byte* from, std::size_t count, std::size_t distance,
                                  std::size_t length) {
    add_literals(from, count);
    while (length > 0) {
      // What is left for the last reference must not be too short for one.
      const std::size_t part = length <= kLongestReference
                                   ? length
                                   : std::min(kLongestReference, length - kShortestReference);
      add_short(from, 0, distance, part);
      length -= part;
    }
  }

 private:
  // Writes up to eight literals. If `opens`, a new control byte goes where the current one is full.
  // Both layouts are stored, and whatever is not needed lies past the new end.
  [[gnu::always_inline]] void put_literals(const std::byte* from, std::size_t count, bool opens) {
    const std::size_t room = kItemsPerControl - items_;
    store(next_, load<std::uint64_t>(from));
    next_[room] = std::byte{0};
    store(next_ + room + 1, load<std::uint64_t>(from + room));
    const std::size_t if_opens = -static_cast<std::size_t>(opens);
    control_at_ += static_cast<std::size_t>(next_ + room - control_at_) & if_opens;
    control_ &= ~if_opens;
    next_ += count - if_opens;
    items_ += count - (kItemsPerControl & if_opens);
  }

  std::byte* next_;
  std::byte* control_at_;
  std::size_t control_ = 0;
  std::size_t items_ = kItemsPerControl;  // that the current control byte has announced
};

// Bytes up to `end` that equal those at a distance before them.
struct Repeat {
  std::size_t distance = 0;  // zero if there is none
  std::size_t end = 0;
};

// The ordinary search for repeats, through a table of where each hash of four bytes was last seen.
class Search {
 public:
  explicit Search(const std::byte* input) : input_(input) { seen_at_.fill(0); }

  // A repeat of at least four bytes that starts at `at`, cut off at `limit`.
  [[gnu::always_inline]] Repeat find(std::size_t at, std::size_t limit) {
    const auto word = load<std::uint32_t>(input_ + at);
    const std::size_t earlier = std::exchange(seen_at_[word * kSpreader >> (32 - kHashBits)],
                                              static_cast<std::uint16_t>(at));
    const std::size_t distance = at - earlier;
    if (load<std::uint32_t>(input_ + earlier) != word || distance - 1 >= kLongestDistance)
      return {};
    for (; at < limit; at += sizeof(std::uint64_t)) {
      const std::uint64_t difference =
          load<std::uint64_t>(input_ + at) ^ load<std::uint64_t>(input_ + at - distance);
      if (difference != 0)
        return {distance, std::min(limit, at + std::countr_zero(difference) / 8)};
    }
    return {distance, limit};
  }

  // Encodes the input from `done` up to the end of the last repeat that it finds before `end`, and
  // returns that place.
  [[gnu::noinline]] std::size_t encode_gap(std::size_t done, std::size_t end, Writer& writer) {
    for (std::size_t at = done; at + sizeof(std::uint32_t) <= end;) {
      const auto [distance, repeat_end] = find(at, end);
      if (distance == 0) {
        at += 1 + (at - done) / kMissesPerSkip;
        continue;
      }
      while (at > done && at > distance && input_[at - 1] == input_[at - 1 - distance]) --at;
      writer.add(input_ + done, at - done, distance, repeat_end - at);
      at = done = repeat_end;
    }
    return done;
  }

 private:
  static constexpr unsigned kHashBits = 11;
  static constexpr std::uint32_t kSpreader = 0x9E37'79B1;  // near 2^32 over the golden ratio
  // Data that is random, or compressed already, is crossed in ever longer steps.
  static constexpr std::size_t kMissesPerSkip = 32;

  const std::byte* input_;
  std::array<std::uint16_t, std::size_t{1} << kHashBits> seen_at_;
};

// Bit n is set if the byte `at + n` lies before `end`, and equals the one at that distance.
[[gnu::always_inline]] inline std::uint64_t equal_bytes(const std::byte* input, std::size_t at,
                                                        std::size_t end, std::size_t distance) {
  if (at >= end) return 0;
  using Vector [[gnu::vector_size(16)]] = char;
  std::array<char, 64> equal;
  for (std::size_t i = 0; i < equal.size(); i += sizeof(Vector)) {
    const auto same = load<Vector>(input + at + i) == load<Vector>(input + at + i - distance);
    std::memcpy(&equal[i], &same, sizeof same);
  }
  const std::uint64_t bits = pack_bits(equal.data(), 7) | std::uint64_t{pack_bits(&equal[32], 7)}
                                                              << 32;
  return end - at >= 64 ? bits : bits & ((std::uint64_t{1} << (end - at)) - 1);
}

// Lists the start and then the end of each repeat at that distance that is long enough for a
// reference. Returns the end of the list.
[[gnu::always_inline]] inline std::uint16_t* list_repeats(const std::byte* input, std::size_t first,
                                                          std::size_t end, std::size_t distance,
                                                          std::uint16_t* edges) {
  std::uint64_t equal = equal_bytes(input, first, end, distance);
  std::uint64_t last_triples = 0;
  std::uint64_t last_covered = 0;
  for (std::size_t at = first; at <= end; at += 64) {
    const std::uint64_t next = equal_bytes(input, at + 64, end, distance);
    // Where three equal bytes start, and then all bytes that are part of such a triple.
    const std::uint64_t triples = equal & (equal >> 1 | next << 63) & (equal >> 2 | next << 62);
    const std::uint64_t covered =
        triples | triples << 1 | triples << 2 | last_triples >> 63 | last_triples >> 62;
    std::uint64_t changes = covered ^ (covered << 1 | last_covered >> 63);
    // Eight at a time, so that the number of turns is nearly always the same.
    std::uint16_t* const listed = edges + std::popcount(changes);
    for (; edges < listed; edges += 8) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < 8; ++i, changes &= changes - 1)
        edges[i] = static_cast<std::uint16_t>(at + std::countr_zero(changes));
    }
    edges = listed;
    equal = next;
    last_triples = triples;
    last_covered = covered;
  }
  return edges;
}

// Encodes the input from its start to its end. The functions are inlined into one, so that its
// state can stay in registers.
class Encoder {
 public:
  Encoder(const std::byte* input, std::size_t size, Search& search, std::byte* output)
      : input_(input), size_(size), search_(search), writer_(output) {}

  // `edges` is what list_repeats() has found at that distance.
  [[gnu::always_inline]] void add_stretch(std::span<const std::uint16_t> edges,
                                          std::size_t distance) {
    // A value that differs from the record before may equal one further back, or another column's.
    // So each is looked up, until that has been in vain many times in a row.
    constexpr unsigned kPatience = 24;
    const std::uint16_t* edge = edges.data();
    const std::uint16_t* const last = edge + edges.size();
    for (unsigned misses = 0; edge != last && misses < kPatience;) {
      const std::size_t start = edge[0];
      const std::size_t end = edge[1];
      if (end < done_ + kShortestReference) {  // a repeat that was looked up has covered it
        edge += 2;
      } else if (const Repeat found = start > done_ ? search_.find(done_, size_) : Repeat{};
                 found.distance != 0 && (found.end >= end || start - done_ > kShortestReference)) {
        add_repeat(done_, found);
        misses = 0;
      } else {
        add_repeat(std::max(start, done_), {distance, end});
        edge += 2;
        ++misses;
      }
    }
    for (; edge != last; edge += 2) add_repeat(edge[0], {distance, edge[1]});
  }

  // Returns the end of the output.
  [[gnu::always_inline]] std::byte* finish() {
    search_up_to(size_);
    writer_.add_literals(input_ + done_, size_ - done_);
    return writer_.end();
  }

 private:
  [[gnu::always_inline]] void add_repeat(std::size_t start, Repeat repeat) {
    const std::size_t length = repeat.end - start;
    if (start - done_ < kItemsPerControl && length <= kLongestReference) [[likely]] {
      writer_.add_short(input_ + done_, start - done_, repeat.distance, length);
    } else {
      search_up_to(start);
      writer_.add(input_ + done_, start - done_, repeat.distance, length);
    }
    done_ = repeat.end;
  }

  [[gnu::always_inline]] void search_up_to(std::size_t end) {
    if (end - done_ < kShortestSearchedGap) return;
    Writer copy = writer_;  // whose address may be taken
    done_ = search_.encode_gap(done_, end, copy);
    writer_ = copy;
  }

  const std::byte* input_;
  std::size_t size_;
  Search& search_;
  Writer writer_;
  std::size_t done_ = 0;
};

PGPVAC_VECTORISED std::byte* encode_stretches(const std::byte* input, std::size_t size,
                                              std::span<const Stretch> stretches,
                                              std::byte* output) {
  Search search(input);
  Encoder encoder(input, size, search, output);
  // A repeat and the byte after it take at least four bytes, and have two edges.
  std::array<std::uint16_t, kPageSize / 2 + 16> edges;
  std::size_t first = 0;
  for (const auto [end, distance] : stretches) {
    const std::size_t start = std::max<std::size_t>(std::exchange(first, end), distance);
    if (distance == 0 || distance > kLongestDistance) continue;
    encoder.add_stretch({edges.data(), list_repeats(input, start, end, distance, edges.data())},
                        distance);
  }
  return encoder.finish();
}

}  // namespace

std::size_t encode(const Input& input, std::span<const Stretch> stretches,
                   std::span<std::byte, kOutputRoom> output) {
  return encode_stretches(input.room.data(), input.size, stretches, output.data()) - output.data();
}

}  // namespace pgpvac::pglz
