// What the parts of a diagnosis share. Evidence that is dear to get is read once, when first asked
// for.
#pragma once

#include "datadir/configuration.hpp"
#include "datadir/standby.hpp"
#include "modes/startup/catalog_evidence.hpp"
#include "modes/startup/diagnosis.hpp"
#include "modes/startup/wal_evidence.hpp"

namespace pgpvac::startup {

class Examination {
 public:
  Examination(const datadir::DataDirectory& its_directory, const workers::Runtime& its_runtime)
      : directory(its_directory), runtime(its_runtime) {}

  const datadir::DataDirectory& directory;
  const workers::Runtime& runtime;
  Diagnosis found;
  datadir::Configuration configuration;  // empty until check_configuration(), or if that fails
  bool has_unlinked_tablespaces = false;

  // What the settings must leave room for. check_state_files() counts them.
  struct {
    std::size_t prepared_transactions = 0;
    std::size_t slots = 0;
    std::size_t logical_slots = 0;
    std::size_t origins = 0;
  } state;

  void add(Flaw flaw) { found.flaws.push_back(std::move(flaw)); }
  bool exists(std::string_view relative) const { return path_exists(directory.path(relative)); }
  // It gets its WAL from elsewhere too, once it is started.
  bool is_follower() const { return datadir::is_follower(directory); }

  CatalogReader& catalogs() {
    if (!catalogs_) catalogs_.emplace(directory);
    return *catalogs_;
  }
  const WalRemains& wal_remains() {
    const auto is_open = [this](Xid xid) {
      const mvcc::Logged logged = catalogs().source().transactions.logged(xid);
      return logged == mvcc::Logged::blank ||
             (logged == mvcc::Logged::missing && exists(two_phase_path(xid)));
    };
    if (!wal_remains_) wal_remains_ = search_wal(directory, is_open, runtime.requests);
    return *wal_remains_;
  }
  // Of a transaction that is not far from the last checkpoint.
  std::string two_phase_path(Xid xid) const;

 private:
  std::optional<CatalogReader> catalogs_;
  std::optional<WalRemains> wal_remains_;
};

// The parts, in the order in which they run. Each has a file of its own.
void check_permissions(Examination& exam);
void check_folders(Examination& exam);
void check_kind_of_backup(Examination& exam);
void check_version_files(Examination& exam);
void check_mappers(Examination& exam);
void check_state_files(Examination& exam);
void check_configuration(Examination& exam, const std::string& config_file);
// A part of check_configuration(). A value of the wrong type is an Error.
void check_settings(Examination& exam);
// A part of check_control_and_wal(), for a cluster that the server is to recover from `checkpoint`.
void check_logs_for_recovery(Examination& exam, const Checkpoint& checkpoint);
void check_control_and_wal(Examination& exam, Depth depth);

inline Change replacement(std::string path, Bytes bytes) {
  return {Change::Kind::replace_file, std::move(path), {bytes.begin(), bytes.end()}};
}

// As in "a, b, c and 4 more".
std::string list_of(std::span<const std::string> names, std::size_t most);

}  // namespace pgpvac::startup
