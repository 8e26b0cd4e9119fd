#include "lib/sensors/input/medium.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/runtime/error.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "lib/base/byte_size.hpp"
#include "lib/sensors/input/kwave.hpp"
#include "lib/sensors/input/label_orientation.hpp"

namespace trajfield::sensors {
namespace {

constexpr std::int64_t piece_sensors = std::int64_t{1} << 17;

/// Soft tissues have sound speeds of 1400 to 1750 m/s, and absorb at least 0.15 dB/cm at 1 MHz. Water absorbs 0.002.
TissueKind kind_of(float sound_speed, float alpha_coeff) {
    if (sound_speed > 1800) return TissueKind::bone;
    if (sound_speed < 900) return TissueKind::gas;
    return alpha_coeff < 0.1F ? TissueKind::water : TissueKind::soft;
}

/// Throws if the file states another step in space or time than the field has.
void require_same_step(const io::hdf5::File& file, const std::string& name, double of_field, std::string_view unit) {
    const double own = kwave::scalar(file, name).value_or(of_field);
    if (std::abs(own / of_field - 1) < 1e-4) return;
    throw InputError("{0} is {1:.6g} {3}, but the field's is {2:.6g} {3}; pass the input file of the same simulation",
                     file.quote(name), own, of_field, unit);
}

/// Where the file's grid lies on the field's. It is the same grid, unless the field has had its PML cropped.
Box box_of_medium(const io::hdf5::File& file, const Grid& grid) {
    if (!kwave::has_grid(file)) return grid.whole;
    const Grid own = kwave::read_grid(file);
    const Box inside = own.interior();
    for (int axis = 0; axis < grid.dimensions() && grid.has_spacing(); ++axis)
        require_same_step(file, fmt::format("d{}", "xyz"[axis]), grid.spacing_metres[axis], "m");
    if (own.whole == grid.whole) return grid.whole;
    if (inside.size == grid.whole.size) return {{-inside.first[0], -inside.first[1], -inside.first[2]}, own.whole.size};
    throw InputError("'{}' is for a grid of {}, but the field's is {}; pass the input file of the same simulation",
                     file.path(), format_size(own.whole.size), format_size(grid.whole.size));
}

}  // namespace

Medium::Medium(const std::string& path, const std::string& tissues, const Grid& grid, const Mask& sensors,
               std::int64_t budget_bytes, ThreadPool& pool)
    : grid_(grid), nodes_(sensors.nearest_nodes()), file_(path), quoted_("'" + path + "'") {
    const std::vector boxes{box_of_medium(file_, grid)};
    const auto require = [&](const char* name, const char* what) {
        if (file_.has_dataset(name)) return name;
        throw InputError("{} has no {} ({}); --medium takes the file that the solver read with -i", quoted_, name,
                         what);
    };
    volumes_.emplace_back(io::hdf5::Dataset(file_, require("c0", "the sound speed")), boxes);
    volumes_.emplace_back(io::hdf5::Dataset(file_, require("rho0", "the density")), boxes);
    const double flag = kwave::scalar(file_, "absorbing_flag").value_or(file_.has_dataset("alpha_coeff") ? 1 : 0);
    absorbs_ = flag != 0;
    if (absorbs_) {
        volumes_.emplace_back(io::hdf5::Dataset(file_, require("alpha_coeff", "the absorption")), boxes);
        // The flag 2 stands for Stokes' absorption, which goes with the square of the frequency.
        alpha_power_ =
            flag == 2 ? 2 : kwave::scalar(file_, require("alpha_power", "the absorption's exponent")).value_or(0);
        if (!(alpha_power_ >= 0 && alpha_power_ <= 3))
            throw InputError("{} is {}, but should be from 0 to 3", file_.quote("alpha_power"), alpha_power_);
    } else {
        volumes_.emplace_back(0.F);
    }
    if (!tissues.empty()) volumes_.push_back(Volume::open(tissues, {grid.whole, grid.interior(), boxes.front()}));
    if (bytes() > budget_bytes) {
        throw BudgetError("reading the medium of {} takes {}, but {} are left of the memory budget; raise --memory",
                          quoted_, format_bytes(static_cast<double>(bytes())),
                          format_bytes(static_cast<double>(budget_bytes)));
    }
    for_each_piece(pool, [&](Range piece, const MediumValues& values) { check_and_count(piece, values); });
    if (!tissues.empty()) check_orientation(volumes_.back(), volumes_.front());
}

double Medium::nepers_per_coefficient(double hertz) const {
    constexpr double nepers_per_decibel = std::numbers::ln10 / 20;
    return 100 * nepers_per_decibel * std::pow(hertz / 1e6, alpha_power_);
}

void Medium::check_time_step(double dt_seconds) const {
    require_same_step(file_, "dt", dt_seconds, "s");
}

bool Medium::has_flag(const std::string& name) const {
    return kwave::scalar(file_, name).value_or(0) != 0;
}

std::int64_t Medium::bytes() const {
    const std::int64_t sensors = std::min(nodes_.size(), piece_sensors);
    std::int64_t sum = 96 * sensors + 64 * std::min(sensors, nodes_.run_count() + sensors / grid_.whole.size[0]);
    for (const Volume& volume : volumes_) sum += volume.bytes();
    return sum;
}

void Medium::for_each_piece(ThreadPool& pool, const std::function<void(Range, const MediumValues&)>& visit) {
    MediumValues values;
    const std::array arrays{&values.sound_speed, &values.density, &values.alpha_coeff, &values.label, &values.kind};
    std::vector<std::pair<Box, std::int64_t>> rows;  // Each with the place of its first value in the piece.
    trajfield::for_each_piece(nodes_.places(), piece_sensors, [&](Range sensors) {
        check_interrupt();
        rows.clear();
        std::int64_t place = 0;
        grid_.for_each_row(nodes_, sensors, [&](const Box& row) {
            rows.emplace_back(row, place);
            place += row.count();
        });
        if (!nodes_.is_ascending())
            std::ranges::sort(rows, {}, [&](const auto& row) { return grid_.whole.number_of(row.first.first); });
        for (std::vector<float>* array : arrays) array->resize(sensors.size());
        pool.parallel_for(std::ssize(volumes_), [&](std::int64_t n) {
            for (const auto& [row, first] : rows)
                volumes_[n].read(row, std::span(*arrays[n]).subspan(first, row.count()));
        });
        classify(sensors, values);
        visit(sensors, values);
    });
    for (Volume& volume : volumes_) volume.release();
}

void Medium::classify(Range sensors, MediumValues& values) const {
    const Box inside = grid_.interior();
    const bool has_labels = volumes_.size() > 3;
    std::size_t n = 0;
    grid_.for_each_row(nodes_, sensors, [&](const Box& row) {
        const bool crosses_inside = inside.contains({inside.first[0], row.first[1], row.first[2]});
        for (std::int64_t x = row.first[0]; x < row.end(0); ++x, ++n) {
            if (!crosses_inside || x < inside.first[0] || x >= inside.end(0)) {
                values.label[n] = values.kind[n] = std::numeric_limits<float>::quiet_NaN();
                continue;
            }
            values.kind[n] = static_cast<float>(kind_of(values.sound_speed[n], values.alpha_coeff[n]));
            if (!has_labels) values.label[n] = values.kind[n];
        }
    });
}

void Medium::check_and_count(Range sensors, const MediumValues& values) {
    auto last = label_counts_.end();
    for (std::int64_t n = 0; n < sensors.size(); ++n) {
        const auto check = [&](bool is_right, std::size_t volume, float value, const char* expected) {
            if (is_right) return;
            throw InputError("{} holds {} at {}, but should hold {}", volumes_[volume].quoted(), value,
                             grid_.quote(nodes_.at(sensors.begin + n)), expected);
        };
        const float speed = values.sound_speed[n];
        const float density = values.density[n];
        const float alpha = values.alpha_coeff[n];
        const float label = values.label[n];
        check(speed > 0 && std::isfinite(speed), 0, speed, "positive sound speeds");
        check(density > 0 && std::isfinite(density), 1, density, "positive densities");
        check(alpha >= 0 && std::isfinite(alpha), 2, alpha, "finite absorptions of 0 or more");
        if (!std::isnan(values.kind[n])) ++kind_counts_[static_cast<std::size_t>(values.kind[n])];
        if (std::isnan(label)) continue;
        if (last == label_counts_.end() || static_cast<float>(last->first) != label) {
            check(std::abs(label) < 0x1p24F && label == std::floor(label), 3, label,
                  "labels: whole numbers below 2^24. Resample labels by the nearest neighbour");
            last = label_counts_.try_emplace(static_cast<std::int64_t>(label)).first;
        }
        ++last->second;
        if (std::ssize(label_counts_) <= most_tissues) continue;
        throw InputError(
            "{} has over {} different values, which is the limit; --tissues takes labels, and not an image",
            volumes_.back().quoted(), most_tissues);
    }
}

}  // namespace trajfield::sensors
