#include "base/nearest_names.hpp"

#include "support/catch.hpp"

namespace pgpvac {

TEST_CASE("only close names are suggested, the closest first") {
  NearestNames nearest("Ordrs");
  nearest.consider("customers", "customers");
  CHECK(nearest.suggestion("None.") == "None.");
  for (const char* name : {"borders", "orders", "orders"}) nearest.consider(name, name);
  CHECK(nearest.suggestion("None.") == "Did you mean orders or borders?");
}

}  // namespace pgpvac
