#include "datadir/debian_cluster.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "datadir/configuration.hpp"

namespace pgpvac::datadir {
namespace {

std::vector<std::string> names_if_listable(const std::string& folder) {
  if (::access((folder + "/.").c_str(), R_OK | X_OK) != 0) return {};
  return list_directory(folder);
}

Error no_such_cluster(const DebianCluster& cluster, const std::string& root) {
  std::string known;
  for (const std::string& version : names_if_listable(root)) {
    for (const std::string& name : names_if_listable(fmt::format("{}/{}", root, version))) {
      if (::access(fmt::format("{}/{}/{}/postgresql.conf", root, version, name).c_str(), F_OK) == 0)
        known += fmt::format("{}{}/{}", known.empty() ? "" : ", ", version, name);
    }
  }
  return {fmt::format("there is no cluster {}/{}", cluster.version, cluster.name), root,
          known.empty() ? "This folder has no clusters. Give the data directory instead."
                        : fmt::format("Choose one of those that exist: {}.", known)};
}

}  // namespace

std::optional<DebianCluster> DebianCluster::parse(std::string_view text) {
  const std::size_t end = text.find_first_not_of("0123456789.");
  if (end == std::string_view::npos || end == 0 || text.front() == '.') return std::nullopt;
  if (text[end] != '/' && text[end] != '-') return std::nullopt;
  const std::string_view name = text.substr(end + 1);
  if (name.empty() || name.find_first_of("/ \t\r\n") != std::string_view::npos) return std::nullopt;
  return DebianCluster{std::string(text.substr(0, end)), std::string(name)};
}

// The data directory is found as by cluster_data_directory() in PgCommon.pm: from the setting, or
// else from a link named pgdata, or else it is the configuration's folder itself.
ClusterPaths paths_of(const DebianCluster& cluster, const std::string& root) {
  const std::string folder = fmt::format("{}/{}/{}", root, cluster.version, cluster.name);
  const std::string config_file = folder + "/postgresql.conf";
  if (!path_exists(config_file)) throw no_such_cluster(cluster, root);
  const std::string named =
      Configuration::load(folder, config_file).text("data_directory").value_or("");
  if (!named.empty()) return {named, config_file};
  if (path_exists(folder + "/pgdata")) return {folder + "/pgdata", config_file};
  if (path_exists(folder + "/PG_VERSION")) return {folder, config_file};
  throw Error("this cluster's configuration does not say where its data directory is", config_file,
              "Set data_directory in it, or give the data directory instead of --cluster.");
}

}  // namespace pgpvac::datadir
