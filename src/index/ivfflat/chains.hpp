// The steps that follow an ivfflat index's chains of pages.
#pragma once

#include "index/access_method.hpp"

namespace pgpvac::index::ivfflat {

// Reports the first fault: each page with items must be in exactly one chain of its role,
// and each list's insert page in that list's chain.
void verify_chains(const Context& context, PageSource& pages, const DamageSink& report);

// Moves each list's insert page back to its first page in PageState::has_room. Without that, no
// insertion would find the room that a sweep has made.
void point_insertions_to_room(const Context& context, PageStore& pages,
                              std::span<const PageState> states);

}  // namespace pgpvac::index::ivfflat
