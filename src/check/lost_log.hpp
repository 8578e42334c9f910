// Whether the commit log lets the server start.
#pragma once

#include "check/subject.hpp"

namespace pgpvac::check {

// What is wrong if the commit log lacks the page that the server reads when it starts.
std::optional<Damage> check_commit_log_end(const Subject& subject);

}  // namespace pgpvac::check
