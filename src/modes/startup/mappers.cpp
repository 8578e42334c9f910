// pg_filenode.map, without which nobody can connect.
//
// A lost one is either as initdb made it, or as the WAL last recorded it. A wrong guess could bring
// an old pg_class back to life. So a guess counts only if it leaves no file in the folder
// unexplained, as the current pg_class would then be one of those.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "catalog/rows.hpp"
#include "modes/startup/examination.hpp"

namespace pgpvac::startup {
namespace {

// What some pg_class says about the relations in one folder.
struct Claims {
  std::vector<Oid> mapped;
  std::set<std::string> files;
};

Claims claims_in(Examination& exam, RelFileLocator pg_class, bool shared) {
  Claims claims;
  catalog::scan_rows(exam.catalogs().source(), pg_class, [&](const HeapTuple& tuple) {
    const catalog::ClassRow row = catalog::read_class_row(tuple, exam.directory.version());
    const catalog::Relation& relation = row.relation;
    if (row.shared != shared) return;
    if (relation.locator.file_number.valid()) {
      claims.files.insert(std::to_string(relation.locator.file_number.value));
    } else if (relation.has_rows() || relation.kind == catalog::Kind::index) {
      claims.mapped.push_back(relation.oid);
    }
  });
  return claims;
}

bool explains_folder(const Examination& exam, const DatabaseFolder& folder,
                     const RelationMapper& mapper, Claims claims) {
  if (claims.mapped.empty() ||
      claims.mapped.size() > exam.directory.version().max_relation_mappings())
    return false;
  for (const Oid relation : claims.mapped) {
    const std::string name = std::to_string(mapper.file_number(relation).value);
    if (!exam.exists(folder.path + '/' + name)) return false;
    claims.files.insert(name);
  }
  const std::string path = exam.directory.path(folder.path + '/');
  return std::ranges::all_of(list_directory(path), [&](const std::string& name) {
    return name.find_first_not_of("0123456789") != std::string::npos ||
           claims.files.contains(name) || file_size(path + name) == 0U;
  });
}

// Any database's pg_class lists the shared catalogs.
Claims shared_claims(Examination& exam) {
  // pg_database may be among the catalogs that cannot be found, so the folders are listed instead.
  for (const std::string& name : list_directory(exam.directory.path("base"))) {
    DatabaseFolder folder{kDefaultTablespace};
    std::from_chars(name.data(), name.data() + name.size(), folder.database.value);
    if (!folder.database.valid()) continue;
    Oid number = catalog::kPgClass;
    try {
      number = catalog::read_mapper(exam.catalogs().source(), folder.tablespace, folder.database)
                   .file_number(number);
    } catch (const Damage&) {
      // That mapper is lost too, and its own check will follow.
    }
    Claims claims = claims_in(exam, {folder.tablespace, folder.database, number}, true);
    if (!claims.mapped.empty()) return claims;
  }
  return {};
}

std::optional<RelationMapper> rebuild(Examination& exam, const DatabaseFolder& folder) {
  const auto claims_under = [&](const RelationMapper* mapper) {
    if (!folder.database.valid()) return shared_claims(exam);
    const Oid number =
        mapper != nullptr ? mapper->file_number(catalog::kPgClass) : catalog::kPgClass;
    return claims_in(exam, {folder.tablespace, folder.database, number}, false);
  };
  const Claims claims = claims_under(nullptr);
  if (RelationMapper initial(claims.mapped); explains_folder(exam, folder, initial, claims))
    return initial;

  const auto& logged = exam.wal_remains().mappers;
  const auto file = logged.find(folder.database);
  if (file == logged.end()) return std::nullopt;
  try {
    RelationMapper last(file->second, exam.directory.version());
    if (explains_folder(exam, folder, last, claims_under(&last))) return last;
  } catch (const Damage&) {
    // It does not fit this pg_class.
  }
  return std::nullopt;
}

}  // namespace

void check_mappers(Examination& exam) {
  std::vector<DatabaseFolder> folders = exam.catalogs().database_folders();
  folders.insert(folders.begin(), {kGlobalTablespace, {}, "global"});
  for (const DatabaseFolder& folder : folders) {
    const std::string path = fmt::format("{}/{}", folder.path, RelationMapper::kFileName);
    try {
      catalog::read_mapper(exam.catalogs().source(), folder.tablespace, folder.database);
      continue;
    } catch (const Damage&) {
      // Reported below.
    }
    Flaw flaw{ProblemCode::state_file,
              fmt::format("{} is {}, so nobody can connect to {}", path,
                          exam.exists(path) ? "damaged" : "missing",
                          folder.database.valid() ? "that database" : "any database"),
              "The other files do not prove what it held. Copy it from a standby, or from a backup "
              "made since the catalogs were last rewritten. Otherwise --export gets the rows out."};
    if (const std::optional<RelationMapper> mapper = rebuild(exam, folder)) {
      flaw.advice = kRepairLosesNothing;
      flaw.cure = Cure::lossless;
      flaw.changes = {replacement(path, mapper->encode(exam.directory.version()))};
    }
    exam.add(std::move(flaw));
  }
}

}  // namespace pgpvac::startup
