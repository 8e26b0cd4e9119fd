#include "lib/sensors/sweep.hpp"

#include "lib/run/staging.hpp"

namespace trajfield::sensors {
namespace {

Reduction reduction_of(Quantity quantity) {
    constexpr auto pairs = std::to_array<std::pair<Quantity, Reduction>>({
        {Quantity::rms, Reduction::rms},
        {Quantity::max, Reduction::max},
        {Quantity::min, Reduction::min},
        {Quantity::mean, Reduction::mean},
        {Quantity::time_of_peak, Reduction::time_of_peak},
        {Quantity::amplitude, Reduction::amplitude},
        {Quantity::phase, Reduction::phase},
    });
    return std::ranges::find(pairs, quantity, [](const auto& pair) { return pair.first; })->second;
}

bool is_sampled(const Result& result) {
    return result.is_series() || result.record.quantity == Quantity::final;
}

template <class T>
void upload(Stream& stream, std::span<const T> values, Buffer<T>& buffer) {
    stream.copy(buffer.device(), values.data(), std::ssize(values) * bytes_of<T>);
    stream.synchronize();
}

/// Picks the values of a group's sensors out of a tile's frames.
class Sampler {
public:
    Sampler(Stream& stream, const Mask& mask, std::int64_t gathered, std::int64_t frames)
        : stream_(stream),
          offsets_(stream, gathered * mask.taps()),
          fractions_(stream, mask.fractions.empty() ? 0 : gathered),
          values_(stream, gathered * frames) {}

    void aim(const Tile& tile, const MaskPart& part) {
        count_ = part.sensors.size();
        start_ = tile.start_of(part);
        if (start_) return;
        upload<std::int32_t>(stream_, tile.offsets_of(part), offsets_);
        if (fractions_.size() > 0) {
            upload(stream_, std::span(part.mask->fractions).subspan(part.sensors.begin, count_), fractions_);
        }
    }

    Frames operator()(const Frames& frames) {
        if (start_) return frames.slice({0, frames.count}, {*start_, *start_ + count_});
        return sample(stream_, frames, {offsets_.device(), fractions_.device(), count_}, values_.device());
    }

private:
    Stream& stream_;
    Buffer<std::int32_t> offsets_;
    Buffer<Fractions> fractions_;
    Buffer<float> values_;
    std::int64_t count_ = 0;
    std::optional<std::int64_t> start_;
};

class Sweep {
public:
    Sweep(const Job& job, Pass& pass, const Plan& plan, Report& report, Context& context)
        : job_(job),
          pass_(pass),
          plan_(plan),
          report_(report),
          stream_(context.stream()),
          progress_(context.progress("sampling " + pass.field, total_values(), "values")),
          pacer_(stream_, progress_, context.timings()),
          lines_(stream_, plan.most.lines),
          shifted_(stream_, pass.shifted_axis ? plan.slot_frames * plan.most.width : 0),
          inflow_(stream_, plan.slot_frames * plan.most.width * bytes_of<float>, context.timings()),
          outflow_(stream_, parcel_values() * bytes_of<float>, context.timings()) {
        for (std::size_t i = 0; i < pass.groups.size(); ++i) {
            samplers_.emplace_back(stream_, *pass.groups[i].mask, plan.most.gathered[i], plan.slot_frames);
            reductions_.emplace_back(stream_, pass.groups[i].reductions, plan.most.sensors[i]);
        }
        if (!pass.shifted_axis) return;
        const std::int64_t length = job.grid().whole.size[*pass.shifted_axis];
        filter_.emplace(stream_, shift_response(length, -0.5));
    }

    std::optional<NonFinite> run() {
        for (const std::vector<MaskPart>& parts : plan_.tiles) {
            run_tile(parts);
            for (std::size_t i = 0; i < parts.size(); ++i) {
                if (!parts[i].sensors.empty()) finish_group(i, parts[i]);
            }
        }
        pacer_.finish();
        outflow_.finish();
        return non_finite_;
    }

private:
    double total_values() const {
        double sensors = 0;
        for (const Group& group : pass_.groups) sensors += static_cast<double>(group.mask->size());
        return sensors * static_cast<double>(pass_.frames.count);
    }

    std::int64_t parcel_values() const {
        return std::min(plan_.parcel_values, plan_.slot_frames * std::ranges::max(plan_.most.sensors));
    }

