// PG_VERSION, of the cluster and of each database. ValidatePgVersion, miscinit.c
#include <fmt/core.h>

#include "datadir/remains.hpp"
#include "modes/startup/examination.hpp"

namespace pgpvac::startup {

void check_version_files(Examination& exam) {
  const std::string_view major = exam.directory.version().name;
  std::vector<std::string> paths{"PG_VERSION"};
  for (const DatabaseFolder& folder : exam.catalogs().database_folders())
    paths.push_back(folder.path + "/PG_VERSION");

  for (const std::string& path : paths) {
    const std::optional<std::string> text = datadir::read_version_file(exam.directory.path(path));
    if (!text) {
      exam.add({.code = ProblemCode::state_file,
                .message = fmt::format("{} {}; the other files are of PostgreSQL {}", path,
                                       exam.exists(path) ? "holds no number" : "is missing", major),
                .advice = std::string(kRepairLosesNothing),
                .cure = Cure::lossless,
                .bars = Bars::writing,
                .changes = {replacement(path, text_bytes(fmt::format("{}\n", major)))}});
    } else if (major_name_in(*text) != major) {
      exam.add(
          {ProblemCode::state_file,
           fmt::format("{} says {}, but the cluster is of PostgreSQL {}", path,
                       major_name_in(*text), major),
           "That folder may come from another cluster. Restore it from a backup of this one."});
    }
  }
}

}  // namespace pgpvac::startup
