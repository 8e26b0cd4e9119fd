#include "tests/support/files.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "kernels/runtime/error.hpp"

namespace trajfield::test {

TempDir::TempDir() {
    std::string pattern = (std::filesystem::temp_directory_path() / "trajfield-test-XXXXXX").string();
    if (::mkdtemp(pattern.data()) == nullptr) throw Error("cannot create '{}': {}", pattern, system_message());
    root_ = pattern;
}

TempDir::~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view content) const {
    std::ofstream file(path(name), std::ios::binary);
    if (!(file << content).flush()) throw Error("cannot write '{}'", path(name));
    return path(name);
}

std::vector<std::string> TempDir::list() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(root_)) names.push_back(entry.path().filename());
    std::ranges::sort(names);
    return names;
}

std::string read_file(const std::string& path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file) throw Error("cannot read '{}'", path);
    std::ostringstream content;
    content << file.rdbuf();
    return content.str();
}

std::string reference_path(std::string_view relative) {
    const char* root = std::getenv("TRAJFIELD_REFERENCE_DIR");
    return fmt::format("{}/{}", root != nullptr ? root : TRAJFIELD_SOURCE_DIR "/../shared/reference", relative);
}

}  // namespace trajfield::test
