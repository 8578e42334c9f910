#include "modes/rewrite/progress_file.hpp"

#include <fmt/format.h>

#include "base/byte_reader.hpp"
#include "base/byte_writer.hpp"
#include "format/checksum.hpp"

namespace pgpvac::rewrite {
namespace {

using ProgressMagic = std::array<char, 16>;
constexpr ProgressMagic kProgressMagic = {"pgpvac rewrite\n"};
constexpr std::uint32_t kProgressFormat = 1;

Damage bad_progress(const std::string& message) {
  return {ProblemCode::state_file, message};
}

}  // namespace

std::vector<std::byte> ProgressFile::encode() const {
  std::vector<std::byte> bytes;
  append(bytes, kProgressMagic, kProgressFormat, std::uint32_t{under_way.has_value()},
         system_identifier);
  append_counted<RelFileLocator>(bytes, files);
  if (under_way) {
    append(bytes, under_way->terms);
    append_counted<TableUnderWay::SavedPart>(bytes, under_way->parts);
    append(bytes, under_way->part);
    append_counted<std::byte>(bytes, under_way->carried);
    append_counted<BlockRange>(bytes, under_way->released);
  }
  append(bytes, crc32c(bytes));
  return bytes;
}

ProgressFile ProgressFile::decode(Bytes bytes) {
  ByteReader reader(bytes, ProblemCode::state_file);
  if (reader.read<ProgressMagic>() != kProgressMagic)
    throw bad_progress("it does not begin as one does");
  if (const auto format = reader.read<std::uint32_t>(); format != kProgressFormat)
    throw bad_progress(fmt::format("it has format {}, from a later release", format));
  const std::size_t crc_at = bytes.size() - sizeof(std::uint32_t);
  if (pgpvac::load<std::uint32_t>(&bytes[crc_at]) != crc32c(bytes.first(crc_at)))
    throw bad_progress("its checksum is wrong");

  const bool is_under_way = reader.read<std::uint32_t>() != 0;
  ProgressFile file{reader.read<std::uint64_t>(), reader.read_counted<RelFileLocator>()};
  if (is_under_way) {
    file.under_way = {reader.read<TableUnderWay::Terms>(),
                      reader.read_counted<TableUnderWay::SavedPart>(), reader.read<std::uint32_t>(),
                      reader.read_counted<std::byte>(), reader.read_counted<BlockRange>()};
  }
  return file;
}

void ProgressFile::save(commit::Session& session) const {
  const datadir::DataDirectory& directory = session.directory();
  const std::string next = directory.path(commit::kNextProgressName);
  const std::vector<std::byte> bytes = encode();
  commit::Disk& disk = session.own_disk();
  session.policy().guard();
  session.note_change();
  disk.write_at(next, 0, bytes);
  disk.resize(next, bytes.size());
  disk.sync_one(next);
  disk.rename(next, directory.path(commit::kProgressName));
  disk.sync_one(directory.root());
}

std::optional<ProgressFile> ProgressFile::load(const datadir::DataDirectory& directory) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  const auto bytes = read_file(directory.path(commit::kProgressName), kMostBytes);
  if (!bytes) return std::nullopt;
  ProgressFile file = decode(*bytes);
  if (file.system_identifier != directory.control().system_identifier())
    throw bad_progress("it belongs to another cluster");
  return file;
}

void ProgressFile::remove(const datadir::DataDirectory& directory, commit::Disk& disk) {
  for (const char* name : {commit::kTidMapName, commit::kNextProgressName, commit::kProgressName})
    disk.remove(directory.path(name));
}

}  // namespace pgpvac::rewrite
