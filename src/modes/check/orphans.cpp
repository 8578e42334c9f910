// The search has two steps. First it lists the files that no visible relation has, which in most
// clusters are none. Only then does it read the catalogs again, to prove that nothing needs them.
#include "modes/check/orphans.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/file.hpp"
#include "modes/check/orphan_heirs.hpp"
#include "modes/check/orphan_names.hpp"
#include "modes/check/orphan_proof.hpp"
#include "storage/page_reader.hpp"

namespace pgpvac::check {
namespace {

// Files that no visible relation or database has.
struct Suspect {
  OrphanFiles files;
  const catalog::Database* database = nullptr;  // null for global/, and for a whole folder
  bool is_temporary = false;
  bool is_foreign = false;  // one of its files is not of a kind that the server makes
  Lsn newest;               // among its files' first pages
  std::size_t columns = 0;  // of the first tuple in its first file, if that is a heap's

  bool is_folder() const { return !files.locator.file_number.valid(); }
};

class SuspectSearch {
 public:
  SuspectSearch(const cluster::Cluster& cluster, bool whole_cluster)
      : cluster_(cluster), directory_(cluster.directory), whole_cluster_(whole_cluster) {}

  std::vector<Suspect> run() {
    if (whole_cluster_) add_shared();
    add_tablespace(kDefaultTablespace);
    for (const std::string& name : list_directory(directory_.path("pg_tblspc"))) {
      if (const std::optional<Oid> oid = oid_named(name); oid >= catalog::kFirstUserOid)
        add_tablespace(*oid);
    }
    return std::move(suspects_);
  }

 private:
  static void add_numbers(const catalog::Database& database, bool shared, std::set<Oid>& numbers) {
    for (const auto& [oid, relation] : database.relations) {
      if (relation.shared() == shared) numbers.insert(relation.locator.file_number);
    }
  }

  void add_shared() {
    std::set<Oid> known;
    for (const catalog::Database& database : cluster_.databases) add_numbers(database, true, known);
    if (!known.empty()) add_relations(kGlobalTablespace, nullptr, known);
  }

  // Only the folder of this cluster's catalog version is entered. Other majors may be beside it.
  void add_tablespace(Oid tablespace) {
    const std::string folder = parent_path(directory_.database_path(tablespace, {}));
    if (!path_exists(folder + "/.")) return;
    for (const std::string& name : list_directory(folder)) {
      const std::optional<Oid> oid = oid_named(name);
      if (!oid || !path_exists(fmt::format("{}/{}/.", folder, name))) continue;
      const auto database = std::ranges::find(cluster_.databases, *oid, &catalog::Database::oid);
      if (database == cluster_.databases.end()) {
        if (whole_cluster_ && !cluster_.databases.empty()) add_folder(tablespace, *oid);
      } else if (!database->relations.empty() && !database->half_dropped) {
        std::set<Oid> known;
        add_numbers(*database, false, known);
        add_relations(tablespace, &*database, known);
      }
    }
  }

  // The server removes a temporary relation's files when it starts, whatever pg_class says.
  void add_relations(Oid tablespace, const catalog::Database* database,
                     const std::set<Oid>& known) {
    const Oid database_oid = database != nullptr ? database->oid : Oid{};
    const std::string folder = directory_.database_path(tablespace, database_oid);
    std::map<std::string, Suspect> by_stem;
    for (const std::string& name : list_directory(folder)) {
      const std::optional<RelationFileName> parsed = parse_relation_file_name(name);
      if (!parsed || (!parsed->is_temporary && known.contains(parsed->number))) continue;
      Suspect& suspect = by_stem[parsed->stem];
      suspect.database = database;
      suspect.is_temporary = parsed->is_temporary;
      suspect.is_foreign |= !parsed->is_servers;
      suspect.files.locator = {tablespace, database_oid, parsed->number};
      add_file(suspect, fmt::format("{}/{}", folder, name), parsed->is_servers);
    }
    for (auto& [stem, suspect] : by_stem) {
      if (suspect.is_foreign) continue;
      suspect.files.summary.database = database != nullptr ? database->name : "";
      suspect.files.summary.path = relative(suspect.files.paths.front());
      suspects_.push_back(std::move(suspect));
    }
  }

