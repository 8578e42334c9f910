#include "index/access_method.hpp"

#include "index/bloom/bloom.hpp"
#include "index/brin/brin.hpp"
#include "index/btree/btree.hpp"
#include "index/gin/gin.hpp"
#include "index/gist/gist.hpp"
#include "index/hash/hash.hpp"
#include "index/hnsw/hnsw.hpp"
#include "index/ivfflat/ivfflat.hpp"
#include "index/spgist/spgist.hpp"
#include "support/catch.hpp"

namespace pgpvac::index {
namespace {

const AccessMethod* built_in(const char* symbol) {
  return find_access_method(Handler{"", symbol});
}

// The handlers of the built-in methods for which `holds` is true, with a space after each.
template <typename Predicate>
std::string handlers_where(Predicate holds) {
  std::string symbols;
  for (const AccessMethod* method : {&btree::method(), &hash::method(), &gist::method(),
                                     &gin::method(), &spgist::method(), &brin::method()}) {
    if (holds(*method)) symbols.append(method->symbol).append(" ");
  }
  return symbols;
}

std::string handlers_with(bool Traits::*trait) {
  return handlers_where([&](const AccessMethod& method) { return method.traits.*trait; });
}

TEST_CASE("the registry finds each built-in method by its handler") {
  CHECK(built_in("bthandler") == &btree::method());
  CHECK(built_in("hashhandler") == &hash::method());
  CHECK(built_in("gisthandler") == &gist::method());
  CHECK(built_in("ginhandler") == &gin::method());
  CHECK(built_in("spghandler") == &spgist::method());
  CHECK(built_in("brinhandler") == &brin::method());
}

TEST_CASE("the registry knows no other handler, even under a built-in one's symbol") {
  CHECK(built_in("") == nullptr);
  CHECK(built_in("heap_tableam_handler") == nullptr);
  CHECK(find_access_method(Handler{"$libdir/other", "bthandler"}) == nullptr);
}

TEST_CASE("an extension's method is found by its library's file name and its symbol") {
  CHECK(find_access_method({"$libdir/bloom", "blhandler"}) == &bloom::method());
  for (const char* library : {"vector", "$libdir/vector", "/opt/pg/lib/vector.so"}) {
    CHECK(find_access_method({library, "hnswhandler"}) == &hnsw::method());
    CHECK(find_access_method({library, "ivfflathandler"}) == &ivfflat::method());
  }
  for (const char* library : {"", "$libdir/vectors", "$libdir/myvector", "vector/x", "bloom"})
    CHECK(find_access_method({library, "hnswhandler"}) == nullptr);
  CHECK(find_access_method({"$libdir/", "bthandler"}) == nullptr);
}

TEST_CASE("every method has a verifier, and all but BRIN have a vacuumer") {
  CHECK(handlers_where([](const AccessMethod& each) { return each.verifier == nullptr; }).empty());
  CHECK(handlers_where([](const AccessMethod& each) { return each.vacuumer == nullptr; }) ==
        "brinhandler ");
}

TEST_CASE("each trait belongs to the methods that behave so in the server") {
  CHECK(handlers_with(&Traits::uses_free_space_map) ==
        "bthandler gisthandler ginhandler spghandler ");
  CHECK(handlers_with(&Traits::counts_rows) == "bthandler hashhandler gisthandler spghandler ");
  CHECK(handlers_with(&Traits::reuses_pages_unannounced) == "ginhandler ");
  CHECK(handlers_with(&Traits::always_restructures) == "bthandler hashhandler ginhandler ");
  CHECK(handlers_with(&Traits::leaves_pages_unlinked) == "ginhandler ");
  CHECK(handlers_with(&Traits::sums_links) == "bthandler ");
}

}  // namespace
}  // namespace pgpvac::index
