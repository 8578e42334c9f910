// A data directory that holds nothing but pg_control and a shutdown checkpoint.
#pragma once

#include <string>

#include "commit/local_disk.hpp"
#include "commit/wal_folder.hpp"
#include "format/wal_record.hpp"
#include "unit/commit/samples.hpp"

namespace pgpvac::commit {

class EmptyCluster {
 public:
  explicit EmptyCluster(int major = 18) : directory(make(*find_version(major))), folder(directory) {
    disk.allocate(folder.segment_path(1), kSegment);
    WalEncoder encoder(folder.layout());
    encoder.start({kSegment}, {}, kPageSize);
    encoder.append(
        shutdown_checkpoint_record(directory.control(), directory.control().checkpoint()), {});
    disk.write_pieces(folder.segment_path(1), 0, encoder.pieces());
  }

  Scratch scratch;
  datadir::DataDirectory directory;
  WalFolder folder;
  LocalDisk disk{0600, false};

 private:
  std::string make(const Version& version) const {
    scratch.write("PG_VERSION", std::string(version.name) + "\n");
    scratch.write(ControlFile::kPath, as_text(sample_control(version).bytes()));
    scratch.write("pg_wal/archive_status/other", "");
    return scratch.root();
  }
};

}  // namespace pgpvac::commit
