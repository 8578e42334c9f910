# A module may use only those above it.
pgpvac_module(base LINKS Boost::headers spdlog::spdlog)

pgpvac_module(format USES base LINKS PkgConfig::isal PkgConfig::lz4)

pgpvac_module(workers USES base)

pgpvac_module(tidset USES format workers)

pgpvac_module(datadir USES format)

pgpvac_module(mvcc USES datadir workers)

pgpvac_module(catalog USES mvcc)

pgpvac_module(heap USES mvcc)

pgpvac_module(index USES tidset)

pgpvac_module(commit USES mvcc workers)

pgpvac_module(salvage USES catalog heap workers)

pgpvac_module(check USES catalog heap index)

pgpvac_module(vacuum USES catalog heap index commit LINKS Threads::Threads)

pgpvac_module(repair USES check vacuum)

pgpvac_module(run USES repair salvage)

pgpvac_module(report USES base LINKS nlohmann_json::nlohmann_json)
