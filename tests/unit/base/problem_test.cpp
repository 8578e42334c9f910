// docs/problems.md is made from the table of problems. PGPVAC_UPDATE_DOCS=1 rewrites it.
#include "base/problem.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/catch.hpp"

namespace pgpvac {
namespace {

// Sets the flags in a sentence as code.
std::string marked_up(std::string_view text) {
  std::string result;
  bool in_flag = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool goes_on = text[i] == '-' || (text[i] >= 'a' && text[i] <= 'z');
    if (in_flag ? !goes_on : text.substr(i, 2) == "--") {
      result += '`';
      in_flag = !in_flag;
    }
    result += text[i];
  }
  return result;
}

std::string page_of_problems() {
  std::string page = R"(# Problem codes

Each problem in a report has one of these codes, and a code keeps its meaning in every release.
[Forensics](forensics.md) shows how to go from a finding to a mended cluster.

| Code | Meaning | What to do |
|---|---|---|
)";
  for (const ProblemKind& kind : problem_kinds())
    page += fmt::format("| `{}` | {} | {} |\n", kind.name, marked_up(kind.meaning),
                        marked_up(kind.advice));
  return page + R"(
This page is made from `src/base/problem.cpp` by `PGPVAC_UPDATE_DOCS=1 build/unit_base`.
)";
}

}  // namespace

TEST_CASE("docs/problems.md is the table of problems") {
  const std::string path = PGPVAC_TESTDATA "/../docs/problems.md";
  if (std::getenv("PGPVAC_UPDATE_DOCS") != nullptr) std::ofstream(path) << page_of_problems();
  std::stringstream page;
  page << std::ifstream(path).rdbuf();
  CHECK(page.str() == page_of_problems());
}

}  // namespace pgpvac
