#include "lib/share/work.hpp"

#include <spdlog/spdlog.h>

#include <cmath>
#include <csignal>
#include <deque>

#include "kernels/runtime/interrupt.hpp"
#include "lib/share/journal.hpp"
#include "lib/share/part.hpp"
#include "lib/share/ranks.hpp"

namespace trajfield {
namespace {

double cost_of(const Work& work, Range units) {
    return work.cost_before ? work.cost_before(units.end) - work.cost_before(units.begin)
                            : static_cast<double>(units.size());
}

double fraction_of(const Work& work, Range units) {
    const double whole = cost_of(work, {0, work.units});
    return whole > 0 ? cost_of(work, units) / whole : 1;
}

/// The end of a start of `units` that costs about so much: the nearest multiple of `grain`, or their end.
std::int64_t cut_after(const Work& work, Range units, double cost, std::int64_t grain) {
    const auto cut = [&](std::int64_t n) { return std::clamp(n * grain, units.begin, units.end); };
    const auto excess = [&](std::int64_t n) { return cost_of(work, {units.begin, cut(n)}) - cost; };
    const std::int64_t first = ceil_div(units.begin, grain);
    std::int64_t low = first;
    for (std::int64_t high = ceil_div(units.end, grain); low < high;) {
        const std::int64_t middle = low + (high - low) / 2;
        excess(middle) < 0 ? low = middle + 1 : high = middle;
    }
    return cut(low > first && -excess(low - 1) < excess(low) ? low - 1 : low);
}

/// The `index`-th of `count` stretches of equal cost.
Range share_of(const Work& work, Range units, std::int64_t index, std::int64_t count) {
    const auto edge = [&](std::int64_t n) {
        const double cost = cost_of(work, units) * static_cast<double>(n) / static_cast<double>(count);
        return n == 0 ? units.begin : n == count ? units.end : cut_after(work, units, cost, work.grain);
    };
    return {edge(index), edge(index + 1)};
}

RecordSink checked(const RecordSink& sink) {
    return sink ? sink : [](const Record& record) { record.refuse(); };
}

void give_totals(const Work& work, const RecordSink& sink) {
    if (work.give_totals) work.give_totals(sink);
}

/// What any rank but the first does. Each answer ends with "@done", which says whether this rank was asked to stop.
void obey(const Work& work, Context& context) {
    Ranks& ranks = context.ranks();
    const RecordSink send = [&](const Record& record) { ranks.send(0, encode_record(record, false)); };
    while (true) {
        const Ranks::Bytes message = ranks.receive(0);
        const Record order = decode_record(message);
        if (order.name == "@end") return;
        order.name == "@totals" ? give_totals(work, send) : work.compute(order.range, send);
        send({"@done", {0, DeferredStop::requested() ? 1 : 0}, {}});
    }
}

/// The first rank: it deals the units out in rounds, a piece to each rank, and collects the records in order. A round
/// is as large as lets the others keep their records until it is their turn, and a run with a checkpoint stop soon.
class Dealer {
public:
    Dealer(const Work& work, Range units, RecordSink sink, Journal* journal, Context& context)
        : work_(work),
          own_(units),
          left_(units),
          sink_(std::move(sink)),
          journal_(journal),
          context_(context),
          ranks_(context.ranks()) {}

    void run() {
        if (journal_ != nullptr) resume();
        if (work_.progress != nullptr) work_.progress->keep_share(fraction_of(work_, left_) / ranks_.count());
        // The others get their next piece early, so that they need not wait for the slowest.
        const std::size_t rounds_ahead = ranks_.count() > 1 ? 2 : 1;
        while (!left_.empty()) {
            do {
                while (rounds_.size() < rounds_ahead && !left_.empty() && (rounds_.empty() || !should_pause())) deal();
                collect();
            } while (!rounds_.empty() || (!left_.empty() && !should_pause()));
            if (!left_.empty()) pause();
        }
        gather_totals(checked(work_.add_totals));
        if (journal_ != nullptr) save([this](const RecordSink& sink) { give_totals(work_, sink); });
        for (int rank = 1; rank < ranks_.count(); ++rank) order(rank, "@end");
    }

private:
    void order(int rank, std::string_view name, Range units = {}) {
        ranks_.send(rank, encode_record({name, units, {}}, false));
    }

    void take_answer(int rank, const RecordSink& sink) {
        while (true) {
            const Ranks::Bytes message = ranks_.receive(rank);
            const Record record = decode_record(message);
            if (record.name == "@done") {
                others_stopping_ = others_stopping_ || record.range.end == 1;
                return;
            }
            sink(record);
        }
    }

    void gather_totals(const RecordSink& sink) {
        for (int rank = 1; rank < ranks_.count(); ++rank) order(rank, "@totals");
        for (int rank = 1; rank < ranks_.count(); ++rank) take_answer(rank, sink);
    }

    Range next_round() const {
        const Settings& settings = context_.settings();
        const double bytes = work_.record_bytes * fraction_of(work_, left_);
        const double room = static_cast<double>(settings.transit_bytes()) / 2 * ranks_.count();
        double cost = cost_of(work_, left_) / (ranks_.count() > 1 ? std::max(1.0, std::ceil(bytes / room)) : 1);
        const bool in_steps = journal_ != nullptr && ranks_.count() == 1 && work_.step > 0;
        // The steps at the end of one grain say nothing of how long those of the next will take.
        if (journal_ != nullptr) cost = in_steps && left_.begin % work_.grain == 0 ? 0 : std::min(cost, paced_cost_);
        const std::int64_t grain = in_steps ? work_.step : work_.grain;
        const std::int64_t least = round_down(left_.begin, grain) + round_up(work_.least_piece, grain) * ranks_.count();
        const std::int64_t most = in_steps ? std::min(left_.end, round_up(left_.begin + 1, work_.grain)) : left_.end;
        return {left_.begin, std::min(most, std::max(least, cut_after(work_, left_, cost, grain)))};
    }

