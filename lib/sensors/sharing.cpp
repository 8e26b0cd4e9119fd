#include "lib/sensors/sharing.hpp"

#include <ranges>

#include "lib/sensors/sweep.hpp"
#include "lib/share/work.hpp"

namespace trajfield::sensors {
namespace {

/// A section, or a stretch of frames of a pass that is split in time, is one grain. It has as many units as a lone
/// process needs to pause within a section.
std::int64_t units_of_grain(const std::deque<Pass>& passes) {
    std::int64_t units = 1;
    for (const Pass& pass : passes) units = std::max(units, pass.is_split_in_time ? 1 : pass.block_count());
    return std::min<std::int64_t>(units, 4096);
}

/// One section of one pass. Its units stand for equal shares of its frames.
struct Leg {
    std::size_t pass;
    std::size_t section;
    Range units;
    double cost_before;
    double cost;
};

std::vector<Leg> list_legs(const std::deque<Pass>& passes) {
    constexpr std::int64_t most_stretches = std::int64_t{1} << 16;
    const std::int64_t grain = units_of_grain(passes);
    std::vector<Leg> legs;
    Leg last{};
    for (std::size_t n = 0; n < passes.size(); ++n) {
        const Pass& pass = passes[n];
        const std::int64_t units = grain * (pass.is_split_in_time ? std::min(pass.block_count(), most_stretches) : 1);
        for (std::size_t section = 0; section < pass.sections.size(); ++section) {
            last = {n, section, {last.units.end, last.units.end + units}, last.cost_before + last.cost, 0};
            for (const MaskPart& part : pass.sections[section])
                last.cost += static_cast<double>(part.sensors.size()) * static_cast<double>(pass.frames.count);
            legs.push_back(last);
        }
    }
    return legs;
}

class SharedPasses {
public:
    SharedPasses(Job& job, std::deque<Pass>& passes, const std::vector<Plan>& plans, io::StoreRoom room, Report& report,
                 Context& context)
        : job_(job),
          passes_(passes),
          plans_(plans),
          report_(report),
          context_(context),
          room_(std::move(room)),
          legs_(list_legs(passes)),
          progress_(context.progress("sampling", legs_.back().cost_before + legs_.back().cost, "values")),
          subtotals_(passes.size()) {
        for (std::size_t n = 0; n < passes.size(); ++n) {
            for (std::size_t group = 0; group < passes[n].groups.size(); ++group) {
                subtotals_[n].emplace_back(passes[n], group, room_);
            }
        }
    }

    bool run() {
        Work work{.units = legs_.back().units.end,
                  .grain = units_of_grain(passes_),
                  .step = 1,
                  .progress = &progress_,
                  .compute = [this](Range units, const RecordSink& sink) { compute(units, sink); }};
        work.cost_before = [this](std::int64_t unit) { return cost_before(unit); };
        work.take = [this](const Record& record) { take(record); };
        work.give_totals = [this](const RecordSink& sink) { give_totals(sink); };
        work.add_totals = [this](const Record& record) { add_totals(record); };
        for (const Result& result : job_.results())
            work.record_bytes += static_cast<double>(result.size()) * bytes_of<float>;
        if (!share_out(work, input_files(job_.options()), context_)) return false;
        for (std::size_t n = 0; n < passes_.size(); ++n) {
            const Pass& pass = passes_[n];
            if (!pass.is_split_in_time || std::ranges::none_of(pass.groups, &Group::has_reductions)) continue;
            sweep(n, 0, {pass.frames.count, pass.frames.count}, true, work.take);
        }
        return true;
    }

private:
    std::vector<Leg>::const_iterator leg_at(std::int64_t unit) const {
        return std::ranges::upper_bound(legs_, unit, {}, [](const Leg& leg) { return leg.units.begin; }) - 1;
    }

    double cost_before(std::int64_t unit) const {
        const Leg& leg = *leg_at(unit);
        return leg.cost_before +
               leg.cost * static_cast<double>(unit - leg.units.begin) / static_cast<double>(leg.units.size());
    }

    /// Frames that share their chunks stay together.
    std::int64_t rows_before(const Leg& leg, std::int64_t unit) const {
        const Pass& pass = passes_[leg.pass];
        if (unit >= leg.units.end) return pass.frames.count;
        const std::int64_t block =
            std::max<std::int64_t>(unit - leg.units.begin, 0) * pass.block_count() / leg.units.size();
        return pass.frames.block(block, pass.series.block_frames()).begin;
    }

    void compute(Range units, const RecordSink& sink) {
        for (auto leg = leg_at(units.begin); leg != legs_.end() && leg->units.begin < units.end; ++leg) {
            const Range rows{rows_before(*leg, units.begin), rows_before(*leg, units.end)};
            const bool finishes = !passes_[leg->pass].is_split_in_time && units.end >= leg->units.end;
            if (!rows.empty()) sweep(leg->pass, leg->section, rows, finishes, sink);
        }
    }

    void sweep(std::size_t pass, std::size_t section, Range rows, bool finishes, const RecordSink& sink) {
        if (sweep_ && &sweep_->pass() != &passes_[pass]) end_sweep();
        if (!sweep_) sweep_.emplace(job_, passes_[pass], plans_[pass], subtotals_[pass], progress_, context_);
        sweep_->run(section, rows, finishes, sink);
    }

    void end_sweep() {
        if (sweep_) sweep_->save();
        sweep_.reset();
    }

    void take(const Record& record) {
        if (record.name.starts_with(non_finite_record)) {
            const auto found = record.values<std::int64_t>(2, {0, 2});
            return report_.note_non_finite(std::string(record.name.substr(non_finite_record.size())),
                                           {found[0], found[1]});
        }
        if (!record.name.starts_with(values_record)) record.refuse();
        const auto result = std::ranges::find(job_.results(), record.name.substr(values_record.size()), &Result::name);
        if (result == job_.results().end()) record.refuse();
        report_.put(*result, record.range.begin, record.values<float>({0, result->size()}));
    }

    void give_totals(const RecordSink& sink) {
        if (sweep_) sweep_->save();
        for (const Subtotals& some : std::views::join(subtotals_)) some.give(sink);
    }

    void add_totals(const Record& record) {
        end_sweep();
        for (Subtotals& some : std::views::join(subtotals_)) {
            if (some.record_name() == record.name) return some.add(record);
        }
        record.refuse();
    }

    Job& job_;
    std::deque<Pass>& passes_;
    const std::vector<Plan>& plans_;
    Report& report_;
    Context& context_;
    io::StoreRoom room_;
    std::vector<Leg> legs_;
    Progress progress_;
    std::vector<std::vector<Subtotals>> subtotals_;  ///< By pass and group.
    std::optional<Sweep> sweep_;
};

}  // namespace

std::int64_t subtotal_bytes(const std::deque<Pass>& passes) {
    std::int64_t bytes = 0;
    for (const Pass& pass : passes) {
        for (std::size_t group = 0; group < pass.groups.size(); ++group) bytes += Subtotals::bytes_for(pass, group);
    }
    return bytes;
}

bool share_passes(Job& job, std::deque<Pass>& passes, const std::vector<Plan>& plans, io::StoreRoom room,
                  Report& report, Context& context) {
    return SharedPasses(job, passes, plans, std::move(room), report, context).run();
}

}  // namespace trajfield::sensors
