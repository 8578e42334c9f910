# A module may use only those above it.
pgpvac_module(base LINKS Boost::headers spdlog::spdlog)

pgpvac_module(format USES base LINKS PkgConfig::isal PkgConfig::lz4)

pgpvac_module(workers USES base)

pgpvac_module(tidset USES format workers)

pgpvac_module(datadir USES format)

pgpvac_module(mvcc USES datadir)

pgpvac_module(catalog USES mvcc)

pgpvac_module(heap USES mvcc)

pgpvac_module(index USES tidset)

# commit

pgpvac_module(salvage USES catalog heap)

# check

# vacuum

# repair

# run

pgpvac_module(report USES base LINKS nlohmann_json::nlohmann_json)
