// The Disk of a dry run, which accepts every change and makes none.
#pragma once

#include "commit/disk.hpp"

namespace pgpvac::commit {

class DiscardingDisk final : public Disk {
 public:
  void write(std::span<const Extent> /*extents*/) override {}
  void allocate(const std::string& /*path*/, std::uint64_t /*size*/) override {}
  void resize(const std::string& /*path*/, std::uint64_t /*size*/) override {}
  void punch(const std::string& /*path*/, std::span<const ByteRange> /*ranges*/) override {}
  void rename(const std::string& /*from*/, const std::string& /*to*/) override {}
  void remove(const std::string& /*path*/) override {}
  void make_folder(const std::string& /*path*/) override {}
  void remove_folder(const std::string& /*path*/) override {}
  void sync(std::span<const std::string> /*paths*/) override {}
};

}  // namespace pgpvac::commit
