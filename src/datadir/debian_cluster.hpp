// Clusters as Debian's postgresql-common names them: by a version and a name, which lead to a
// folder of configuration files.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pgpvac::datadir {

struct DebianCluster {
  std::string version;
  std::string name;

  // Takes "15/main" or "15-main", as pg_ctlcluster does.
  static std::optional<DebianCluster> parse(std::string_view text);
};

struct ClusterPaths {
  std::string data_directory;
  std::string config_file;
};

// `root` has a folder VERSION/NAME for each cluster. If this one is not among them, the Error lists
// those that are.
ClusterPaths paths_of(const DebianCluster& cluster, const std::string& root);

}  // namespace pgpvac::datadir