  void add_folder(Oid tablespace, Oid database) {
    const std::string folder = directory_.database_path(tablespace, database);
    Suspect suspect{.files{.summary{.path = relative(folder)}, .locator{tablespace, database}}};
    struct stat status {};
    suspect.is_foreign = ::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode);
    for (const std::string& name : list_directory(folder)) {
      const std::optional<RelationFileName> parsed = parse_relation_file_name(name);
      const bool has_pages = parsed && parsed->is_servers;
      suspect.is_foreign |= !has_pages && name != "PG_VERSION" &&
                            name != RelationMapper::kFileName && name != "pg_internal.init";
      add_file(suspect, fmt::format("{}/{}", folder, name), has_pages);
    }
    if (!suspect.files.paths.empty()) suspects_.push_back(std::move(suspect));
  }

  // A name proves little, so the file must also be a plain one that starts with a page. A full disk
  // may have left only a part of that.
  static void add_file(Suspect& suspect, const std::string& path, bool has_pages) {
    suspect.files.paths.push_back(path);
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
      suspect.is_foreign = true;
      return;
    }
    suspect.files.summary.bytes += status.st_size;
    if (!has_pages) return;
    try {
      Page first{};
      File::open(path, O_RDONLY).read_some(0, first.bytes);
      const PageView page = storage::PageOrDamage(first.view(), {}, false).page();
      suspect.newest = std::max(suspect.newest, page.lsn());
      if (suspect.files.paths.size() == 1) suspect.columns = columns_on(page);
    } catch (const Damage&) {
      suspect.is_foreign = true;
    } catch (const Error&) {
      suspect.is_foreign = true;
    }
  }

  static std::size_t columns_on(PageView page) {
    if (page.special() != kPageSize) return 0;
    for (OffsetNumber offset = 1; offset <= page.last_offset(); ++offset) {
      if (page.line_pointer(offset).state() == LineState::normal)
        return HeapTuple(page, offset).column_count();
    }
    return 0;
  }

  std::string relative(const std::string& path) const {
    return path.substr(directory_.root().size() + 1);
  }

  const cluster::Cluster& cluster_;
  const datadir::DataDirectory& directory_;
  bool whole_cluster_;
  std::vector<Suspect> suspects_;
};

class Trial {
 public:
  Trial(const cluster::Cluster& cluster, std::span<const workers::Finding> damage)
      : cluster_(cluster), doubt_(doubt_about_cluster(cluster, damage)) {}

  Orphans run(std::vector<Suspect> suspects) {
    std::erase_if(suspects, [&](const Suspect& suspect) { return !doubt_ && is_needed(suspect); });
    for (const Suspect& suspect : suspects) look_for_other_cluster(suspect);
    look_for_emptied_relations(suspects);
    for (Suspect& suspect : suspects) {
      if (const std::optional<std::string> reason = doubt_about(suspect)) {
        keep(suspect, *reason);
      } else {
        result_.found.push_back(std::move(suspect.files));
      }
    }
    std::ranges::stable_sort(result_.found, std::greater{},
                             [](const OrphanFiles& files) { return files.summary.bytes; });
    return std::move(result_);
  }

 private:
  // What one database, global/ or pg_database says, or else why it is not to be believed.
  struct Witness {
    std::optional<FileNumbers> numbers;
    std::set<Oid> databases;
    std::optional<std::string> doubt;
  };

  const Witness& witness_for(const Suspect& suspect) {
    const auto [entry, is_new] = witnesses_.try_emplace({suspect.database, suspect.is_folder()});
    Witness& witness = entry->second;
    if (!is_new) return witness;
    try {
      if (suspect.is_folder()) {
        witness.databases = databases_in_use(cluster_);
      } else {
        witness.numbers = suspect.database != nullptr ? file_numbers_of(cluster_, *suspect.database)
                                                      : shared_file_numbers(cluster_);
      }
    } catch (const Damage& damage) {
      witness.doubt = damage.what();
    }
    return witness;
  }

