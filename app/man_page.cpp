#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "app/generated_help.hpp"
#include "lib/run/context.hpp"

namespace trajfield::app {
namespace {

constexpr std::string_view man_opening = R"(.\" -*- coding: UTF-8 -*-
.TH TRAJFIELD 1 "" "trajfield {}" "User Commands"
.nh
.ad l
.SH NAME
trajfield \- analyse simulation output, on a GPU where there is one
.SH SYNOPSIS
.B trajfield
.I SUBCOMMAND
.RI [ OPTION ]...
.RI [ FILE ]...
.SH DESCRIPTION
Options go after the subcommand.
Inputs are recognised by their content, and the extension of an output picks its format.
Without an output, the main result goes to stdout as text.
The log goes to stderr.
)";

constexpr std::string_view man_closing = R"(.SH EXIT STATUS
.TP
.B 0
Done.
.TP
.B 1
Bad input, or a failure.
.TP
.B 2
Bad usage.
.TP
.B 75
Stopped early; the same command carries on from the checkpoint.
.SH SEE ALSO
The manual is in
.I share/doc/trajfield
under the prefix that the program is installed in, and the samples and SLURM scripts are in
.IR share/trajfield .
)";

/// One line that roff prints as it is, and that can be pasted into a shell.
std::string roff_text(std::string_view text) {
    std::string escaped = "\\&";
    for (const char c : text) {
        switch (c) {
            case '\\':
                escaped += "\\e";
                break;
            case '-':
                escaped += "\\-";
                break;
            case '\'':
                escaped += "\\(aq";
                break;
            case '\n':
                escaped += ' ';
                break;
            default:
                escaped += c;
        }
    }
    return escaped;
}

/// Empty for an option that the help leaves out.
std::string man_entry(const CLI::Option& option) {
    if (option.get_group().empty()) return "";
    const std::string value = option.get_expected_max() > 0 ? option.get_type_name() : "";
    const std::string flags = fmt::format("{}", fmt::join(flags_of(option), ", "));
    return fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n", roff_text(flags), flags.empty() || value.empty() ? "" : " ",
                       roff_text(option.get_option_text().empty() ? value : option.get_option_text()),
                       roff_text(option.get_description()));
}

std::vector<std::string> man_entries(const CLI::App& parser) {
    std::vector<std::string> entries;
    for (const CLI::Option* option : parser.get_options()) entries.push_back(man_entry(*option));
    return entries;
}

/// A blank line parts paragraphs, and an indented one is an example.
std::string man_footer(const std::string& help) {
    std::string text = ".PP\n";
    std::istringstream lines(help);
    for (std::string line; std::getline(lines, line);) {
        const std::size_t indent = line.find_first_not_of(' ');
        if (indent == std::string::npos) {
            text += ".PP\n";
        } else {
            text +=
                indent == 0 ? roff_text(line) + "\n" : fmt::format(".RS\n{}\n.RE\n", roff_text(line.substr(indent)));
        }
    }
    return text;
}

std::string man_section(const CLI::App& parser, const std::vector<std::string>& common) {
    std::string text = fmt::format(".SS {}\n{}.\n", roff_text(parser.get_name()), roff_text(parser.get_description()));
    for (const std::string& entry : man_entries(parser)) {
        if (std::ranges::count(common, entry) == 0) text += entry;
    }
    return text + man_footer(parser.get_footer());
}

}  // namespace

std::vector<std::string> flags_of(const CLI::Option& option) {
    std::vector<std::string> flags;
    for (const std::string& name : option.get_snames()) flags.push_back("-" + name);
    for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
    return flags;
}

std::string man_page(const CLI::App& app) {
    const std::vector<const CLI::App*> parsers = app.get_subcommands({});
    std::vector<std::string> common = man_entries(*parsers.front());
    for (const CLI::App* parser : parsers) {
        const std::vector<std::string> own = man_entries(*parser);
        std::erase_if(common, [&](const std::string& entry) { return std::ranges::count(own, entry) == 0; });
    }
    std::string text = fmt::format(man_opening, version());
    text += fmt::format(".SH OPTIONS\nWithout a subcommand:\n{}", fmt::join(man_entries(app), ""));
    text += fmt::format(".PP\nOf every subcommand:\n{}.SH SUBCOMMANDS\n", fmt::join(common, ""));
    for (const CLI::App* parser : parsers) text += man_section(*parser, common);
    return text.append(man_closing);
}

}  // namespace trajfield::app
