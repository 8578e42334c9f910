// Why a run cannot start or go on. Bad bytes in one place are a Damage instead (problem.hpp).
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "pgpvac/report.hpp"

namespace pgpvac {

class Error : public std::runtime_error {
 public:
  Error(std::string cause, std::string place, std::string next_step, int error_number = 0);

  const Failure& failure() const { return failure_; }
  // The errno of the system call behind it, or zero.
  int error_number() const { return error_number_; }

 private:
  Failure failure_;
  int error_number_;
};

// "could not <action>: <reason>", with the next step that suits the errno.
Error system_error(std::string_view action, std::string_view place, int error_number);

// The errno behind any exception, or zero.
int error_number_of(const std::exception& error);

// Whether a limit on memory, processes, open files or the size of a file gives that errno. Such an
// error casts no doubt on the storage.
bool is_resource_error(int error_number);

// Any exception in the words of a report.
Failure describe(const std::exception& error);

}  // namespace pgpvac
