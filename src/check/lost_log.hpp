// Standing in for lost pages of the commit log: a hint on one tuple settles its transaction for
// all.
#pragma once

#include "check/subject.hpp"
#include "workers/requests.hpp"

namespace pgpvac::check {

// Reads every heap of the databases, selected or not, and tells the subject's transactions.
void learn_from_hints(const Subject& subject, const workers::Requests& requests);

// What is wrong if the commit log lacks the page that the server reads when it starts.
std::optional<Damage> check_commit_log_end(const Subject& subject);

}  // namespace pgpvac::check
