// Memory mappings: read-only views of files, and memory that forked workers share.
#pragma once

#include <memory>

#include "base/bytes.hpp"
#include "base/file.hpp"

namespace pgpvac {

class Mapping {
 public:
  static Mapping read_only(const File& file, std::uint64_t offset, std::size_t size);
  // Zeroed. A page takes memory only once it is touched.
  static Mapping shared_memory(std::size_t size);
  // Like that, but the kernel may move it to the file. The file must have that size.
  static Mapping shared_file(const File& file, std::size_t size);

  Mapping(Mapping&& other) noexcept;
  Mapping& operator=(Mapping&& other) noexcept;
  ~Mapping();

  MutableBytes bytes() const { return bytes_; }

  // Whether that byte can be read without waiting for storage.
  bool is_cached(std::size_t offset) const;

  // A hint, which may have no effect.
  void expect_sequential_reads() const;
  // Of shared memory or a shared file: the whole pages among the first `size` bytes are no longer
  // needed. They may turn into zeros.
  void discard_front(std::size_t size) const;

 private:
  struct Region;
  explicit Mapping(std::unique_ptr<Region> region);

  std::unique_ptr<Region> region_;  // keeps Boost's headers out of this one
  MutableBytes bytes_;
};

// Asks the kernel to back the aligned 2 MB stretches of some shared memory with huge pages, in this
// process. It is a hint, which may have no effect.
void use_huge_pages(MutableBytes memory);

}  // namespace pgpvac
