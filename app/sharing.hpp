#pragma once

#include "app/command.hpp"

namespace trajfield::app {

/// Completes the settings from a parsed subcommand, and refuses options that do not go together.
void settle_sharing(const CLI::App& parser, Settings& settings);

}  // namespace trajfield::app
