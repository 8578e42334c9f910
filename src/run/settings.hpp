// The public Options, turned once into what each mode asks for. No mode sees the Options.
#pragma once

#include "catalog/selection.hpp"
#include "modes/rewrite/request.hpp"
#include "modes/vacuum/request.hpp"
#include "pgpvac/options.hpp"

namespace pgpvac {

struct Settings {
  catalog::Scope scope;
  vacuum::Request vacuum;
  rewrite::Request rewrite;
  bool writes = false;  // to the data directory
};

// An Error if the options break one of the rules in option_rules.hpp.
Settings resolve_settings(const Options& options);

}  // namespace pgpvac
