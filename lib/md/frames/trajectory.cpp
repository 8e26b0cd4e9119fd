#include "lib/md/frames/trajectory.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <ranges>
#include <utility>

#include "kernels/runtime/error.hpp"
#include "lib/base/byte_size.hpp"
#include "lib/base/crc32.hpp"
#include "lib/base/text.hpp"
#include "lib/base/warnings.hpp"
#include "lib/md/periodic/superposition.hpp"

namespace trajfield::md {
namespace {

constexpr std::int64_t default_scratch_bytes = 1 * GiB;
constexpr std::int64_t max_piece_bytes = 1 * MiB;
constexpr std::int64_t min_piece_bytes = 16 * KiB;

AtomOrders one_order_for(const JoinedFiles& files) {
    const std::int64_t atom_count = files.summary(0).atom_count;
    for (std::size_t file = 1; file < files.size(); ++file) {
        if (files.summary(file).atom_count == atom_count) continue;
        throw InputError("'{}' has {} atoms but '{}' has {}; only trajectories of one system can be joined",
                         files.input(file), files.summary(file).atom_count, files.input(0), atom_count);
    }
    return {atom_count, {StoredAtoms{}}, std::vector<std::size_t>(files.size())};
}

/// The atoms as a file numbers them. It must have them all.
AtomSet partners_of(const AtomSet& atoms, const StoredAtoms& order) {
    if (order.partners.empty()) return atoms;
    std::vector<Range> runs;
    atoms.for_each([&](std::int64_t atom) { runs.push_back({order.partners[atom], order.partners[atom] + 1}); });
    return union_of(std::move(runs));
}

}  // namespace

Trajectory::Trajectory(JoinedFiles files, const FrameChoice& choice, AtomOrders atoms)
    : files_(std::move(files)), atoms_(std::move(atoms)), dt_ps_(choice.dt_ps) {
    if (atoms_.orders.empty()) atoms_ = one_order_for(files_);
    files_.limit_frames(choice.frames_in_files);
    chosen_ = choose_frames(files_, choice);
    for (std::size_t file = 0; file < files_.size(); ++file) {
        log_warnings(files_.summary(file).warnings);
        if (files_.summary(file).frame_count == 0) spdlog::warn("'{}' holds no whole frame", files_.input(file));
    }
    limit_scratch(default_scratch_bytes);
}

Trajectory::Trajectory(const std::vector<std::string>& inputs, const FrameChoice& choice, ThreadPool& pool)
    : Trajectory(JoinedFiles(inputs, {}, pool), choice, {}) {}

const Stretch& Trajectory::stretch_of(std::int64_t frame) const {
    if (frame < 0 || frame >= frame_count())
        throw Error("there is no frame {} among the {} chosen", frame, frame_count());
    return *(std::ranges::upper_bound(chosen_.stretches, frame, {}, &Stretch::place) - 1);
}

std::int64_t Trajectory::frame_number(std::int64_t frame) const {
    const Stretch& stretch = stretch_of(frame);
    return stretch.number + (frame - stretch.place) * stretch.frames.stride;
}

Trajectory::Place Trajectory::locate(std::int64_t frame) const {
    const Stretch& stretch = stretch_of(frame);
    return {static_cast<std::int64_t>(stretch.file), stretch.frames.at(frame - stretch.place)};
}

std::string Trajectory::describe_frame(std::int64_t frame) const {
    const Place place = locate(frame);
    return fmt::format("frame {} of '{}'", place.frame, files_.input(place.file));
}

double Trajectory::time_ps(std::int64_t frame) const {
    const Place place = locate(frame);
    if (!dt_ps_) return files_.opened(place.file)->time_ps(place.frame).value_or(0);
    // Rounding to 14 digits makes three times 0.1 print as 0.3.
    const double time = *dt_ps_ * static_cast<double>(place.frame);
    return parse_real(fmt::format("{:.14g}", time)).value_or(time);
}

std::vector<std::string> Trajectory::paths() const {
    std::vector<std::string> found(files_.size());
    for (std::size_t file = 0; file < files_.size(); ++file) found[file] = files_.summary(file).path;
    return found;
}

std::vector<Range> Trajectory::chosen_by_file() const {
    std::vector<Range> files(files_.size());
    for (const Stretch& stretch : chosen_.stretches) {
        Range& own = files[stretch.file];
        own = {own.empty() ? stretch.place : own.begin, stretch.places().end};
    }
    return files;
}

std::vector<std::int64_t> Trajectory::frames_in_files() const {
    std::vector<std::int64_t> counts(files_.size());
    for (std::size_t file = 0; file < files_.size(); ++file) counts[file] = files_.summary(file).frame_count;
    return counts;
}

std::uint32_t Trajectory::checksum(std::int64_t most_frames, std::int64_t most_atoms, bool with_cells) const {
    std::vector<std::uint32_t> checksums(std::min(most_frames, frame_count()));
    files_.pool().parallel_for(std::ssize(checksums), [&](std::int64_t n) {
        const Place place = locate(n * (frame_count() - 1) / std::max<std::int64_t>(std::ssize(checksums) - 1, 1));
        const AtomSet atoms = sample_of_atoms(files_.summary(place.file).atom_count, most_atoms);
        const Snapshot frame = files_.snapshot(place.file, place.frame, atoms);
        std::vector<float> values;
        for (const Point& edge : std::span(frame.cell.edges()).first(with_cells ? 3 : 0))
            values.insert(values.end(), edge.begin(), edge.end());
        for (const Point& position : frame.positions) values.insert(values.end(), position.begin(), position.end());
        checksums[n] = crc32(std::as_bytes(std::span(values)));
    });
    return crc32(std::as_bytes(std::span(checksums)));
}

std::optional<Cell> Trajectory::cell(std::int64_t frame) const {
    const Place place = locate(frame);
    return fixed_cell_ ? fixed_cell_ : checked_cell(*files_.opened(place.file), place.frame);
}

std::optional<Cell> Trajectory::cell_if_sound(std::int64_t frame) const {
    try {
        return cell(frame);
    } catch (const InputError&) {
        return std::nullopt;
    }
}

std::optional<MendingPlan> Trajectory::plan_for(std::size_t order, const AtomSet& atoms) const {
    constexpr std::int64_t most_samples = 5;
    std::vector<Range> own;
    for (const Stretch& stretch : chosen_.stretches) {
        if (atoms_.order_of_file[stretch.file] == order) own.push_back(stretch.places());
    }
    const AtomSet frames = union_of(std::move(own));
    const auto read_frame = [&](std::int64_t frame, const AtomSet& wanted) {
        const Place place = locate(frame);
        Snapshot snapshot = files_.snapshot(place.file, place.frame, wanted);
        if (fixed_cell_) snapshot.cell = PeriodicCell(fixed_cell_);
        return snapshot;
    };
    // A faulty cell is met, and refused, only if a frame turns out to need it.
    const auto has_cell = [&](std::int64_t frame) {
        try {
            return PeriodicCell(cell(frame)).is_periodic();
        } catch (const InputError&) {
            return true;
        }
    };
    std::vector<std::int64_t> samples;
    const std::int64_t count = std::min(most_samples, frames.size());
    samples.reserve(count);
    for (std::int64_t n = 0; n < count; ++n)
        samples.push_back(frames.at(n * (frames.size() - 1) / std::max<std::int64_t>(count - 1, 1)));
    const auto first = std::ranges::find_if(samples, has_cell);
    if (first == samples.end()) return std::nullopt;
    std::iter_swap(samples.begin(), first);
    const StoredAtoms& stored = atoms_.orders[order];
    return plan_mending(stored.topology.get(), partners_of(atoms, stored),
                        {count, [&](std::int64_t n, const AtomSet& wanted) { return read_frame(samples[n], wanted); }});
}

void Trajectory::mend(const AtomSet& atoms) {
    Mending mending{atoms, {}, {}};
    for (std::size_t order = 0; order < atoms_.orders.size(); ++order) mending.plans.push_back(plan_for(order, atoms));
    mendings_.push_back(std::move(mending));
    limit_scratch(scratch_limit_bytes_);
}

void Trajectory::prevent_jumps(const std::optional<Point>& start) {
    Mending& mending = mendings_.back();
    const auto anchor_in = [&](std::size_t file) {
        const std::optional<MendingPlan>& plan = mending.plans[atoms_.order_of_file[file]];
        return plan && plan->has_solute() ? std::optional(plan->anchor()) : std::nullopt;
    };
    const auto centre_of = [&](std::int64_t frame) { return centroid(read_points(frame, mending.selected, &mending)); };
    mending.drifts = find_drifts(*this, anchor_in, centre_of, start);
}

bool Trajectory::mends_loose_molecules() const {
    const auto has_loose = [](const std::optional<MendingPlan>& plan) {
        return plan && std::ranges::count(plan->molecules, -1, &MendingPlan::Molecule::contact) > 1;
    };
    return std::ranges::any_of(mendings_, [&](const Mending& mending) {
        return !mending.drifts.empty() || std::ranges::any_of(mending.plans, has_loose);
    });
}

std::int64_t Trajectory::chunk_atoms() const {
    std::int64_t most = 1;
    for (const Mending& mending : mendings_) {
        for (const auto& plan : mending.plans) most = std::max(most, plan ? plan->atoms.size() : 0);
    }
    for (std::size_t file = 0; file < files_.size(); ++file) most = std::max(most, files_.summary(file).block_atoms);
    return most;
}

std::int64_t Trajectory::limit_scratch(std::int64_t bytes) {
    const int threads = files_.pool().size();
    scratch_limit_bytes_ = bytes;
    piece_bytes_ = std::clamp(bytes / threads, std::min(bytes, min_piece_bytes), max_piece_bytes);
    std::int64_t per_thread = 1;
    for (std::size_t file = 0; file < files_.size(); ++file) {
        const std::size_t order = atoms_.order_of_file[file];
        std::int64_t buffered_atoms = atoms_.orders[order].partners.empty() ? 0 : files_.summary(file).atom_count;
        for (const Mending& mending : mendings_)
            buffered_atoms = std::max(buffered_atoms, mending.plans[order] ? mending.plans[order]->atoms.size() : 0);
        const PieceShape shape = piece_shape(files_.summary(file), piece_bytes_);
        per_thread =
            std::max(per_thread, shape.scratch_bytes + shape.frames * buffered_atoms * std::int64_t{sizeof(Point)});
    }
    max_threads_ = std::clamp<std::int64_t>(bytes / per_thread, 1, threads);
    return max_threads_ * per_thread;
}

const Trajectory::Mending* Trajectory::mending_for(const AtomSet& atoms) const {
    for (const Mending& mending : std::views::reverse(mendings_)) {
        if (!places_in(mending.selected, atoms).empty()) return &mending;
    }
    return nullptr;
}

Gathering Trajectory::gathering_for(std::size_t file, const AtomSet& atoms, const Mending* mending) const {
    const std::size_t index = atoms_.order_of_file[file];
    const StoredAtoms& order = atoms_.orders[index];
    const MendingPlan* plan = mending != nullptr && mending->plans[index] ? &*mending->plans[index] : nullptr;
    Gathering gathering{{}, {}, plan, {}, fixed_cell_};
    if (plan != nullptr) gathering.drifts = mending->drifts;
    if (order.partners.empty()) {
        gathering.stored = plan != nullptr ? plan->atoms : atoms;
        if (gathering.stored.size() == atoms.size()) return gathering;
        for (const Range run : places_in(gathering.stored, atoms)) {
            for (std::int64_t place = run.begin; place < run.end; ++place) gathering.places.push_back(place);
        }
        return gathering;
    }
    atoms.for_each([&](std::int64_t atom) {
        if (order.partners[atom] >= 0) return;
        throw InputError("'{}' lacks atom {}, whose position is needed", files_.input(file), atom);
    });
    gathering.stored = plan != nullptr ? plan->atoms : partners_of(atoms, order);
    const std::vector<std::int64_t> stored = gathering.stored.list();
    atoms.for_each([&](std::int64_t atom) {
        gathering.places.push_back(std::ranges::lower_bound(stored, order.partners[atom]) - stored.begin());
    });
    return gathering;
}

template <class Real>
bool Trajectory::read_planes(FrameList frames, const AtomSet& atoms, Planes<Real> out, const Mending* mending) const {
    if (frames.size() <= 0 || atoms.empty()) return false;
    if (atoms.runs().back().end > atom_count()) {
        throw Error("there is no atom {} in '{}', which has {}", atoms.runs().back().end - 1, files_.input(0),
                    atom_count());
    }
    std::map<std::size_t, Gathering> gatherings;
    std::map<std::pair<std::size_t, std::int64_t>, std::vector<AtomWindow>> windows_by_length;
    std::vector<StretchRead> parts;
    std::int64_t piece_count = 0;
    for (const Stretch& stretch : std::span(&stretch_of(frames[0]), &stretch_of(frames[frames.size() - 1]) + 1)) {
        const Range places{frames.count_below(stretch.place), frames.count_below(stretch.places().end)};
        if (places.empty()) continue;
        const std::int64_t first = frames[places.begin];
        const std::int64_t last = frames[places.end - 1];
        const Steps own = stretch.frames.slice({first - stretch.place, last + 1 - stretch.place});
        const std::size_t order = atoms_.order_of_file[stretch.file];
        const auto [entry, is_new] = gatherings.try_emplace(order);
        Gathering& gathering = entry->second;
        if (is_new) gathering = gathering_for(stretch.file, atoms, mending);
        const PieceShape shape = piece_shape(files_.summary(stretch.file), piece_bytes_);
        auto& windows = windows_by_length[{order, shape.atoms}];
        if (windows.empty()) windows = cut_into_windows(gathering.stored, shape.atoms);
        const std::int64_t pieces_per_block = gathering.needs_whole_frames() ? 1 : std::ssize(windows);
        StretchRead part{own,          frames.listed(places), places.begin, first,
                         shape.frames, stretch.file,          &gathering,   &windows};
        part.pieces = {piece_count, piece_count + part.block_count() * pieces_per_block};
        piece_count = part.pieces.end;
        parts.push_back(part);
    }

    std::atomic<bool> has_moved = false;
    for_each_run(files_.pool(), piece_count, max_threads_, [&](Range run) {
        auto part =
            std::ranges::upper_bound(parts, run.begin, {}, [](const StretchRead& one) { return one.pieces.end; });
        for (; part != parts.end() && part->pieces.begin < run.end; ++part) {
            const Range pieces{std::max(run.begin, part->pieces.begin), std::min(run.end, part->pieces.end)};
            if (read_pieces(*files_.opened(part->file), files_.input(part->file), *part, pieces, out)) has_moved = true;
        }
    });
    return has_moved;
}

bool Trajectory::read(FrameList frames, const AtomSet& atoms, Planes<float> out) const {
    return read_planes(frames, atoms, out, mending_for(atoms));
}

bool Trajectory::read(FrameList frames, const AtomSet& atoms, Planes<double> out) const {
    return read_planes(frames, atoms, out, mending_for(atoms));
}

std::vector<Point> Trajectory::read_points(std::int64_t frame, const AtomSet& atoms, const Mending* mending) const {
    std::vector<double> values(3 * atoms.size());
    const Planes<double> planes{values.data(), atoms.size()};
    read_planes({frame, frame + 1}, atoms, planes, mending);
    std::vector<Point> points(atoms.size());
    for (std::int64_t i = 0; i < atoms.size(); ++i) points[i] = planes.point(0, i);
    return points;
}

std::vector<Point> Trajectory::positions(std::int64_t frame, const AtomSet& atoms) const {
    return read_points(frame, atoms, mending_for(atoms));
}

std::vector<Point> Trajectory::stored_positions(std::int64_t frame, const AtomSet& atoms) const {
    return read_points(frame, atoms, nullptr);
}

}  // namespace trajfield::md
