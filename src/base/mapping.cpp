#include "base/mapping.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <boost/interprocess/anonymous_shared_memory.hpp>
#include <boost/interprocess/mapped_region.hpp>

#include "base/error.hpp"

namespace pgpvac {
namespace {

namespace ipc = boost::interprocess;

constexpr std::size_t kHugePageSize = std::size_t{2} << 20;

// A free address, aligned to a huge page, with room for `size` bytes. Null leaves the choice to
// the kernel.
void* place_for_huge_pages(std::size_t size) {
  if (size < kHugePageSize) return nullptr;
  std::size_t room = size + kHugePageSize;
  void* place = ::mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (place == MAP_FAILED) return nullptr;
  ::munmap(place, room);
  return std::align(kHugePageSize, size, place, room);
}

// Lets Boost map a file that is already open.
struct OpenFile {
  int descriptor;
  ipc::mapping_handle_t get_mapping_handle() const { return {descriptor, false}; }
};

}  // namespace

struct Mapping::Region {
  ipc::mapped_region mapped;
};

Mapping::Mapping(std::unique_ptr<Region> region)
    : region_(std::move(region)),
      bytes_(static_cast<std::byte*>(region_->mapped.get_address()), region_->mapped.get_size()) {}

Mapping::Mapping(Mapping&& other) noexcept = default;
Mapping& Mapping::operator=(Mapping&& other) noexcept = default;
Mapping::~Mapping() = default;

bool Mapping::is_cached(std::size_t offset) const {
  std::byte* page = bytes_.data() + offset - offset % ipc::mapped_region::get_page_size();
  unsigned char state = 0;
  return ::mincore(page, 1, &state) == 0 && (state & 1) != 0;
}

void Mapping::expect_sequential_reads() const {
  region_->mapped.advise(ipc::mapped_region::advice_sequential);
}

void Mapping::discard_front(std::size_t size) const {
  ::madvise(bytes_.data(), size - size % ipc::mapped_region::get_page_size(), MADV_REMOVE);
}

Mapping Mapping::read_only(const File& file, std::uint64_t offset, std::size_t size) {
  try {
    return Mapping(std::make_unique<Region>(Region{ipc::mapped_region(
        OpenFile{file.descriptor()}, ipc::read_only, static_cast<ipc::offset_t>(offset), size)}));
  } catch (const ipc::interprocess_exception& error) {
    throw system_error("map", file.path(), error.get_native_error());
  }
}

Mapping Mapping::shared_file(const File& file, std::size_t size) {
  try {
    return Mapping(std::make_unique<Region>(
        Region{ipc::mapped_region(OpenFile{file.descriptor()}, ipc::read_write, 0, size)}));
  } catch (const ipc::interprocess_exception& error) {
    throw system_error("map", file.path(), error.get_native_error());
  }
}

Mapping Mapping::shared_memory(std::size_t size) {
  try {
    return Mapping(std::make_unique<Region>(Region{
        ipc::anonymous_shared_memory(std::max<std::size_t>(size, 1), place_for_huge_pages(size))}));
  } catch (const ipc::interprocess_exception& error) {
    throw system_error("reserve shared memory", "", error.get_native_error());
  }
}

void use_huge_pages(MutableBytes memory) {
  // It came with Linux 6.1. Unlike MADV_HUGEPAGE, it works whatever the system's settings are.
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, asm-generic/mman-common.h
  void* start = memory.data();
  std::size_t size = memory.size();
  if (std::align(kHugePageSize, kHugePageSize, start, size) != nullptr)
    ::madvise(start, size - size % kHugePageSize, kCollapse);
}

}  // namespace pgpvac
