#pragma once

#include <cerrno>
#include <string_view>

namespace trajfield::io {

/// Of fsync or fdatasync: an `errno` value, or 0. A file system that cannot sync at all has not failed.
inline int sync_result(int returned) {
    return returned == 0 || errno == EINVAL || errno == ENOSYS || errno == ENOTSUP ? 0 : errno;
}

/// Of an `OutputFile`'s temporary path: whether it only leads to a descriptor.
inline bool is_nameless(std::string_view path) {
    return path.starts_with("/proc/self/fd/");
}

}  // namespace trajfield::io
