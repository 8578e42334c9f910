// What the catalogs say about an index of an extension's method. Some methods cannot read their own
// pages without it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "format/handler.hpp"
#include "format/heap_tuple.hpp"

namespace pgpvac {

struct IndexDescription {
  struct Column {
    std::string name;  // in the database's encoding, as the options are
    ColumnLayout layout;
    bool by_value = false;
    // Of its operator class, by pg_amproc.amprocnum. One that is in no library has no symbol.
    std::map<int, Handler> support_functions;
  };

  std::vector<Column> columns;                              // none if a catalog's row is lost
  std::map<std::string, std::string, std::less<>> options;  // reloptions
};

}  // namespace pgpvac
