#pragma once

#include "kernels/runtime/stream.hpp"

namespace trajfield {

/// A stream on the same device for one of many threads that each read and compute pieces of their own. On the CPU its
/// work stays on that thread, and so in its cache. `alone` is a pool of one.
Stream lane_stream(const Stream& stream, ThreadPool& alone);

/// Waits for such a stream without sleeping. Its work is short, and the event behind `Stream::synchronize` would hold
/// up all the other threads.
void wait_spinning(Stream& stream);

}  // namespace trajfield
