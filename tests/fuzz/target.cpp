#include "target.hpp"

#include <memory>
#include <random>

#include "base/error.hpp"

namespace pgpvac::fuzz {
namespace {

// Whether the input was accepted.
bool run(Bytes bytes) {
  static const std::vector<Parser> all = parsers();
  Input input(bytes);
  try {
    all[input.parser() % all.size()].run(input);
    return true;
  } catch (const Damage& damage) {
    ensure(*damage.what() != '\0', "damage is described");
  } catch (const Error& error) {
    ensure(!error.failure().next_step.empty(), "an error has a next step");
  }
  return false;
}

void write_seeds(const std::string& folder) {
  const std::vector<Parser> all = parsers();
  const std::span<const Version> versions = supported_versions();
  for (std::size_t parser = 0; parser < all.size(); ++parser) {
    for (const std::size_t major : {std::size_t{0}, versions.size() - 1}) {
      int number = 0;
      for (const Item& body : all[parser].seeds(versions[major])) {
        const Item seed =
            pack(static_cast<std::uint8_t>(parser), static_cast<std::uint8_t>(major), body);
        const std::string path =
            fmt::format("{}/{}-{}-{}", folder, all[parser].name, versions[major].major, ++number);
        File::open(path, O_WRONLY | O_CREAT | O_TRUNC).write(0, seed);
        ensure(run(seed), (path + " is valid").c_str());
      }
    }
  }
}

}  // namespace

Input::Input(Bytes bytes)
    : rest_(bytes),
      parser_(number<std::uint8_t>()),
      version_(&supported_versions()[number<std::uint8_t>() % supported_versions().size()]) {}

Bytes Input::take(std::size_t most) {
  const Bytes taken = rest_.first(std::min(most, rest_.size()));
  rest_ = rest_.subspan(taken.size());
  return taken;
}

Page Input::raw_page() {
  const std::size_t front_size = std::min<std::size_t>(number<std::uint16_t>(), kPageSize);
  const std::size_t back_size = std::min<std::size_t>(number<std::uint16_t>(), kPageSize);
  Page page{};
  std::ranges::copy(take(front_size), page.data());
  std::ranges::copy(take(back_size), page.data() + kPageSize - back_size);
  return page;
}

Page Input::page(BlockNumber block) {
  Page page = raw_page();
  if (!page.view().is_new()) page.set_checksum(page_checksum(page.view(), block));
  return page;
}

Item spelled(const Page& page) {
  std::size_t front = 0;
  std::size_t gap = 0;
  for (std::size_t end = 1, zeros = 0; end <= kPageSize; ++end) {
    zeros = page.bytes[end - 1] == std::byte{0} ? zeros + 1 : 0;
    if (zeros <= gap) continue;
    gap = zeros;
    front = end - zeros;
  }
  // A few of the zeros are fields that deserve mutations too.
  const std::size_t spare = gap >= 64 ? 16 : 0;
  const Bytes back = Bytes(page.bytes).subspan(front + gap - spare);
  return pack(static_cast<std::uint16_t>(front + spare), static_cast<std::uint16_t>(back.size()),
              Bytes(page.bytes).first(front + spare), back);
}

Item spelled(std::span<const Page> pages) {
  Item all;
  for (const Page& page : pages) append(all, spelled(page));
  return all;
}

Item spelled_file(Bytes whole_pages) {
  Item all;
  for (std::size_t at = 0; at < whole_pages.size(); at += kPageSize) {
    append(all, spelled(load<Page>(&whole_pages[at])));
  }
  return all;
}

History& history(const Version& version) {
  static std::map<int, History> by_major;
  // A transaction that one input has disputed must not stay so for the next.
  std::erase_if(by_major,
                [](const auto& entry) { return entry.second.transactions.has_disputes(); });
  const std::uint32_t start = version.major % 2 != 0 ? History::kBeforeWraparound : 0;
  return by_major.try_emplace(version.major, version.major, start).first->second;
}

void must_accept(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::runtime_error& refusal) {
    ensure(false, fmt::format("sound bytes are accepted, but: {}", refusal.what()).c_str());
  }
}

}  // namespace pgpvac::fuzz

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* folder = std::getenv("PGPVAC_WRITE_SEEDS")) pgpvac::fuzz::write_seeds(folder);
  return 0;
}

// On disk most fields have fixed places, so most mutations must not shift what follows them.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                    unsigned seed) {
  std::mt19937 random(seed);
  if (size == 0 || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  const std::size_t start = random() % size;
  const std::size_t window = std::min<std::size_t>(size - start, 1U << random() % 5);
  LLVMFuzzerMutate(data + start, window, window);
  return size;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pgpvac::fuzz::run(std::as_bytes(std::span(data, size)));
  return 0;
}
}
