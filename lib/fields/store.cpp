#include "lib/fields/store.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>

#include "kernels/runtime/error.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::fields {

Store::Store(std::int64_t bytes, std::int64_t& spare_bytes) {
    // Unlike a vector's, these zeros cost nothing until the threads touch them.
    if (bytes <= spare_bytes || bytes == 0) memory_.reset(static_cast<std::byte*>(std::calloc(bytes + 1, 1)));
    if (memory_) {
        spare_bytes -= bytes;
        return;
    }
    const char* variable = std::getenv("TMPDIR");
    directory_ = variable != nullptr && *variable != '\0' ? variable : "/tmp";
    spdlog::info("{} of intermediate results exceed --memory, and go to '{}'", format_bytes(static_cast<double>(bytes)),
                 directory_);
    std::string path = directory_ + "/trajfield-XXXXXX";
    descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0 || ::unlink(path.c_str()) != 0) fail();
}

Store::~Store() {
    if (descriptor_ >= 0) ::close(descriptor_);
}

void Store::read_bytes(std::int64_t offset, std::span<std::byte> bytes) const {
    if (memory_) {
        std::copy_n(memory_.get() + offset, bytes.size(), bytes.data());
        return;
    }
    while (!bytes.empty()) {
        const ssize_t count = ::pread(descriptor_, bytes.data(), bytes.size(), offset);
        if (count == 0) break;
        if (count < 0 && errno != EINTR) fail();
        offset += std::max<ssize_t>(count, 0);
        bytes = bytes.subspan(std::max<ssize_t>(count, 0));
    }
    std::ranges::fill(bytes, std::byte{});  // Not yet written.
}

void Store::write_bytes(std::int64_t offset, std::span<const std::byte> bytes) {
    if (memory_) {
        std::ranges::copy(bytes, memory_.get() + offset);
        return;
    }
    while (!bytes.empty()) {
        const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
        if (count < 0 && errno != EINTR) fail();
        offset += std::max<ssize_t>(count, 0);
        bytes = bytes.subspan(std::max<ssize_t>(count, 0));
    }
}

void Store::fail() const {
    throw Error("cannot keep intermediate results in '{}': {}; point TMPDIR to a disk with room, or raise --memory",
                directory_, system_message());
}

}  // namespace trajfield::fields
