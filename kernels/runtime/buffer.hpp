#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "kernels/runtime/stream.hpp"

namespace trajfield {

template <class T>
inline constexpr auto bytes_of = static_cast<std::int64_t>(sizeof(T));

/// An array in device memory, uninitialised, and on request a host side to stage it through.
template <class T>
class Buffer {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    Buffer() = default;
    Buffer(Stream& stream, std::int64_t size) : size_(size), device_(stream.allocate(bytes())) {}
    Buffer(Buffer&&) noexcept = default;
    Buffer& operator=(Buffer&&) noexcept = default;

    /// With a host side: pinned memory on a GPU, and on the CPU the device memory itself, so that copies are free.
    static Buffer mirrored(Stream& stream, std::int64_t size) {
        Buffer buffer(stream, size);
        buffer.host_ = stream.allocate_mirror(buffer.device_, buffer.bytes());
        return buffer;
    }

    /// A copy of a small host array, complete on return.
    static Buffer from(Stream& stream, std::span<const T> values) {
        Buffer buffer(stream, std::ssize(values));
        stream.copy(buffer.device(), values.data(), buffer.bytes());
        stream.synchronize();
        return buffer;
    }

    static Buffer zeros(Stream& stream, std::int64_t size) {
        Buffer buffer(stream, size);
        buffer.clear(stream);
        return buffer;
    }

    std::int64_t size() const { return size_; }
    std::int64_t bytes() const { return size_ * bytes_of<T>; }
    T* device() const { return static_cast<T*>(device_.get()); }
    T* host() const { return static_cast<T*>(host_.get()); }

    /// Queues zeroing the device side.
    void clear(Stream& stream) {
        if (size_ > 0) stream.fill(device(), 0, bytes());
    }

    /// Queue a copy of the first `count` elements between the two sides.
    void upload(Stream& stream, std::int64_t count) { stream.copy(device(), host(), count * bytes_of<T>); }
    void download(Stream& stream, std::int64_t count) { stream.copy(host(), device(), count * bytes_of<T>); }

    /// The device side's contents, once the stream's work is done.
    std::vector<T> to_vector(Stream& stream) const {
        std::vector<T> values(static_cast<std::size_t>(size_));
        stream.copy(values.data(), device(), bytes());
        stream.synchronize();
        return values;
    }

private:
    std::int64_t size_ = 0;
    std::shared_ptr<void> device_;
    std::shared_ptr<void> host_;
};

}  // namespace trajfield
