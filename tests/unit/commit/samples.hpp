// A control file from nothing, and a scratch folder.
#pragma once

#include <fcntl.h>

#include <cstdlib>
#include <filesystem>

#include "base/file.hpp"
#include "format/checksum.hpp"
#include "format/control_file.hpp"
#include "support/catch.hpp"

namespace pgpvac::commit {

inline constexpr std::uint64_t kSystem = 0x0102030405060708;
inline constexpr std::uint64_t kRun = 0x1122334455667788;
inline constexpr std::uint32_t kSegment = 1 << 20;
inline constexpr Lsn kFirstRecord{kSegment + 40};

// Shut down, with its checkpoint at kFirstRecord.
inline ControlFile sample_control(const Version& version) {
  std::array<std::byte, ControlFile::kSize> bytes{};
  const auto put = [&](std::size_t offset, auto value) { store(&bytes.at(offset), value); };
  put(0, kSystem);
  put(8, std::array{version.control_version, version.catalog_version, 1U});
  put(32, std::array{kFirstRecord, kFirstRecord});
  put(48, std::array{1, 1});
  put(64, 1000);
  put(84, 3);
  put(204, 8);
  put(216, std::array{8192U, 131072U, 8192U, kSegment, 64U, 32U});
  put(ControlFile::crc_offset(version),
      crc32c(Bytes(bytes).first(ControlFile::crc_offset(version))));
  return {bytes, version, "sample"};
}

class Scratch {
 public:
  Scratch() : root_(std::filesystem::temp_directory_path() / "pgpvac-commit-XXXXXX") {
    REQUIRE(::mkdtemp(root_.data()) != nullptr);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(root_); }

  const std::string& root() const { return root_; }
  std::string path(const std::string& name) const { return root_ + "/" + name; }
  void write(const std::string& name, std::string_view content) const {
    std::filesystem::create_directories(parent_path(path(name)));
    File::open(path(name), O_WRONLY | O_CREAT | O_TRUNC).write(0, text_bytes(content));
  }
  std::string read(const std::string& name) const {
    const auto bytes = read_file(path(name), std::size_t{1} << 30);
    return bytes ? std::string(as_text(*bytes)) : "(absent)";
  }

 private:
  std::string root_;
};

}  // namespace pgpvac::commit
