#include "lib/sensors/intensity.hpp"

#include "kernels/runtime/error.hpp"
#include "lib/run/byte_size.hpp"
#include "lib/run/staging.hpp"

namespace trajfield::sensors {

Intensities::Intensities(Job& job) : job_(job), sensors_{{&job.sensors(), {0, job.sensors().size()}}} {
    for (Result& result : job.results()) {
        if (result.record.quantity == Quantity::intensity) intensities_.push_back(&result);
        if (result.record.quantity == Quantity::heat) heat_ = &result;
    }
}

bool Intensities::fits(const Budget& budget) const {
    return intensities_.empty() || (fits_averages(budget, 1) && (heat_ == nullptr || fits_heat(budget)));
}

bool Intensities::fits_averages(Budget budget, std::int64_t sensors) const {
    const std::int64_t frames = job_.frames().count;
    budget.take_device(LineFilter::bytes_for(frames));
    budget.take_mirrored((2 * frames * Inflow::slot_count + Outflow::slot_count) * sensors * bytes_of<float>);
    return !budget.overdrawn();
}

bool Intensities::fits_heat(Budget budget) const {
    budget.take_host(job_.sensors().size() * bytes_of<double>);
    for (int axis = 0; axis < std::ssize(intensities_); ++axis) {
        const auto [width, list_bytes] = measure_lines(job_.grid(), sensors_, axis);
        if (width > std::numeric_limits<std::int32_t>::max()) {
            throw InputError("Q_term needs {} nodes of the grid at once, but the limit is 2^31 - 1", width);
        }
        const std::int64_t length = job_.grid().whole.size[axis];
        Budget left = budget;
        left.take_host(list_bytes);
        left.take_mirrored(width * bytes_of<float> + 2 * (width / length) * bytes_of<Line>);
        left.take_device(LineFilter::bytes_for(length));
        if (left.overdrawn()) return false;
    }
    return true;
}

void Intensities::run(const Budget& budget, Report& report, Context& context) {
    if (intensities_.empty()) return;
    // A series on disk is read a row at a time, so the rows should not be short.
    const std::int64_t usual = std::max<std::int64_t>(4 * MiB / job_.frames().count, 4096);
    batch_sensors_ = std::min(usual, job_.sensors().size());
    while (!fits_averages(budget, batch_sensors_)) batch_sensors_ /= 2;
    for (Result* intensity : intensities_) average(*intensity, report, context);
    if (heat_ == nullptr) return;
    std::vector<double> heat(heat_->points());
    for (int axis = 0; axis < std::ssize(intensities_); ++axis) subtract_derivative(axis, context.stream(), heat);
    for_each_piece({0, heat_->points()}, Store::piece_values, [&](Range piece) {
        report.put(*heat_, piece.begin, std::vector<float>(heat.begin() + piece.begin, heat.begin() + piece.end));
    });
}

void Intensities::average(Result& intensity, Report& report, Context& context) {
    Stream& stream = context.stream();
    const std::int64_t frames = job_.frames().count;
    const Range all{0, intensity.points()};
    const std::array stores{job_.result("p", Quantity::raw).store.get(),
                            job_.result(intensity.field, Quantity::raw).store.get()};
    // The velocity lags the pressure by half of the solver's step, however many of those lie between two frames.
    LineFilter filter(stream, shift_response(frames, 0.5 / static_cast<double>(job_.steps().stride)));
    Progress progress = context.progress(
        "averaging " + intensity.name, static_cast<double>(intensity.points()) * static_cast<double>(frames), "values");
    Pacer pacer(stream, progress, context.timings());
    Inflow inflow(stream, 2 * frames * batch_sensors_ * bytes_of<float>, context.timings());
    Outflow outflow(stream, batch_sensors_ * bytes_of<float>, context.timings());

    const auto read = [&](std::int64_t batch, std::byte* host) {
        const Range sensors = all.piece(batch, batch_sensors_);
        io::for_each_run(stream.pool(), 2 * frames, stream.pool().size(), [&](Range rows) {
            for (std::int64_t row = rows.begin; row < rows.end; ++row) {
                const std::span out(reinterpret_cast<float*>(host) + row * sensors.size(), sensors.size());
                stores[row / frames]->read(row % frames * all.size() + sensors.begin, out);
            }
        });
        return 2 * frames * sensors.size() * bytes_of<float>;
    };
    const auto consume = [&](std::int64_t batch, const std::byte* device) {
        const Range sensors = all.piece(batch, batch_sensors_);
        const auto* pressure = reinterpret_cast<const float*>(device);
        const auto produce = [&](float* out) {
            pacer.run(static_cast<double>(frames * sensors.size()), [&] {
                filter.mean_products({nullptr, sensors.size(), sensors.size()}, sensors.size(),
                                     pressure + frames * sensors.size(), pressure, out);
            });
        };
        outflow.send<float>(sensors.size(), produce, [&report, &intensity, sensors](std::span<const float> values) {
            report.put(intensity, sensors.begin, values);
        });
    };
    inflow.run(all.piece_count(batch_sensors_), read, consume);
    pacer.finish();
    outflow.finish();
}

/// As in k-Wave, the intensity counts as zero outside the mask.
void Intensities::subtract_derivative(int axis, Stream& stream, std::vector<double>& heat) {
    const Tile tile(job_.grid(), sensors_, axis);
    const NodeList& sensors = job_.sensors().nodes;
    auto frame = Buffer<float>::mirrored(stream, tile.width());
    const auto values_of = [&](Range run) {
        return std::span(frame.host() + tile.index().place_of(run.begin).value_or(0), run.size());
    };
    std::fill_n(frame.host(), tile.width(), 0);
    sensors.for_each_run(sensors.places(), [&](Range run, std::int64_t place) {
        intensities_[axis]->store->read(place, values_of(run));
    });

    const std::int64_t length = job_.grid().whole.size[axis];
    LineFilter filter(stream, derivative_response(length, job_.grid().spacing_metres[axis]));
    const auto lines = Buffer<Line>::from(stream, tile.lines());
    frame.upload(stream, tile.width());
    filter.apply({lines.device(), lines.size(), 0}, lines.size(), frame.device(), frame.device());
    frame.download(stream, tile.width());
    stream.synchronize();
    sensors.for_each_run(sensors.places(), [&](Range run, std::int64_t place) {
        for (const float value : values_of(run)) heat[place++] -= value;
    });
}

}  // namespace trajfield::sensors
