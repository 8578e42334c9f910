#include "datadir/configuration.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "datadir/configuration_files.hpp"
#include "support/catch.hpp"
#include "support/refusal.hpp"
#include "support/samples/scratch_folder.hpp"

namespace pgpvac::datadir {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

// Folders data/ and etc/ in a scratch folder. In texts, "@" stands for that folder.
class Machine : public ScratchFolder {
 public:
  Machine() { fs::create_directory(path("data")); }

  void write(std::string_view name, std::string_view text) const {
    std::string expanded;
    for (const char c : text) c == '@' ? expanded += root() : expanded += c;
    ScratchFolder::write(name, text_bytes(expanded));
  }
  Configuration load(const std::string& file = "") const {
    return Configuration::load(path("data"), file, path("etc"));
  }
};

std::string parsed(std::string_view text) {
  std::string all;
  parse_configuration(text, "f", [&](const Assignment& line) {
    all += fmt::format("{}=<{}>", line.name, line.value);
  });
  return all;
}

TEST_CASE("lines are read as the server reads them") {
  CHECK(parsed("# a = 1\n\n  Work_Mem=4MB# b\r\nx.y\t-1.5e-3 \r\nz on") ==
        "work_mem=<4MB>x.y=<-1.5e-3>z=<on>");
  CHECK(parsed(R"(a'it''s \'#\' \\\t\101\q' # it's)") == "a=<it's '#' \\\tAq>");
  CHECK(parsed("a = ''\nb = 'x\\0y'") == "a=<>b=<x>");
  CHECK(parsed("a = Europe/Zürich\nb = a.b.c\nc = 0x1Fms\nd=.5") ==
        "a=<Europe/Zürich>b=<a.b.c>c=<0x1Fms>d=<.5>");
  CHECK(parsed("\xEF\xBB\xBF# marked\na = 1") == "a=<1>");
}

TEST_CASE("a line that the server rejects is an error with its place") {
  const std::string line =
      GENERATE("a", "a =", "a = # b", "= 1", "1a = 1", "a-b = 1", "a.b.c = 1", "a == 1", "a = 1 MB",
               "a = 1.5GB", "a = 1e5", "a = 1.e", "a = -", "a = b c", "a = b.c", "a = /tmp",
               "a = \"b\"", "a = 'b", "a = 'b\\'", "a = 'b\\", "a = 'b' 'c'", "a = 1;", "a: 1");
  CAPTURE(line);
  CHECK(error_of([&] { parsed("ok = 1\r\n\n" + line + "\n'"); }).ends_with("(f:3)"));
}

TEST_CASE("UTF-16 is named as the cause") {
  for (const auto text : {"\xFF\xFE#\0"sv, "#\0 \0"sv, "\0#\0 "sv})
    CHECK(error_of([&] { parsed(text); }).find("UTF-16") != std::string::npos);
}

TEST_CASE("includes are read in place, and later settings win") {
  const Machine machine;
  machine.write("data/postgresql.conf",
                "a=1\nb=1\nc=1\ne=1\nf=1\nINCLUDE 'sub/one'\ninclude_if_exists = 'absent'\n"
                "include_dir '@/more'\nb=4\n");
  machine.write("data/sub/one", "a=2\nb=2\ninclude_if_exists '../sub/two'");
  machine.write("data/sub/two", "d=2");
  machine.write("more/B.conf", "c=2");
  machine.write("more/a.conf", "c=3");
  for (const char* other : {"more/.x.conf", "more/z.conf~", "more/z.CONF", "more/z.conf/x.conf"})
    machine.write(other, "not read at all");
  machine.write("data/postgresql.auto.conf", "e='5'\nf='5'\n");
  machine.write("data/postmaster.opts", "/bin/postgres \"-c\" \"f=6\"\n");
  const Configuration configuration = machine.load();
  std::string values;
  for (const char* name : {"a", "b", "c", "d", "e", "f", "include"})
    values += configuration.text(name).value_or("-");
  CHECK(values == "243256-");
}

TEST_CASE("a bad include is an error at its line") {
  const Machine machine;
  const std::string line =
      GENERATE("include 'absent'", "include ''", "include_dir 'absent'", "include_dir ' '",
               "include 'postgresql.conf'", "include_dir '.'");
  machine.write("data/postgresql.conf", "\n" + line);
  CHECK(error_of([&] { machine.load(); }).ends_with("data/postgresql.conf:2)"));
}

TEST_CASE("includes nest ten deep") {
  const Machine machine;
  for (int i = 0; i < 11; ++i) machine.write(std::to_string(i), fmt::format("include '{}'", i + 1));
  machine.write("11", "a = yes");
  CHECK(machine.load(machine.path("1")).boolean("a") == true);
  CHECK_THROWS_AS(machine.load(machine.path("0")), Error);
}

TEST_CASE("values are checked for type and range when asked for") {
  const Machine machine;
  machine.write("data/postgresql.conf", "size = '1.5GB'\ntime = 2s\nrate = 0.03\nsize2 = 1gb\n");
  const Configuration configuration = machine.load();
  CHECK(configuration.integer("size", 0, 1536, Unit::megabytes) == 1536);
  CHECK(configuration.integer("size", 0, 1 << 30, Unit::kilobytes) == 1536 * 1024);
  CHECK(configuration.integer("time", 2000, 9000, Unit::milliseconds) == 2000);
  CHECK(configuration.real("rate", 0, 1) == 0.03);
  CHECK(!configuration.boolean("unset"));
  CHECK(
      error_of([&] { configuration.integer("size", 0, 1535, Unit::megabytes); }).ends_with(":1)"));
  CHECK(error_of([&] { configuration.integer("time", 0, 9000); }).ends_with(":2)"));
  CHECK(error_of([&] { configuration.boolean("rate"); }).ends_with(":3)"));
  CHECK(error_of([&] { configuration.real("rate", 0.5, 1); }).ends_with(":3)"));
  CHECK(error_of([&] {
          configuration.integer("size2", 0, 9, Unit::megabytes);
        }).starts_with("size2 is \"1gb\", but must be from 0 to 9 MB, in B, kB, MB, GB or TB"));
}

TEST_CASE("the main file is found wherever the server kept it") {
  const Machine machine;
  const auto started_with = [&](const std::string& arguments) {
    machine.write("data/postmaster.opts", "/bin/postgres " + arguments + "\n");
    return machine.load().file();
  };
  CHECK(machine.load().file().empty());
  CHECK_THROWS_AS(machine.load(machine.path("absent")), Error);
  CHECK_THROWS_AS(machine.load(machine.path("data")), Error);

  machine.write("original/postgresql.conf", "");
  CHECK(started_with(R"("-D" "@/original")") == machine.path("original/postgresql.conf"));

  machine.write("etc/15/broken/postgresql.conf", "data_directory = '@/original'\n???");
  machine.write("etc/16/main/postgresql.conf", "data_directory = '@/data/'");
  machine.write("etc/stray", "");
  CHECK(machine.load().file() == machine.path("etc/16/main/postgresql.conf"));

  const std::string own = machine.path("data/postgresql.conf");
  machine.write("data/postgresql.conf", "");
  machine.write("my.conf", "");
  CHECK(machine.load().file() == own);
  CHECK(started_with(R"("-D" "@/original" "--config-file=@/my.conf")") == own);
  CHECK(started_with(R"("-D" "@/etc/15/broken")") == own);
  CHECK(started_with(R"("-D" "@/data" "--config-file=@/absent")") == own);
  CHECK(started_with(R"("-D" "@/data" "--config-file=@/my.conf")") == machine.path("my.conf"));
  CHECK(started_with(R"("-c" "config_file=@/my.conf")") == machine.path("my.conf"));
  CHECK(started_with(R"("-D" "@/etc/16/main")") == machine.path("etc/16/main/postgresql.conf"));
  CHECK(machine.load(own).file() == own);

  machine.write("etc/16/main/postgresql.conf", "data_directory = '@/data'\n???");
  CHECK_THROWS_AS(machine.load(), Error);
}

TEST_CASE("postmaster.opts gives the last command line") {
  const PostmasterOpts opts = PostmasterOpts::parse(
      R"(/my pg/postgres "-D/my data" "-h" "-c" "-iFc" "a=1" "-cB=x="y" z" "--c-d=" "-c" "a=2")"
      "\n");
  CHECK(opts.binary == "/my pg/postgres");
  CHECK(opts.data_directory() == "/my data");
  CHECK(opts.settings == decltype(opts.settings){{"a", "2"}, {"b", "x=\"y\" z"}, {"c_d", ""}});
  CHECK(PostmasterOpts::parse(R"(p "-D" "/a" "--data-directory=/b")").data_directory() == "/b");
  CHECK(PostmasterOpts::parse("/bin/postgres\n").binary == "/bin/postgres");
  for (const char* cut : {"", "p \"", R"(p "-D")", R"(p "-D" "/da)"})
    CHECK(PostmasterOpts::parse(cut).directory.empty());
}

}  // namespace
}  // namespace pgpvac::datadir
