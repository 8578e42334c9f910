// What takes long to make and many tests start from, such as the result of initdb.
//
// ctest runs each test case in a process of its own. They share the folder $PGPVAC_TEST_TEMPLATES,
// which ctest removes before and after each run. Without it, a program keeps templates to itself.
#pragma once

#include <functional>
#include <string>

namespace pgpvac::test {

// The path of the template with this name, for the PostgreSQL under test. If it is not there yet,
// `make` must create a file or a folder at the path that it is given, while other programs that
// want it wait. Nobody may change it afterwards.
std::string template_path(const std::string& name,
                          const std::function<void(const std::string&)>& make);

// The same for a text, such as the rows of a template cluster.
std::string template_text(const std::string& name, const std::function<std::string()>& make);

}  // namespace pgpvac::test