    void deal() {
        const Range round = next_round();
        left_.begin = round.end;
        rounds_.push_back(round);
        for (int rank = 1; rank < ranks_.count(); ++rank) {
            const Range piece = share_of(work_, round, rank, ranks_.count());
            if (!piece.empty()) order(rank, "@compute", piece);
        }
    }

    void collect() {
        const Stopwatch watch;
        const Range round = rounds_.front();
        rounds_.pop_front();
        for (int rank = 0; rank < ranks_.count(); ++rank) {
            const Range piece = share_of(work_, round, rank, ranks_.count());
            if (!piece.empty()) rank == 0 ? work_.compute(piece, sink_) : take_answer(rank, sink_);
        }
        const double wanted_seconds = std::min(1.0, context_.settings().sharing.checkpoint_seconds);
        paced_cost_ = cost_of(work_, round) * std::min(2.0, wanted_seconds / std::max(watch.seconds(), 1e-6));
    }

    bool is_stopping() const { return others_stopping_ || is_asked_to_stop(context_.settings().sharing); }
    bool should_pause() const { return journal_ != nullptr && (is_stopping() || journal_->is_stale()); }

    void resume() {
        const std::optional<Range> done = journal_->saved();
        if (!done) return;
        if (done->begin != own_.begin || done->end < done->begin || done->end > own_.end)
            Record{"@saved", {}, {}}.refuse();
        journal_->read_state(checked(work_.add_totals));
        left_.begin = done->end;
        spdlog::info("resuming from '{}', with {} done", context_.settings().sharing.checkpoint_path, share_done());
    }

    std::string share_done() const {
        const double whole = cost_of(work_, own_);
        return fmt::format("{:.0f} %", whole > 0 ? std::floor(100 * (1 - cost_of(work_, left_) / whole)) : 100);
    }

    void save(const RecordSource& state) {
        const Stopwatch watch;
        journal_->save({own_.begin, left_.begin}, state);
        context_.timings().add("checkpoint", watch.seconds());
    }

    void pause() {
        save([this](const RecordSink& sink) {
            give_totals(work_, sink);
            gather_totals(sink);
        });
        spdlog::log(is_stopping() ? spdlog::level::info : spdlog::level::debug, "saved with {} done", share_done());
        if (is_stopping()) throw Interrupted(SIGUSR1);
    }

    const Work& work_;
    Range own_;
    Range left_;  ///< Not yet dealt out.
    RecordSink sink_;
    Journal* journal_;
    Context& context_;
    Ranks& ranks_;
    std::deque<Range> rounds_;  ///< Dealt out, and not yet collected.
    double paced_cost_ = 0;
    bool others_stopping_ = false;
};

void merge(const Work& work, const Identity& now, const std::vector<std::string>& paths) {
    const std::vector<PartHeader> parts = read_part_headers(paths);
    if (const auto difference = parts.front().job.difference(now)) {
        throw InputError("the parts are from {}; merge needs the inputs as the shards read them", *difference);
    }
    std::int64_t next = 0;
    for (const PartHeader& part : parts) {
        const bool is_last = &part == &parts.back();
        if (std::exchange(next, part.units.end) == part.units.begin && (!is_last || next == work.units)) continue;
        throw InputError("'{}' does not join up with the other parts; compute them with one version of trajfield",
                         part.path);
    }
    for (const PartHeader& part : parts) read_part(part.path, checked(work.take), checked(work.add_totals));
}

}  // namespace

bool share_out(const Work& work, const std::vector<std::string>& inputs, Context& context) {
    const Sharing& sharing = context.settings().sharing;
    const Range all{0, work.units};
    if (!sharing.is_divided()) {
        work.compute(all, checked(work.take));
        return true;
    }
    if (!sharing.parts.empty()) {
        merge(work, Identity::of(inputs, context), sharing.parts);
        return true;
    }

    const bool checkpoints = !sharing.checkpoint_path.empty();
    std::optional<DeferredStop> deferred;
    if (!context.ranks().is_first()) {
        if (checkpoints) deferred.emplace();
        obey(work, context);
        return false;
    }

    const Range own = sharing.shard ? share_of(work, all, sharing.shard->index, sharing.shard->count) : all;
    const Identity job = sharing.shard || checkpoints ? Identity::of(inputs, context) : Identity();
    std::optional<PartWriter> part;
    if (sharing.shard) part.emplace(job, own, context);
    const RecordSink deliver = part ? [&](const Record& record) { part->append(record); } : checked(work.take);
    if (checkpoints) {
        // The outputs get the records only at the end, so that each is written once, by one run, even to a pipe.
        Journal journal(job, context);
        deferred.emplace();
        Dealer(work, own, [&](const Record& record) { journal.append(record); }, &journal, context).run();
        deferred.reset();
        journal.read_log(deliver);
    } else {
        Dealer(work, own, deliver, nullptr, context).run();
    }
    if (part) part->commit([&](const RecordSink& sink) { give_totals(work, sink); });
    return !part;
}

}  // namespace trajfield
