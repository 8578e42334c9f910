#include "integration/crash/stage.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <sstream>

#include "format/control_file.hpp"
#include "support/server/fixtures.hpp"
#include "support/server/require.hpp"

namespace pgpvac::test {
namespace {

// Wide keys make three levels of btree from few rows. The deletions empty subtrees and the tail.
constexpr const char* kTables = R"(
    create table t(a int, b int[], p point, d text collate "C");
    create unlogged table u(like t);
    create function fill(first int, last int) returns setof t language sql as $$
      select i, array[i % 7, sign(i)::int * 10], point(i, i), lpad(i::text, 400, '0')
      from generate_series(first, last) i $$;
    create index on t using gin(b) with (fastupdate = off);
    insert into t select * from fill(1, 1500);
    insert into u select * from fill(1, 900);
    create index on t(d); create index on t using hash((a % 2)); create index on t using gist(p);
    create index on t using spgist(d); create index on t using brin(a); create index on u(d);
    update t set a = a where a % 100 = 1;
    delete from t where a between 200 and 1000 or a > 1300 or a % 3 = 0;
    delete from u where a between 100 and 600 or a > 800 or a % 3 = 0;
    create table g as select generate_series(1, 24000) a;
    create index on g using gin((array[sign(a)::int]));
    delete from g where a between 3000 and 23000;
    create table wide(a int, filler text);
    alter table wide alter filler set storage plain;
    insert into wide select i, repeat('x', 8000) from generate_series(1, 400) i;
    create table m as select 1 a;)";

constexpr const char* kMultiXact =
    "begin; select from m for share; savepoint s; update m set a = a + 1; commit";

// An index entry that outlived its row shows once a negative row has taken that row's place.
constexpr const char* kJudges = R"(
    create extension amcheck; create extension pg_visibility;
    create function examine(with_places bool) returns setof text language plpgsql as $$
    declare name regclass; digest text;
    begin
      for name in select oid from pg_class where relkind = 'r'
                  and (oid >= 16384 or relname in ('pg_class', 'pg_database')) order by oid loop
        perform bt_index_parent_check(oid, name::oid >= 16384) from pg_index join pg_class
          on oid = indexrelid where indrelid = name and relam = 403;
        return query select 'not visible: ' || x from pg_check_visible(name) x;
        return query select 'not frozen: ' || x from pg_check_frozen(name) x;
        if current_setting('server_version_num')::int >= 140000 then
          return query select msg from verify_heapam(name);
        end if;
        continue when name::oid < 16384;
        execute format('select (count(*), sum(hashtext(x::text || case when $1 then ctid::text
                        else '''' end)))::text from %s x', name) into digest using with_places;
        return next name || digest;
      end loop;
    end $$;
    create function probe() returns text language sql set enable_seqscan = off as $$ select (
      (select sum(a) from t where b @> '{10}'), (select sum(a) from t where a % 2 = 1),
      (select sum(a) from t where p <@ box '(0,0),(9999,9999)'), (select sum(a) from t where a > 0),
      (select sum(a) from t where d ^@ '0000'), (select sum(a) from u where d > '0'),
      (select sum(a) from g where array[sign(a)::int] @> '{1}'))::text $$;
    create procedure log_stray_files() language plpgsql as $$
    declare strays text;
    begin
      select string_agg(folder || '/' || file || ' ', '') into strays
        from (select 'global' union select 'base/' || oid from pg_database) folders(folder),
          pg_ls_dir(folder) file
        where file ~ '^[0-9]' and folder || '/' || substring(file from '^[0-9]+') not in
          (select coalesce(pg_relation_filepath(oid), '') from pg_class)
          or file like '%.100000_';
      raise log 'stray files: [%]', coalesce(strays, '');
    end $$;)";

// The server goes on working.
constexpr const char* kFurtherWork =
    "insert into t select * from fill(-300, -1); insert into u select * from fill(-200, -1)\n"
    "insert into g select generate_series(-4000, -1)\n"
    "select probe(), a from m for update\n"
    "vacuum t, u, g, m\n"
    "select examine(false)\n";

// What no write leaves behind, so that a file that still has it is unchanged.
constexpr timespec kUntouched{1, 0};

// Replaying a heap page notes its free space, perhaps on a torn map page whose own image comes
// later. The server then warns once or twice, and starts that page anew.
bool warns(const std::string& log) {
  const auto count = [&](const char* words) {
    std::size_t found = 0;
    for (std::size_t at = 0; (at = log.find(words, at)) != std::string::npos; ++at) ++found;
    return found;
  };
  const std::size_t torn = count("_fsm; zeroing");
  return count("WARNING") > torn + std::min(torn, count("verification failed"));
}

// The paths that log_stray_files() has logged, each followed by a space.
std::string strays_in(const std::string& log) {
  constexpr std::string_view kStart = "stray files: [";
  const std::size_t at = log.find(kStart);
  require(at != std::string::npos, "the server has not listed its stray files:\n" + log);
  const std::size_t first = at + kStart.size();
  return log.substr(first, log.find(']', first) - first);
}

// Nothing is really archived.
void leave_archived_segments(Cluster& cluster) {
  cluster.configure({{"archive_mode", "on"}});
  cluster.sql(R"(do $$ begin for i in 1..3 loop
                   perform pg_logical_emit_message(false, 'filler', repeat('x', 1000000));
                 end loop; end $$)");
  const std::string folder = cluster.path("pg_wal/archive_status/");
  for (const std::string& name : list_directory(folder)) {
    remove_path(folder + name);
    write_file(folder + name.substr(0, name.find('.')) + ".done", "");
  }
}

Cluster make_cluster(const std::string& more, Archive archive) {
  Cluster cluster({.initdb_flags = {"--wal-segsize=1"},
                   .settings = {{"shared_buffers", "2MB"},
                                {"maintenance_work_mem", "1MB"},
                                {"wal_recycle", "off"},
                                {"min_wal_size", "2MB"}}});
  cluster.sql(std::string(R"(
      update pg_database set datistemplate = false;
      drop database template0; drop database template1;
      vacuum freeze;)") +
              kTables + kJudges + more + kMultiXact);
  cluster.sql("vacuum freeze m");  // after the jump, 13 could not read that multixact
  // Whole multixact files become needless, and the run's own XID starts a commit log file.
  jump_to_multixact(cluster, 70'000);
  jump_to_member_offset(cluster, 60'000);
  cluster.sql(kMultiXact);
  jump_to_xid(cluster, 1U << 20);
  remove_path(cluster.path("pg_xact/0001"));
  // pg_resetwal has lowered wal_level in pg_control, and a start raises it again.
  cluster.sql("select 1");
  if (archive == Archive::on) leave_archived_segments(cluster);
  cluster.configure({{"max_wal_size", "2MB"}});
  return cluster;
}

Cluster cluster_for(const Scene& scene) {
  Cluster cluster = Cluster::from_template("crash stage " + scene.name,
                                           [&] { return make_cluster(scene.more, scene.archive); });
  if (!scene.settings.empty()) {
    cluster.configure(scene.settings);
    cluster.sql("select 1");  // a start copies some settings into pg_control
  }
  return cluster;
}

ClusterState state_of(const Cluster& cluster) {
  constexpr std::size_t kStateOffset = 16;
  const std::string control = content_of(cluster.path(ControlFile::kPath));
  return load<ClusterState>(&text_bytes(control)[kStateOffset]);
}

// Calls `visit` for each regular file below a folder.
void walk(const std::string& folder,
          const std::function<void(const std::string&, const struct stat&)>& visit) {
  for (const std::string& name : list_directory(folder)) {
    const std::string path = (folder + "/").append(name);
    struct stat status {};
    require(::stat(path.c_str(), &status) == 0, "cannot examine " + path);
    S_ISDIR(status.st_mode) ? walk(path, visit) : visit(path, status);
  }
}

}  // namespace

std::string segment_of_status(const std::string& path) {
  const std::size_t name = path.rfind('/');
  return parent_path(parent_path(path)) + path.substr(name, path.rfind('.') - name);
}

Stage::Stage(Scene scene)
    : scene_(std::move(scene)),
      cluster_(cluster_for(scene_)),
      undo_file_(cluster_.folder("undo") + "/file"),
      original_(files()) {
  verdict_ = verdict("");
  show({});
  verdict_after_recovery_ = verdict("truncate u\n");
  show({});
}

Options Stage::options() const {
  return {.data_directory = cluster_.data(),
          .jobs = 2,
          .freeze = true,
          .index_cleanup = IndexCleanup::on,
          .chunk_blocks = 32};
}

void Stage::show(const Overlay& overlay) {
  std::map<std::string, std::uint64_t> kept;
  walk(parent_path(cluster_.data()), [&](const std::string& path, const struct stat& status) {
    const auto known = inodes_.find(path);
    if (known != inodes_.end() && known->second == status.st_ino &&
        status.st_mtim.tv_sec == kUntouched.tv_sec && !overlay.contains(path)) {
      kept.insert(*known);
    } else {
      remove_path(path);
    }
  });
  inodes_ = std::move(kept);
  for (const auto& [path, content] : original_) {
    if (inodes_.contains(path) || overlay.contains(path)) continue;
    write_file(path, content);
    struct stat status {};
    require(
        ::utimensat(AT_FDCWD, path.c_str(), std::array{kUntouched, kUntouched}.data(), 0) == 0 &&
            ::stat(path.c_str(), &status) == 0,
        "cannot set the time of " + path);
    inodes_[path] = status.st_ino;
  }
  for (const auto& [path, content] : overlay) {
    if (content != nullptr) write_file(path, *content);
  }
}

Files Stage::files() const {
  Files found;
  walk(cluster_.data(),
       [&](const std::string& path, const struct stat&) { found[path] = content_of(path); });
  return found;
}

Files Stage::after_server_start() const {
  const Finished done = single_user("");
  require(done.exit_code == 0, "the server does not start:\n" + done.err);
  return files();
}

bool Stage::is_shut_down() const {
  return state_of(cluster_) == ClusterState::shut_down;
}

bool Stage::is_fenced() const {
  return state_of(cluster_) == ClusterState::fenced;
}

Finished Stage::single_user(const std::string& commands) const {
  return attempt({.words = {server_program("postgres"), "--single", "-D", cluster_.data(), "-c",
                            "exit_on_error=on", "-c", "max_wal_size=1GB", "postgres"},
                  .input = commands});
}

std::string Stage::verdict(const std::string& first, bool may_have_strays) const {
  const Finished done = single_user("call log_stray_files()\n" + first + "select examine(" +
                                    (scene_.rows_move ? "false" : "true") + "), probe()\n" +
                                    scene_.examination + kFurtherWork);
  require(done.exit_code == 0 && !warns(done.err), "the server objects:\n" + done.err);
  const std::string strays = strays_in(done.err);
  require(may_have_strays || strays.empty(), "files are left over: " + strays);
  // The half-written files of a rewrite stay until the next run. They may hold torn pages, which no
  // server reads, but which pg_checksums would report.
  std::istringstream paths(strays);
  for (std::string path; paths >> path;) remove_path(cluster_.path(path));
  output_of({server_program("pg_checksums"), "--check", cluster_.data()});
  std::string values;
  for (std::size_t at = 0; (at = done.out.find(" = \"", at)) != std::string::npos; ++at) {
    values += done.out.substr(at + 3, done.out.find('\t', at) - at - 3) + "\n";
  }
  require(!values.empty(), "the server gave no answers:\n" + done.out);
  return values;
}

void Stage::require_nothing_lost(Expected expected) const {
  if (expected.no_stray_files) {
    for (const std::string& name : list_directory(cluster_.data()))
      require(!name.starts_with("pgpvac"), "a file is left over: " + name);
  }
  const std::string& wanted = expected.unlogged_emptied ? verdict_after_recovery_ : verdict_;
  const std::string found = verdict("", scene_.rows_move && !expected.no_stray_files);
  require(found == wanted, "the server finds\n" + found + "and should find\n" + wanted);
}

void Stage::require_fenced() const {
  const Finished done = single_user("");
  require(done.err.find("invalid database cluster state") != std::string::npos,
          "the server is not fenced out:\n" + done.err);
}

void Stage::require_original_bytes() const {
  const Files now = files();
  for (const auto& [path, content] : now) {
    const auto found = original_.find(path);
    require(found != original_.end(), "a file is left over: " + path);
    require(found->second == content, "a file differs: " + path);
  }
  require(now.size() == original_.size(), "a file is missing");
}

}  // namespace pgpvac::test
