// --file: a heap file without its cluster.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "base/error.hpp"
#include "modes/export/account.hpp"
#include "modes/export/column_trial.hpp"
#include "modes/export/engine.hpp"
#include "modes/export/export.hpp"
#include "modes/export/file_name.hpp"
#include "modes/export/sql/column_list.hpp"

namespace pgpvac::row_export {
namespace {

storage::SurvivingFork open_lone_file(const std::string& path, std::string_view flag) {
  const std::string wanted = fmt::format(
      "Give {} a table's own file, such as base/5/16384. SELECT pg_relation_filepath() names it.",
      flag);
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) throw system_error("read", path, errno);
  if (!S_ISREG(status.st_mode)) throw Error("this is not a plain file", path, wanted);
  File::open(path, O_RDONLY);  // a reader would take a refusal for bad sectors
  storage::SurvivingFork fork = storage::ForkFinder().find_alone(path);
  if (shape_of(fork).is_index)
    throw Error("this is the file of an index or a sequence", path, wanted);
  return fork;
}

}  // namespace

Result export_file(const std::string& heap_file, const std::string& toast_file,
                   const Request& request, const workers::Runtime& runtime,
                   workers::ProblemLog& problems) {
  // Pages and values are the same in all majors. The newest can read the text of every value.
  const Types types(supported_versions().back());
  TableJob job{.relation = lone_file_stem(heap_file),
               .heap = open_lone_file(heap_file, "--file"),
               .fields = parse_columns(request.columns, types)};
  require_fitting_columns(job, request);
  std::vector<storage::SurvivingFork> forks{job.heap};
  if (!toast_file.empty())
    forks.push_back(job.toast.emplace(open_lone_file(toast_file, "--toast-file")));

  Destination destination({request.folder, request.flag(), nullptr, request.sync},
                          {job.relation + kRowsSuffix, job.relation + kSideSuffix});
  Outcomes outcomes(
      nullptr, [&] { return forks; }, runtime);
  RawValueLog raw_values;
  const Means means{request, nullptr, outcomes, destination, runtime, problems, raw_values};
  const std::array<const TableJob*, 1> jobs{&job};
  const Tally tally = Engine(means, {&job, 1}).run(jobs, nullptr).front();
  destination.publish();

  Result result{.folder = destination.folder()};
  Account account(means, nullptr, result);
  account.add_table(job, tally);
  account.finish();
  return result;
}

}  // namespace pgpvac::row_export
