#include "support/server/files.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/subprocess.hpp"
#include "format/page.hpp"
#include "support/server/process.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kRoomNeeded = std::uint64_t{3} << 30;

std::string scratch_parent() {
  if (const char* chosen = std::getenv("PGPVAC_TEST_SCRATCH")) return chosen;
  const std::string memory = "/dev/shm";
  struct statvfs mount {};
  const bool suits = ::statvfs(memory.c_str(), &mount) == 0 &&
                     (mount.f_flag & (ST_RDONLY | ST_NOEXEC)) == 0 &&
                     mount.f_bavail * mount.f_frsize >= kRoomNeeded;
  return suits ? memory : fs::temp_directory_path().string();
}

std::string make_folder(std::string pattern) {
  require(::mkdtemp(pattern.data()) != nullptr, "cannot make the folder " + pattern);
  give_to_owner(pattern);
  return pattern;
}

// Leaves a shell behind that waits for the end of a pipe, so that even a crash cleans up. It cannot
// be a Process, which ends with this program.
void remove_after_exit(const std::string& folder) {
  std::array<int, 2> ends{};
  require(::pipe2(ends.data(), O_CLOEXEC) == 0, "cannot make a pipe");
  // The second try is for servers that were still going down.
  constexpr const char* kScript =
      R"(exec </dev/fd/$1 >&- 2>&-; read -r _; rm -rf "$0" || { sleep 2; rm -rf "$0"; })";
  const ProgramResult started = run_program(
      {"/usr/bin/env", "setsid", "--fork", "sh", "-c", kScript, folder, std::to_string(ends[0])},
      ends[0]);
  ::close(ends[0]);
  require(started.succeeded, "cannot arrange for the removal of " + folder + ": " + started.output);
}

File open_for_owner(const std::string& path, int flags) {
  File file = File::open(path, O_WRONLY | O_CREAT | flags);
  give_to_owner(path);
  return file;
}

}  // namespace

std::string scratch_folder_in(const std::string& parent) {
  std::string folder = make_folder(parent + "/pgpvac-test-XXXXXX");
  remove_after_exit(folder);
  return folder;
}

const std::string& scratch_root() {
  static const std::string kRoot = scratch_folder_in(scratch_parent());
  return kRoot;
}

Folder::Folder() : path_(make_folder(scratch_root() + "/XXXXXX")) {}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string content_of(const File& file) {
  std::string content(file.size(), '\0');
  content.resize(file.read_some(0, std::as_writable_bytes(std::span(content))));
  return content;
}

std::string content_of(const std::string& path) {
  return content_of(File::open(path, O_RDONLY));
}

std::string page_of(const std::string& path, std::uint32_t block) {
  std::string page(sizeof(Page), '\0');
  File::open(path, O_RDONLY).read(block * page.size(), std::as_writable_bytes(std::span(page)));
  return page;
}

void write_file(const std::string& path, std::string_view content) {
  open_for_owner(path, O_TRUNC).write(0, text_bytes(content));
}

void append_to_file(const std::string& path, std::string_view content) {
  overwrite(path, file_size(path).value_or(0), content);
}

void overwrite(const std::string& path, std::uint64_t offset, std::string_view bytes) {
  open_for_owner(path, 0).write(offset, text_bytes(bytes));
}

std::string write_program(const std::string& path, std::string_view content) {
  write_file(path, content);
  fs::permissions(path, fs::perms{0755});
  return path;
}

void remove_path(const std::string& path) {
  require(fs::remove_all(path) > 0, "there is nothing to remove at " + path);
}

void copy_folder(const std::string& from, const std::string& to) {
  output_of({"cp", "-a", from, to});
}

Fingerprint fingerprint_of(const std::string& folder) {
  Fingerprint hashes;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::follow_directory_symlink)) {
    if (!entry.is_regular_file()) continue;
    const std::string path = entry.path().string();
    hashes[path.substr(folder.size() + 1)] = std::hash<std::string>{}(content_of(path));
  }
  return hashes;
}

std::string differences(const Fingerprint& before, const Fingerprint& after) {
  std::string paths;
  for (const auto& [path, hash] : before) {
    const auto found = after.find(path);
    if (found == after.end() || found->second != hash) paths += path + "\n";
  }
  for (const auto& [path, hash] : after) {
    if (!before.contains(path)) paths += path + "\n";
  }
  return paths;
}

}  // namespace pgpvac::test
