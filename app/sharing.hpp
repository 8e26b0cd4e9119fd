#pragma once

#include "app/command.hpp"

namespace trajfield::app {

/// Those of -o and of --dump.
std::vector<std::string> files_of(const io::OutputRequest& request);

/// Completes the settings from a parsed subcommand, and refuses options that do not go together.
void settle_sharing(const CLI::App& parser, Settings& settings);

}  // namespace trajfield::app
