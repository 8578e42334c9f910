// An index access method that the tool cannot know: contrib's bloom, from a library of another
// name.
#pragma once

#include <fmt/core.h>

#include "support/server/cluster.hpp"

namespace pgpvac::test {

// SQL that creates it under the name `stranger`, with an operator class for int.
inline std::string unknown_method() {
  const std::string library = scratch_root() + "/stranger.so";
  std::string folder = output_of({server_program("pg_config"), "--pkglibdir"});
  folder.erase(folder.find_last_not_of('\n') + 1);
  // A server may have the copy loaded already.
  static const std::string copy = write_program(library, content_of(folder + "/bloom.so"));
  return fmt::format(R"(
      create function strange(internal) returns index_am_handler as '{}', 'blhandler' language c;
      create access method stranger type index handler strange;
      create operator class ints default for type int using stranger
        as operator 1 =, function 1 hashint4(int);)",
                     copy);
}

}  // namespace pgpvac::test
