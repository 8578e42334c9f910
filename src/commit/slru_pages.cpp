#include "commit/slru_pages.hpp"

namespace pgpvac::commit {

void write_slru_pages(Session& session, const SlruLayout& log, std::uint64_t first,
                      std::span<const Page> pages) {
  const std::string path = session.directory().path(log.path_of_page(first));
  std::uint64_t number = first;
  for (const Page& page : pages)
    session.disk().write_at(path, SlruLayout::byte_offset_of_page(number++), page.bytes);
  session.disk().sync(std::array{path, session.directory().path(log.folder)});
}

}  // namespace pgpvac::commit
