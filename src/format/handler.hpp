// What identifies an access method in every cluster, whatever its name and its OID there: the C
// function behind pg_am.amhandler.
#pragma once

#include <string>

namespace pgpvac {

struct Handler {
  std::string library;  // pg_proc.probin; empty for a function of the server itself
  std::string symbol;   // pg_proc.prosrc, such as "bthandler"; empty if it is not known

  friend bool operator==(const Handler&, const Handler&) = default;
};

}  // namespace pgpvac
