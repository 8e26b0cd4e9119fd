#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

namespace trajfield::io {

/// The few files of a series that were opened last: a long series has more than a process may keep open.
/// For any thread.
template <class File>
class OpenFiles {
public:
    explicit OpenFiles(std::size_t capacity) : capacity_(capacity) {}

    /// Calls `open`, which returns a pointer to a new `File`, unless one is kept under this name.
    template <class Open>
    std::shared_ptr<const File> get(const std::string& name, Open open) const {
        const std::scoped_lock held(mutex_);
        const auto found = std::ranges::find(files_, name, &Entry::first);
        if (found != files_.end()) return found->second;
        if (files_.size() == capacity_) files_.pop_back();
        return files_.emplace_front(name, open()).second;
    }

private:
    using Entry = std::pair<std::string, std::shared_ptr<const File>>;

    std::size_t capacity_;
    mutable std::mutex mutex_;
    mutable std::deque<Entry> files_;
};

}  // namespace trajfield::io
