// Which file configures a cluster, and which others it includes.
#pragma once

#include "datadir/configuration_syntax.hpp"
#include "datadir/postmaster_opts.hpp"

namespace pgpvac::datadir {

// Hands over the assignments of a file and of all it includes, in the server's order.
void read_configuration(const std::string& file, const AssignmentSink& take);

// The main file, or empty. `debian_root` has a folder VERSION/NAME for each cluster.
std::string find_configuration(const std::string& data_directory, const PostmasterOpts& last_start,
                               const std::string& debian_root);

}  // namespace pgpvac::datadir
