// Loading a new btree from the leaves of the old one.
#pragma once

#include "index/rewriter.hpp"

namespace pgpvac::index::btree {

std::size_t loader_state_bytes();
std::unique_ptr<workers::StagedWork> make_loader(const Load& load);

}  // namespace pgpvac::index::btree
