#include "support/server/templates.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cstdlib>
#include <filesystem>

#include "support/server/cluster.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {

namespace fs = std::filesystem;

std::string template_path(const std::string& name,
                          const std::function<void(const std::string&)>& make) {
  const char* shared = std::getenv("PGPVAC_TEST_TEMPLATES");
  const std::string folder = shared != nullptr ? shared : scratch_root() + "/templates";
  fs::create_directories(folder);
  std::string path =
      fmt::format("{}/{:016x}", folder, std::hash<std::string>{}(server_bindir() + "\n" + name));

  const File lock = File::open(path + ".lock", O_RDWR | O_CREAT);
  require(::flock(lock.descriptor(), LOCK_EX) == 0, "cannot lock " + lock.path());
  if (!path_exists(path)) {
    // It gets its name last, so that a test that fails or is killed leaves no half of one.
    const std::string draft = path + ".draft";
    fs::remove_all(draft);
    make(draft);
    fs::rename(draft, path);
  }
  return path;
}

std::string template_text(const std::string& name, const std::function<std::string()>& make) {
  return content_of(
      template_path(name, [&](const std::string& path) { write_file(path, make()); }));
}

}  // namespace pgpvac::test
