#include "lib/share/work.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <optional>
#include <thread>
#include <utility>

#include "kernels/runtime/interrupt.hpp"
#include "lib/share/cuts.hpp"
#include "lib/share/dealing.hpp"
#include "lib/share/journal.hpp"
#include "lib/share/part.hpp"
#include "lib/share/ranks.hpp"

namespace trajfield {
namespace {

/// A pipeline leaves out what it has no use for.
Work completed(Work work) {
    const auto refuse = [](const Record& record) { record.refuse(); };
    if (!work.cost_before) work.cost_before = [](std::int64_t unit) { return static_cast<double>(unit); };
    if (!work.take) work.take = refuse;
    if (!work.give_totals) work.give_totals = [](const RecordSink&) {};
    if (!work.add_totals) work.add_totals = refuse;
    return work;
}

/// Defers a stop until the run can be saved. Ranks can be saved only between grains, and where those are long enough to
/// have steps, that is waited for no more than ten seconds.
class Deferral {
public:
    Deferral(const Work& work, const Ranks& ranks) {
        if (work.step == 0 || ranks.count() == 1) return;
        limiter_ = std::jthread([this](const std::stop_token& over) {
            for (Stopwatch waited; !over.stop_requested() && waited.seconds() < longest_wait_seconds;) {
                if (!DeferredStop::requested()) waited = {};
                std::this_thread::sleep_for(std::chrono::milliseconds(20));
            }
            deferred_.reset();
        });
    }

private:
    std::optional<DeferredStop> deferred_{std::in_place};
    std::jthread limiter_;
};

void merge(const Work& work, const Identity& now, Context& context) {
    const std::vector<PartHeader> parts = read_part_headers(context.settings().sharing.parts);
    const auto old = std::ranges::find_if(parts, [](const PartHeader& part) { return part.job.is_of_first_release; });
    if (const auto reason = old != parts.end() ? context.change_since_first_release() : std::nullopt) {
        spdlog::warn("'{}' is from trajfield 0.1.0, and {}; the work of all the parts is redone here", old->path,
                     *reason);
        context.credit_device({});
        return work.compute({0, work.units}, work.take);
    }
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
    for (const PartHeader& part : parts) read_part(part.path, work.take, work.add_totals);
}

bool run_share(const Work& work, const std::vector<std::string>& inputs, Context& context) {
    const Sharing& sharing = context.settings().sharing;
    const Range all{0, work.units};
    if (!sharing.is_divided()) {
        work.compute(all, work.take);
        return true;
    }
    if (!sharing.parts.empty()) {
        merge(work, Identity::of(inputs, context), context);
        return true;
    }

    const bool checkpoints = !sharing.checkpoint_path.empty();
    std::optional<Deferral> deferred;
    if (!context.ranks().is_first()) {
        if (checkpoints) deferred.emplace(work, context.ranks());
        do_as_dealt(work, context);
        return false;
    }

    const Range own = sharing.shard ? share_of(work, all, sharing.shard->index, sharing.shard->count) : all;
    const Identity job = sharing.shard || checkpoints ? Identity::of(inputs, context) : Identity();
    std::optional<PartWriter> part;
    if (sharing.shard) part.emplace(job, own, context);
    const RecordSink deliver = part ? [&](const Record& record) { part->append(record); } : work.take;
    if (checkpoints) {
        // The outputs get the records only at the end, so that each is written once, by one run, even to a pipe.
        Journal journal(job, context);
        deferred.emplace(work, context.ranks());
        deal_out(work, own, [&](const Record& record) { journal.append(record); }, &journal, context);
        deferred.reset();
        journal.read_log(deliver);
    } else {
        deal_out(work, own, deliver, nullptr, context);
    }
    if (part) part->commit(work.give_totals);
    return !part;
}

}  // namespace

bool share_out(const Work& work, const std::vector<std::string>& inputs, Context& context) {
    return run_share(completed(work), inputs, context);
}

}  // namespace trajfield
