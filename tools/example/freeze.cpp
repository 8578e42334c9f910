#include <iostream>
#include <pgpvac/pgpvac.hpp>

int main(int argc, char** argv) {
  if (argc != 2) return 2;  // usage: freeze DATADIR
  const pgpvac::Report report = pgpvac::run({.data_directory = argv[1], .freeze = true});
  if (report.failure) std::cerr << report.failure->cause << '\n';
  std::cout << report.tables.size() << " tables, oldest XID age " << report.ages.xid_after << '\n';
  return report.outcome == pgpvac::Outcome::done ? 0 : 1;
}
