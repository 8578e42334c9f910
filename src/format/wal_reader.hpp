// Reads WAL records in order, the server's as well as this tool's, until the first that is not
// whole.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "format/wal_layout.hpp"

namespace pgpvac {

// The end of a WAL.
struct WalTail {
  Lsn last_record;
  Lsn end;
};

class WalReader {
 public:
  // Fills in the page at that LSN, or returns false.
  using PageSource = std::function<bool(Lsn, Page&)>;

  WalReader(const WalLayout& layout, PageSource pages, Lsn first_record);

  // The next record, with a valid CRC and the right predecessor. Valid until the next call.
  std::optional<Bytes> next();
  // After the record that next() returned last.
  WalTail tail() const { return tail_; }

 private:
  enum class Assembly { whole, abandoned, broken };

  bool load_page(Lsn inside);
  // Gathers into record_ the record that starts at `position`, and moves `position` to its end, or
  // to the page that abandons it.
  Assembly assemble(Lsn& position);

  const WalLayout& layout_;
  PageSource pages_;
  WalTail tail_;
  Page page_;
  std::optional<Lsn> loaded_;
  std::vector<std::byte> record_;
};

}  // namespace pgpvac
