#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace trajfield::test {

/// A directory that goes away with its contents.
class TempDir {
public:
    TempDir();
    ~TempDir();
    TempDir(const TempDir&) = delete;
    TempDir& operator=(const TempDir&) = delete;

    std::string path(std::string_view name) const { return (root_ / name).string(); }

    /// Creates a file and returns its path.
    std::string write(std::string_view name, std::string_view content) const;

    /// The names present, sorted, hidden ones too.
    std::vector<std::string> list() const;

private:
    std::filesystem::path root_;
};

std::string read_file(const std::string& path);

/// A path among the third-party reference files: under $TRAJFIELD_REFERENCE_DIR, else ../shared/reference.
std::string reference_path(std::string_view relative);

/// The message of the `E` that `action` throws; the test fails if it throws none.
template <class E, class Action>
std::string error_of(Action action) {
    try {
        action();
    } catch (const E& error) {
        return error.what();
    }
    ADD_FAILURE() << "no error was thrown";
    return {};
}

}  // namespace trajfield::test

#define SKIP_WITHOUT_REFERENCE_FILES()                                         \
    if (!std::filesystem::is_directory(::trajfield::test::reference_path(""))) \
    GTEST_SKIP() << "the reference files are absent; set TRAJFIELD_REFERENCE_DIR"
