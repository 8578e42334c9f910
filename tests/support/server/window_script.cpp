#include "support/server/window_script.hpp"

namespace pgpvac::test {

const std::string& window_script() {
  static const std::string kPath = [] {
    const std::string from = parent_path(PGPVAC_TESTDATA) + "/scripts/";
    const std::string to = parent_path(tool_path());
    output_of({"mkdir", to + "/window"});
    for (const std::string& name : list_directory(from + "window"))
      write_file(fmt::format("{}/window/{}", to, name),
                 content_of(fmt::format("{}window/{}", from, name)));
    return write_program(to + "/maintenance-window", content_of(from + "maintenance-window"));
  }();
  return kPath;
}

}  // namespace pgpvac::test
