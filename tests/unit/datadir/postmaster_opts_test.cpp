// The settings on a server's last command line.
#include "datadir/postmaster_opts.hpp"

#include "support/catch.hpp"

namespace pgpvac::datadir {
namespace {

TEST_CASE("-N sets max_connections, and the last mention wins") {
  CHECK(PostmasterOpts::parse(R"(/bin/postgres "-N" "300")").setting("max_connections") == "300");
  CHECK(PostmasterOpts::parse(R"(/bin/postgres "-N300" "--max-connections=7")")
            .setting("max_connections") == "7");
}

}  // namespace
}  // namespace pgpvac::datadir