    void run_tile(const std::vector<MaskPart>& parts) {
        const Tile tile(job_.grid(), parts, pass_.shifted_axis);
        const std::vector<Series::Piece> pieces = pass_.series.cut(tile.nodes());
        std::int64_t sensors = 0;
        for (std::size_t i = 0; i < parts.size(); ++i) {
            samplers_[i].aim(tile, parts[i]);
            sensors += parts[i].sensors.size();
        }
        if (filter_) upload<Line>(stream_, tile.lines(), lines_);

        const auto frames_of = [&](std::int64_t batch) { return pass_.frames.block(batch, plan_.batch_frames); };
        const auto read = [&](std::int64_t batch, std::byte* host) {
            const io::Steps frames = pass_.frames.slice(frames_of(batch));
            pass_.series.read(pieces, frames, tile.width(), reinterpret_cast<float*>(host), stream_.pool(),
                              plan_.readers);
            return frames.count * tile.width() * bytes_of<float>;
        };
        const auto consume = [&](std::int64_t batch, const std::byte* device) {
            const Range rows = frames_of(batch);
            Frames frames{reinterpret_cast<const float*>(device), rows.size(), tile.width(), tile.width()};
            pacer_.run(static_cast<double>(rows.size() * sensors), [&] {
                if (filter_) {
                    const Lines lines{lines_.device(), tile.line_count(), tile.width()};
                    filter_->apply(lines, rows.size() * tile.line_count(), frames.values, shifted_.device());
                    frames.values = shifted_.device();
                }
                for (std::size_t i = 0; i < parts.size(); ++i) {
                    if (!parts[i].sensors.empty()) take(i, samplers_[i](frames), rows, parts[i].sensors);
                }
            });
        };
        inflow_.run(pass_.frames.block_count(plan_.batch_frames), read, consume);
    }

    void take(std::size_t group, const Frames& frames, Range rows, Range sensors) {
        // Even a bare series is reduced, for that finds what is not finite.
        reductions_[group].add(frames, rows.begin);
        for (Result* result : pass_.groups[group].results) {
            if (!is_sampled(*result)) continue;
            send(*result, rows, sensors, [&](Range some_rows, Range points, float* out) {
                copy(stream_, frames.slice(some_rows, points), out);
            });
        }
    }

    void finish_group(std::size_t group, const MaskPart& part) {
        for (Result* result : pass_.groups[group].results) {
            for (std::int64_t row = 0; row < result->rows && !is_sampled(*result); ++row) {
                send(*result, {row, row + 1}, part.sensors, [&](Range, Range points, float* out) {
                    reductions_[group].finish(reduction_of(result->record.quantity), row, points, out);
                });
            }
        }
        const std::optional<FramePoint> found = reductions_[group].first_non_finite();
        if (!found) return;
        const std::int64_t step = job_.recording().steps().at(pass_.frames.at(found->frame));
        if (!non_finite_ || step < non_finite_->step) {
            non_finite_ = {step, part.mask->node_of(part.sensors.begin + found->point)};
        }
    }

    /// In parcels of whole rows, or of a part of one. `produce` gets each one's rows and points, counted from 0.
    template <class Produce>
    void send(Result& result, Range rows, Range sensors, Produce produce) {
        const std::int64_t size = parcel_values();
        for_each_piece({0, rows.size()}, std::max<std::int64_t>(size / sensors.size(), 1), [&](Range some_rows) {
            for_each_piece({0, sensors.size()}, size, [&](Range points) {
                const Range all_rows{rows.begin + some_rows.begin, rows.begin + some_rows.end};
                const Range all_points{sensors.begin + points.begin, sensors.begin + points.end};
                outflow_.send<float>(
                    some_rows.size() * points.size(), [&](float* out) { produce(some_rows, points, out); },
                    [report = &report_, &result, all_rows, all_points](std::span<const float> values) {
                        report->put(result, all_rows, all_points, values);
                    });
            });
        });
    }

    const Job& job_;
    Pass& pass_;
    const Plan& plan_;
    Report& report_;
    Stream& stream_;
    Progress progress_;
    Pacer pacer_;
    Buffer<Line> lines_;
    Buffer<float> shifted_;
    std::optional<LineFilter> filter_;
    std::deque<Sampler> samplers_;
    std::deque<Reductions> reductions_;
    Inflow inflow_;
    Outflow outflow_;
    std::optional<NonFinite> non_finite_;
};

}  // namespace

std::optional<NonFinite> sweep(const Job& job, Pass& pass, const Plan& plan, Report& report, Context& context) {
    return Sweep(job, pass, plan, report, context).run();
}

}  // namespace trajfield::sensors
