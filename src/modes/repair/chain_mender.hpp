// Mending the HOT chains of a page whose tuples are all whole.
//
// An index entry leads to a chain's root, and only the chain leads on to the row's current version.
// So damage to an old version, or to a redirect, cuts a sound row off. Here the links that cannot
// be right are cut first. Each row that then has no root gets the one whose index entries are its
// own.
#pragma once

#include "format/offset_set.hpp"
#include "modes/repair/page_entries.hpp"

namespace pgpvac::repair {

// What a page's repair has done to its chains so far.
struct ChainEdits {
  OffsetSet killed;  // now dead pointers, whose index entries should go
  // A redirect that was given up led to these, so they may have lost their heap-only flag.
  OffsetSet cut_off;
  OffsetSet unindexed;  // rows that were kept, although no index entry is known to be theirs
  bool used_entries = false;
};

// Makes dead pointers of `offsets`, and of the redirects that lead to them.
void kill_pointers(Page& page, const OffsetSet& offsets, ChainEdits& edits);

// No row that is visible, or that a prepared transaction has inserted, is lost.
void mend_chains(Page& page, const cluster::Cluster& cluster, const check::Table& table,
                 const PageEntries& entries, ChainEdits& edits);

}  // namespace pgpvac::repair
