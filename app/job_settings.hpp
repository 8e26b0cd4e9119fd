#pragma once

#include "app/command.hpp"

namespace trajfield::app {

/// For `Sharing::settings_of`. It does not refer to the parser afterwards.
///
/// An option's default is the one that its help states, as "(default: 0.25)" or "mixed (default)". A default that
/// depends on the input or on other options must therefore be put in several words: "(default: the last)".
SettingsOf settings_reader(const CLI::App& parser);

}  // namespace trajfield::app
