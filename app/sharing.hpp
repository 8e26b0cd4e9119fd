#pragma once

#include "app/command.hpp"

namespace trajfield::app {

/// Those of -o and of --dump.
std::vector<std::string> files_of(const io::OutputRequest& request);

/// The arguments that decide the result, sorted by name. The values of one option keep their order.
std::vector<std::string> job_words(const CLI::App& parser);

/// Completes the settings from a parsed subcommand, and refuses options that do not go together.
void settle_sharing(const CLI::App& parser, Settings& settings);

}  // namespace trajfield::app