  bool is_needed(const Suspect& suspect) {
    const Witness& witness = witness_for(suspect);
    const RelFileLocator& locator = suspect.files.locator;
    if (suspect.is_folder()) return witness.databases.contains(locator.database);
    return !suspect.is_temporary && witness.numbers && witness.numbers->uses(locator.file_number);
  }

  // A copy of a cluster inherits its links, and its server then makes files in the same folders.
  // Those have numbers and LSNs that this cluster may not have reached.
  void look_for_other_cluster(const Suspect& suspect) {
    const RelFileLocator& locator = suspect.files.locator;
    const Oid number = suspect.is_folder() ? locator.database : locator.file_number;
    const bool is_linked = locator.tablespace >= catalog::kFirstUserOid;
    if ((!suspect.is_temporary && suspect.newest > cluster_.control().checkpoint_lsn()) ||
        (is_linked && number >= cluster_.control().checkpoint().next_oid))
      signs_of_other_cluster_.try_emplace(locator.tablespace, suspect.files.summary.path);
  }

  void look_for_emptied_relations(std::span<const Suspect> suspects) {
    if (cluster_.unreplayed_from) return;
    std::map<const catalog::Database*, std::vector<StrayHeap>> strays;
    for (const Suspect& suspect : suspects) {
      if (suspect.database == nullptr || suspect.is_temporary) continue;
      std::vector<StrayHeap>& heaps = strays[suspect.database];
      if (suspect.columns != 0)
        heaps.push_back(
            {suspect.files.paths.front(), suspect.files.locator.file_number, suspect.columns});
    }
    for (const auto& [database, heaps] : strays) {
      std::optional<std::string>& doubt = emptied_[database];
      try {
        const EmptiedRelations emptied = find_emptied_relations(cluster_, *database, heaps);
        doubt = emptied.doubt;
        result_.losses.insert(result_.losses.end(), emptied.losses.begin(), emptied.losses.end());
      } catch (const Damage& damage) {
        doubt = damage.what();
      }
    }
  }

  std::optional<std::string> doubt_about(const Suspect& suspect) {
    if (doubt_) return doubt_;
    if (suspect.is_foreign) return "their folder also holds files that are not the server's";
    const Witness& witness = witness_for(suspect);
    if (witness.doubt) return witness.doubt;
    if (const auto& doubt = emptied_[suspect.database]) return doubt;
    const RelFileLocator& locator = suspect.files.locator;
    const auto sign = signs_of_other_cluster_.find(locator.tablespace);
    if (sign == signs_of_other_cluster_.end()) return std::nullopt;
    return fmt::format(
        "{} is newer than this cluster's pg_control, so another cluster may use "
        "that tablespace, or the catalogs may be out of date",
        sign->second);
  }

  void keep(const Suspect& suspect, const std::string& reason) {
    auto doubt = std::ranges::find(result_.doubts, reason, &Orphans::Doubt::reason);
    if (doubt == result_.doubts.end()) doubt = result_.doubts.insert(doubt, {reason});
    doubt->kept.push_back(suspect.files.summary);
  }

  const cluster::Cluster& cluster_;
  std::optional<std::string> doubt_;
  std::map<std::pair<const catalog::Database*, bool>, Witness> witnesses_;
  std::map<Oid, std::string> signs_of_other_cluster_;  // by tablespace
  std::map<const catalog::Database*, std::optional<std::string>> emptied_;
  Orphans result_;
};

}  // namespace

Orphans find_orphans(const cluster::Cluster& cluster, std::span<const workers::Finding> damage,
                     bool whole_cluster) {
  return Trial(cluster, damage).run(SuspectSearch(cluster, whole_cluster).run());
}

}  // namespace pgpvac::check
