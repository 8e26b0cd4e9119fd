#pragma once

#include <cerrno>

namespace trajfield::io {

/// Of fsync or fdatasync: an `errno` value, or 0. A file system that cannot sync at all has not failed.
inline int sync_result(int returned) {
    return returned == 0 || errno == EINVAL || errno == ENOSYS || errno == ENOTSUP ? 0 : errno;
}

}  // namespace trajfield::io
