// What a vacuum knows about each block of one table. It starts from the two maps, and ends in them.
#pragma once

#include <cstdint>
#include <span>

namespace pgpvac::vacuum {

// The two low bits are the visibility map's.
namespace block_flag {
inline constexpr std::uint8_t kWanted = 0x04;    // the scan is to read it
inline constexpr std::uint8_t kDeferred = 0x08;  // its dead TIDs are in the tree
inline constexpr std::uint8_t kFinished = 0x10;  // this vacuum has nothing more to do on it
// With kFinished, no line pointer is in use. Without it, the page is all zero, and nobody has asked
// yet whether it was never used or is lost.
inline constexpr std::uint8_t kEmpty = 0x20;
inline constexpr std::uint8_t kHadDead = 0x40;
// Before a page is finished, the same bit says that the scan found it plain (PagePlan::is_plain).
inline constexpr std::uint8_t kPlain = kHadDead;
// And before it is deferred, that the scan is to come back to it once it has seen all other pages.
inline constexpr std::uint8_t kPostponed = kHadDead;
inline constexpr std::uint8_t kWasFrozen = 0x80;  // before this vacuum
}  // namespace block_flag

// A view of shared memory, with one element for each block. It needs no lock, because only the
// worker that has claimed a block touches its elements.
struct BlockMap {
  std::span<std::uint8_t> flags;
  std::span<std::uint8_t> free_space;  // categories of the free space map
};

}  // namespace pgpvac::vacuum
