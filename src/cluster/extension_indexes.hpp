// Finding the C functions behind the indexes whose access methods come with extensions. Such a
// method's name and OID differ between databases, so only pg_proc says what it is.
#pragma once

#include "cluster/cluster.hpp"

namespace pgpvac::cluster {

// Sets Relation::handler and Relation::description of those indexes, and fills
// Cluster::support_functions. A row that cannot be read leaves its method or function unknown,
// which is always safe. A database without such an index costs no reading.
void identify_extension_indexes(Cluster& cluster, const catalog::Source& source);

}  // namespace pgpvac::cluster
