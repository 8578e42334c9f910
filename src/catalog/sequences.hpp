// A database's sequences, with their current values.
#pragma once

#include "catalog/catalog.hpp"

namespace pgpvac::catalog {

struct Sequence {
  struct State {
    std::int64_t last_value = 0;
    bool is_called = false;  // whether last_value was given out
  };

  const Relation* relation = nullptr;
  Oid owner;  // the table whose serial or identity column it fills, if there is one
  std::int64_t start = 0;
  std::int64_t increment = 0;
  std::int64_t least = 0;
  std::int64_t greatest = 0;
  bool cycles = false;
  std::optional<State> state;  // nothing if it or its row in pg_sequence cannot be read
};

// By OID, without the temporary ones. It never throws Damage.
std::vector<Sequence> read_sequences(const Source& source, const Database& database);

}  // namespace pgpvac::catalog
