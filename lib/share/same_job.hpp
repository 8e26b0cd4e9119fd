#pragma once

#include <map>
#include <optional>
#include <string>

#include "lib/share/identity.hpp"

/// Whether the work in a part or a checkpoint can be used by this run.
namespace trajfield {

/// How the stored job differs from `now`, outputs and shard aside: "other options or files (...)".
std::optional<std::string> difference_of(const Identity& stored, const Identity& now, const Context& context);

/// If the stored job is this one, but as release 0.1.0 did it and with other numbers than it has now: why.
std::optional<std::string> why_outdated(const Identity& stored, const Identity& now, const Context& context);

/// Whether the stored job is this one, but began later, when its trajectory had more frames.
bool began_later(const Identity& stored, const Identity& now, const Context& context);

/// A word may hold a path among other text, as in u=run.h5:/u. The longest that is among `replacements` is replaced.
std::string with_path_replaced(const std::string& word, const std::map<std::string, std::string>& replacements);

}  // namespace trajfield
