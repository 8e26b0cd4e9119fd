#include "lib/share/ranks.hpp"

#include <algorithm>

#include "lib/share/link.hpp"
#include "lib/share/placement.hpp"
#include "lib/share/record.hpp"

namespace trajfield {

Ranks::Ranks() = default;
Ranks::~Ranks() = default;

Ranks::Ranks(Settings& settings) {
    std::unique_ptr<Transport> transport = start_processes(settings);
    if (!transport) return;
    link_ = std::make_unique<Link>(std::move(transport), settings.transit_bytes());
    index_ = link_->place().index;
    count_ = link_->place().count;
    node_ = link_->place().node;
    settings.sharing.processes = count_;
    settings.outputs.dry = settings.outputs.dry || !is_first();
}

void Ranks::send(int to, Bytes message) {
    link_->send(to, std::move(message));
}

Ranks::Bytes Ranks::receive(int from) {
    return link_->receive(from);
}

std::int64_t Ranks::sent_bytes() const {
    return link_ ? link_->sent_bytes() : 0;
}

std::exception_ptr Ranks::finish(const std::exception_ptr& failure) {
    return link_ ? link_->finish(failure) : failure;
}

// Both directions follow a binomial tree: a rank's parent is its index without the lowest bit that is set.
void Ranks::spread(int from, Bytes& bytes) {
    const int own = (index_ - from + count_) % count_;
    int bit = 1;
    while (bit < count_ && (own & bit) == 0) bit *= 2;
    if (own > 0) bytes = receive((own - bit + from) % count_);
    for (bit /= 2; bit > 0; bit /= 2) {
        if (own + bit < count_) send((own + bit + from) % count_, bytes);
    }
}

void Ranks::broadcast(Bytes& bytes) {
    spread(0, bytes);
}

void Ranks::all_reduce(Bytes& bytes, const std::function<void(Bytes&, const Bytes&)>& combine) {
    for (int bit = 1; bit < count_; bit *= 2) {
        if ((index_ & bit) != 0) {
            send(index_ - bit, std::exchange(bytes, {}));
            break;
        }
        if (index_ + bit < count_) combine(bytes, receive(index_ + bit));
    }
    broadcast(bytes);
}

void Ranks::spread_in_pieces(int from, std::span<std::byte> bytes) {
    for_each_piece({0, std::ssize(bytes)}, usual_record_bytes, [&](Range range) {
        const std::span piece = bytes.subspan(range.begin, range.size());
        Bytes message = from == index_ ? Bytes(piece.begin(), piece.end()) : Bytes();
        spread(from, message);
        if (message.size() != piece.size()) throw Error("the ranks are out of step; give them all the same command");
        std::ranges::copy(message, piece.begin());
    });
}

void Ranks::reduce_in_pieces(std::span<std::byte> bytes, std::size_t value_bytes,
                             const std::function<void(Bytes&, const Bytes&)>& combine) {
    if (count_ == 1) return;
    const auto checked = [&](Bytes& own, const Bytes& later) {
        if (own.size() != later.size()) throw Error("the ranks are out of step; give them all the same command");
        combine(own, later);
    };
    for_each_piece({0, std::ssize(bytes)}, round_up(usual_record_bytes, static_cast<std::int64_t>(value_bytes)),
                   [&](Range range) {
                       const std::span piece = bytes.subspan(range.begin, range.size());
                       Bytes message(piece.begin(), piece.end());
                       all_reduce(message, checked);
                       std::ranges::copy(message, piece.begin());
                   });
}

}  // namespace trajfield
