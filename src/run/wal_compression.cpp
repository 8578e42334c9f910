#include "run/wal_compression.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "datadir/postmaster_opts.hpp"

namespace pgpvac {
namespace {

using datadir::Configuration;
using datadir::DataDirectory;

// A server starts with lz4 or zstd only if it was built with that. So the setting shows that this
// cluster's servers can replay such images.
Compression configured_method(const DataDirectory& directory, const Configuration& configuration) {
  const std::string word = ascii_lower(configuration.text("wal_compression").value_or(""));
  for (const Compression method : {Compression::pglz, Compression::lz4, Compression::zstd}) {
    if (directory.version().has_lz4_and_zstd_images() && word == name_of(method)) return method;
  }
  return parse_boolean(word).value_or(false) ? Compression::pglz : Compression::none;
}

// Nothing if that is left to the run. --no-wal leaves too few images for the flag to matter.
std::optional<Compression> requested_method(const Options& options) {
  if (!options.wal) return std::nullopt;
  switch (options.wal_compression) {
    case WalCompression::automatic:
      break;
    case WalCompression::off:
      return Compression::none;
    case WalCompression::pglz:
      return Compression::pglz;
    case WalCompression::lz4:
      return Compression::lz4;
    case WalCompression::zstd:
      return Compression::zstd;
  }
  return std::nullopt;
}

// A server that can replay the method names the library's function that it calls for that. False
// if the program cannot be read, as on another machine.
bool is_built_without(const std::string& program, Compression method) {
  constexpr std::size_t kLargestProgram = std::size_t{256} << 20;
  try {
    const auto bytes = read_file(program, kLargestProgram);
    return bytes && as_text(*bytes).find(method == Compression::lz4
                                             ? "LZ4_decompress_safe"
                                             : "ZSTD_decompress") == std::string_view::npos;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::optional<std::string> vet_wal_compression(const Options& options,
                                               const DataDirectory& directory,
                                               const Configuration& configuration) {
  const Compression method = requested_method(options).value_or(Compression::none);
  if (method == Compression::none || method == Compression::pglz ||
      method == configured_method(directory, configuration))
    return std::nullopt;
  constexpr const char* kNextStep = "Use --wal-compression pglz, or leave the flag out.";
  if (!directory.version().has_lz4_and_zstd_images()) {
    throw Error(fmt::format("PostgreSQL {} cannot replay WAL that is compressed with {}",
                            directory.version().name, name_of(method)),
                directory.root(), kNextStep);
  }
  if (const std::string program = datadir::PostmasterOpts::load(directory.root()).binary;
      is_built_without(program, method)) {
    throw Error(fmt::format("this cluster's server was built without {0}, so it cannot replay WAL "
                            "that is compressed with {0}",
                            name_of(method)),
                program, kNextStep);
  }
  return fmt::format(
      "Only a server that was built with {0} can replay this run's WAL. The cluster's "
      "wal_compression is not {0}, so make sure of that for its standbys and its restores.",
      name_of(method));
}

void choose_wal_compression(const Options& options, const DataDirectory& directory,
                            const Configuration& configuration, commit::Policy& policy) {
  const std::optional<Compression> requested = requested_method(options);
  policy.compression = requested.value_or(configured_method(directory, configuration));
  // Every build of the server replays pglz. Without syncs, or in memory, nobody waits for storage.
  if (!requested && policy.compression == Compression::none && options.sync &&
      !filesystem_of(directory.wal_path()).in_memory) {
    policy.compression = Compression::pglz;
    policy.compresses_only_if_waiting = true;
  }
}

}  // namespace pgpvac
