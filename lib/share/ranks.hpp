#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "lib/run/settings.hpp"

namespace trajfield {

/// The processes of one run: MPI's ranks, one for each of a list of devices, or this one alone. Waits end with an
/// exception as soon as any of them has failed. For one thread at a time.
class Ranks {
public:
    using Bytes = std::vector<std::byte>;

    /// Starts MPI, or forks, if the settings ask for that. It must come before any thread is started or GPU is touched.
    explicit Ranks(Settings& settings);

    /// This process alone.
    Ranks();

    ~Ranks();
    Ranks(const Ranks&) = delete;
    Ranks& operator=(const Ranks&) = delete;

    int index() const { return index_; }
    int count() const { return count_; }

    /// The lowest index on this rank's node.
    int node() const { return node_; }

    /// The first rank writes the outputs, the log and the checkpoint.
    bool is_first() const { return index_ == 0; }

    /// Messages between two ranks keep their order. `send` waits only while too many bytes have not been received.
    void send(int to, Bytes message);
    Bytes receive(int from);

    /// Gives every rank the first one's bytes. All ranks call it, as they do those below.
    void broadcast(Bytes& bytes);

    /// Gives every rank the combination of all ranks' bytes. `combine(own, later)` takes in those of later ranks, in an
    /// order that the number of ranks fixes.
    void all_reduce(Bytes& bytes, const std::function<void(Bytes& own, const Bytes& later)>& combine);

    /// The same for each value of an array, with `own = combine(own, later)`, in pieces of bounded size.
    template <class T, class Combine>
    void all_reduce(std::span<T> values, Combine combine) {
        reduce_in_pieces(std::as_writable_bytes(values), sizeof(T), [&](Bytes& own, const Bytes& later) {
            auto* mine = reinterpret_cast<T*>(own.data());
            const auto* theirs = reinterpret_cast<const T*>(later.data());
            for (std::size_t i = 0; i < own.size() / sizeof(T); ++i) mine[i] = combine(mine[i], theirs[i]);
        });
    }

    /// Puts every rank's list in place of this one's, joined in the order of the ranks.
    template <class T>
    void all_gather(std::vector<T>& values) {
        if (count_ == 1) return;
        std::vector<std::int64_t> sizes(count_);
        sizes[index_] = std::ssize(values);
        all_reduce(std::span(sizes), std::plus());
        std::vector<T> all;
        for (int rank = 0; rank < count_; ++rank) {
            rank == index_ ? void(all.insert(all.end(), values.begin(), values.end()))
                           : all.resize(all.size() + sizes[rank]);
            spread_in_pieces(rank, std::as_writable_bytes(std::span(all).last(sizes[rank])));
        }
        values = std::move(all);
    }

    /// What this rank has sent so far.
    std::int64_t sent_bytes() const;

    /// Waits until all ranks have ended, each with its own failure or none. Returns the one failure that this process
    /// is to report: only the first rank has one.
    std::exception_ptr finish(const std::exception_ptr& failure);

private:
    class Link;

    void spread(int from, Bytes& bytes);
    void spread_in_pieces(int from, std::span<std::byte> bytes);
    void reduce_in_pieces(std::span<std::byte> bytes, std::size_t value_bytes,
                          const std::function<void(Bytes&, const Bytes&)>& combine);

    int index_ = 0;
    int count_ = 1;
    int node_ = 0;
    std::unique_ptr<Link> link_;
};

}  // namespace trajfield
