#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

/// What the build generates from the options, so that it cannot fall out of step with them.
namespace trajfield::app {

/// trajfield(1), in roff.
std::string man_page(const CLI::App& app);

/// A script for bash. It tries values on the options, so `app` is of no further use.
std::string bash_completion(CLI::App& app);

/// With their dashes, the short ones first. A positional argument has none.
std::vector<std::string> flags_of(const CLI::Option& option);

}  // namespace trajfield::app
