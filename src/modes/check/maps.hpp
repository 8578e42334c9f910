// The two maps. Both checks hand out the page as it should be, which a repair then writes.
#pragma once

#include "modes/check/heap_notes.hpp"

namespace pgpvac::check {

struct MapVisitor {
  index::DamageSink on_damage;
  // Called after the damage that it mends. May be empty.
  std::function<void(BlockNumber, const Page&)> on_mended_page;
};

// A bit that is clear is never wrong, so mending only clears bits. VACUUM sets them again.
void check_visibility_map(const cluster::Cluster& cluster, const Table& table,
                          const HeapNotes& heap, const MapVisitor& visit);

// Its contents are only hints, so only its pages' headers and checksums can be wrong.
void check_free_space_map(const cluster::Cluster& cluster, const Part& map,
                          const MapVisitor& visit);

}  // namespace pgpvac::check
