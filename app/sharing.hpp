#pragma once

#include "app/command.hpp"

namespace trajfield::app {

/// The arguments that decide the result, sorted by name. The values of one option keep their order.
std::vector<std::string> job_words(const CLI::App& parser);

/// Completes the settings from a parsed subcommand, and refuses options that do not go together.
void settle_sharing(const CLI::App& parser, Settings& settings);

}  // namespace trajfield::app
