#include "app/command_line.hpp"

#include <algorithm>
#include <cstdlib>

#include "app/command.hpp"
#include "kernels/runtime/error.hpp"
#include "lib/io/config_file.hpp"

namespace trajfield::app {
namespace {

constexpr std::array subcommands{add_rmsd_matrix, add_info, add_dump};

/// As a shell would need it typed.
std::string shell_quoted(const std::string& word) {
    const auto plain = [](unsigned char c) {
        return std::isalnum(c) != 0 || std::string_view("+,-./:=@_%").find(static_cast<char>(c)) != std::string::npos;
    };
    if (!word.empty() && std::ranges::all_of(word, plain)) return word;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return quoted + "'";
}

class Parser {
public:
    Parser() {
        app_.set_version_flag("--version", fmt::format("trajfield {}", version()));
        app_.footer("'trajfield SUBCOMMAND --help' lists a subcommand's options, which go after it.");
        app_.get_formatter()->column_width(30);
        app_.require_subcommand(0, 1);
        for (const auto add : subcommands) commands_.push_back(add(app_, common_));
    }

    Request parse(const std::vector<std::string>& words) {
        const Command* command = words.empty() ? nullptr : find(words.front());
        try {
            if (command == nullptr) reject_without_subcommand(words);
            parse_words(words);
            if (!common_.config_path.empty()) parse_words(with_config(words, *command->parser));
        } catch (const CLI::Success& early) {
            std::ostringstream text;
            app_.exit(early, text, text);
            return {{}, text.str(), {}};
        } catch (const CLI::ParseError& error) {
            throw UsageError("{}; see 'trajfield {} --help'", error.what(), words.front());
        }

        Request request{command->run, {}, common_.settings, common_.louder - common_.quieter, common_.timings};
        request.settings.command_line = "trajfield";
        for (const std::string& word : words_) request.settings.command_line += " " + shell_quoted(word);
        if (const char* isa = std::getenv("TRAJFIELD_KERNELS")) request.settings.isa = parse_isa(isa);
        return request;
    }

private:
    const Command* find(const std::string& name) const {
        const auto match = std::ranges::find(commands_, name, [](const Command& c) { return c.parser->get_name(); });
        return match == commands_.end() ? nullptr : &*match;
    }

    void parse_words(const std::vector<std::string>& words) {
        words_ = words;
        std::vector<std::string> reversed(words.rbegin(), words.rend());
        app_.parse(reversed);
    }

    [[noreturn]] void reject_without_subcommand(const std::vector<std::string>& words) {
        const std::string first = words.empty() ? "" : words.front();
        if (first == "-h" || first == "--help" || first == "--version") parse_words({first});
        std::string names;
        for (const Command& command : commands_) names += (names.empty() ? "" : ", ") + command.parser->get_name();
        const std::string fault = first.empty()          ? "a subcommand is needed"
                                  : first.front() == '-' ? "options go after the subcommand"
                                                         : fmt::format("'{}' is not a subcommand", first);
        throw UsageError("{}; the subcommands are {}; see 'trajfield --help'", fault, names);
    }

    /// The command line, with the file's entries for the options that it does not set itself. The provenance then holds
    /// them too. An entry outside any section is for every subcommand that has that option.
    std::vector<std::string> with_config(std::vector<std::string> words, const CLI::App& parser) const {
        const std::string& path = common_.config_path;
        std::map<const CLI::Option*, io::ConfigEntry> chosen;
        for (const io::ConfigEntry& entry : io::read_config(path)) {
            const Command* owner = find(entry.section);
            if (owner == nullptr && !entry.section.empty()) {
                throw UsageError("'{}', line {}: [{}] is not a subcommand", path, entry.line, entry.section);
            }
            const auto has_it = [&](const Command& c) { return option_named(*c.parser, entry.key) != nullptr; };
            if (owner != nullptr ? !has_it(*owner) : std::ranges::none_of(commands_, has_it)) {
                throw UsageError("'{}', line {}: there is no option '{}'; keys are the long names in --help", path,
                                 entry.line, entry.key);
            }
            const CLI::Option* option = option_named(parser, entry.key);
            if (option != nullptr && option->count() == 0 && (owner == nullptr || owner->parser == &parser)) {
                chosen[option] = entry;
            }
        }

        std::vector<std::string> files;
        std::vector<std::string> options;
        for (const CLI::Option* option : parser.get_options()) {
            const auto entry = chosen.find(option);
            if (entry == chosen.end()) continue;
            for (const std::string& value : entry->second.values) {
                if (option->get_positional()) {
                    files.push_back(value);
                } else if (option->get_expected_max() > 0) {
                    options.insert(options.end(), {option->get_name(), value});
                } else if (value == "true") {
                    options.push_back(option->get_name());
                } else if (value != "false") {
                    throw UsageError("'{}', line {}: {} must be true or false", path, entry->second.line,
                                     entry->second.key);
                }
            }
        }
        words.insert(std::ranges::find(words, "--"), options.begin(), options.end());
        words.insert(words.begin() + 1, files.begin(), files.end());
        return words;
    }

    static const CLI::Option* option_named(const CLI::App& parser, std::string key) {
        std::ranges::replace(key, '_', '-');
        if (key == "config" || key == "help") return nullptr;
        const CLI::Option* named = parser.get_option_no_throw("--" + key);
        return named != nullptr ? named : parser.get_option_no_throw(key);
    }

    CLI::App app_{"Analyses simulation output, on a GPU where there is one.", "trajfield"};
    CommonOptions common_;
    std::vector<Command> commands_;
    std::vector<std::string> words_;
};

}  // namespace

Request parse_command_line(const std::vector<std::string>& words) {
    return Parser().parse(words);
}

}  // namespace trajfield::app
