#pragma once

#include <functional>
#include <string>
#include <vector>

#include "app/output_guard.hpp"
#include "lib/run/context.hpp"

namespace trajfield::app {

/// What a command line asks for.
struct Request {
    std::function<void(Context&)> run;  ///< Empty if `text` is all that is wanted: the help, or the version.
    std::string text;
    Settings settings;
    int verbosity = 0;
    bool timings = false;
    OutputGuard guard = {};
    std::vector<std::string> notes = {};  ///< For the log, which is not yet set up while the words are parsed.
};

/// `words` leaves out the program's name. Throws `UsageError`.
Request parse_command_line(const std::vector<std::string>& words);

}  // namespace trajfield::app
