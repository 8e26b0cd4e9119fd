#pragma once

#include <hdf5.h>

#include <cstdint>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/runtime/error.hpp"

namespace trajfield::io::hdf5 {

/// A file or an object is in a version of the format that the library does not know.
class NewerFormat : public InputError {
public:
    using InputError::InputError;
};

/// Hold this around every call into HDF5, which is not thread-safe in every build. It may be taken again by the thread
/// that has it. The first use also stops the library from printing its own errors.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock();

/// Throws `Error` with the words "cannot <action>: <the library's reason>".
[[noreturn]] void fail(std::string_view action);

/// Whether the call that has just failed met a version of the format that this library does not know.
bool failed_on_version();

/// Passes on the result of an HDF5 call, unless it is negative. `action` names the file: "read /rmsd of 'a.h5'".
template <class Result>
Result check(Result result, std::string_view action) {
    if (result < 0) fail(action);
    return result;
}

/// Deflate cannot pack more bytes into one.
inline constexpr std::int64_t tightest_deflate = 1032;

inline std::vector<hsize_t> to_extents(const std::vector<std::int64_t>& shape) {
    return {shape.begin(), shape.end()};
}

/// For a file access list. A file system that says it has no locks is never an error. Old libraries ignore this.
void set_locking(hid_t access, bool with_lock, std::string_view action);

/// Owns an identifier of any kind.
class Handle {
public:
    Handle() = default;
    Handle(hid_t id, std::string_view action) : id_(check(id, action)) {}
    ~Handle();
    Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
    Handle& operator=(Handle&& other) noexcept {
        std::swap(id_, other.id_);
        return *this;
    }

    operator hid_t() const { return id_; }

    /// Closes now and reports failure, as whatever was written to must.
    void close(std::string_view action);

private:
    hid_t id_ = H5I_INVALID_HID;
};

}  // namespace trajfield::io::hdf5
