#include "lib/io/trajectory/trajectory.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "kernels/runtime/error.hpp"
#include "lib/io/trajectory/open.hpp"
#include "lib/io/trajectory/pieces.hpp"
#include "lib/io/trajectory/split_watch.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::io {
namespace {

constexpr std::int64_t default_scratch_bytes = 1 * GiB;
constexpr std::size_t max_open_files = 32;
constexpr std::int64_t max_piece_bytes = 1 * MiB;
constexpr std::int64_t min_piece_bytes = 16 * KiB;

void check_usage(const FrameChoice& choice) {
    if (choice.step < 1) throw UsageError("--step must be 1 or more, not {}", choice.step);
    if (choice.first < 0) throw UsageError("--first must be 0 or more, not {}", choice.first);
    if (choice.last && *choice.last < choice.first) {
        throw UsageError("--last {} lies before --first {}; frames count from 0", *choice.last, choice.first);
    }
}

Steps choose_frames(const FrameChoice& choice, std::int64_t total, const std::vector<std::string>& inputs) {
    const std::string holder = inputs.size() == 1
                                   ? fmt::format("'{}' holds", inputs.front())
                                   : fmt::format("the {} files from '{}' on hold", inputs.size(), inputs.front());
    if (total == 0) throw InputError("{} no whole frame; check that the run got as far as writing one", holder);
    const std::int64_t last = choice.last.value_or(total - 1);
    if (choice.first >= total || last >= total) {
        const bool first_is_beyond = choice.first >= total;
        throw InputError("{} {} is beyond the end: {} {} frames, numbered 0 to {}",
                         first_is_beyond ? "--first" : "--last", first_is_beyond ? choice.first : last, holder, total,
                         total - 1);
    }
    return {choice.first, (last - choice.first) / choice.step + 1, std::min(choice.step, total)};
}

}  // namespace

/// What is done about the periodic boundary.
struct Trajectory::Boundary {
    std::vector<Mender> menders;
    std::optional<SplitWatch> watch;
    std::atomic<bool> has_warned = false;

    const Mender* mender_for(const AtomSet& atoms) const {
        const Mender* found = nullptr;
        for (const Mender& mender : menders) {
            if (mender.selected().runs() == atoms.runs()) return &mender;
            if (found == nullptr && !places_in(mender.selected(), atoms).empty()) found = &mender;
        }
        return found;
    }
};

Trajectory::Trajectory(const std::vector<std::string>& inputs, const FrameChoice& choice, ThreadPool& pool)
    : pool_(&pool),
      files_(inputs.size()),
      open_files_(std::make_unique<OpenFiles<TrajectoryFile>>(max_open_files)),
      boundary_(std::make_unique<Boundary>()) {
    if (inputs.empty()) throw UsageError("name at least one trajectory file");
    check_usage(choice);
    pool.parallel_for(std::ssize(inputs), [&](std::int64_t i) {
        const auto index = static_cast<std::size_t>(i);
        auto file = open_trajectory_file(inputs[index]);
        files_[index] = {inputs[index], file->summary()};
        if (index < max_open_files) open_files_->get(std::to_string(index), [&] { return std::move(file); });
    });

    std::int64_t total = 0;
    for (File& file : files_) {
        if (file.summary.atom_count != atom_count()) {
            throw InputError("'{}' has {} atoms but '{}' has {}; only trajectories of one system can be joined",
                             file.input, file.summary.atom_count, inputs.front(), atom_count());
        }
        file.first_frame = total;
        total += file.summary.frame_count;
        if (!file.summary.damage.empty() && choice.last.value_or(total) >= total) {
            throw InputError("{}; no later frame can be found, so stop before it with --last {}", file.summary.damage,
                             total - 1);
        }
    }
    chosen_ = choose_frames(choice, total, inputs);
    for (const File& file : files_) {
        for (const std::string& warning : file.summary.warnings) spdlog::warn("{}", warning);
        if (file.summary.frame_count == 0) spdlog::warn("'{}' holds no whole frame", file.input);
    }
    limit_scratch(default_scratch_bytes);
}

Trajectory::~Trajectory() = default;
Trajectory::Trajectory(Trajectory&& other) noexcept = default;
Trajectory& Trajectory::operator=(Trajectory&& other) noexcept = default;

std::size_t Trajectory::file_of(std::int64_t frame) const {
    if (frame < 0 || frame >= frame_count())
        throw Error("there is no frame {} among the {} chosen", frame, frame_count());
    const auto after = std::ranges::upper_bound(files_, frame_number(frame), {}, &File::first_frame);
    return static_cast<std::size_t>(after - files_.begin()) - 1;
}

std::shared_ptr<const TrajectoryFile> Trajectory::opened(std::size_t file) const {
    return open_files_->get(std::to_string(file), [&known = files_[file]] {
        auto again = open_trajectory_file(known.input);
        // A simulation that is still running may have added frames.
        const TrajectorySummary& now = again->summary();
        if (now.atom_count == known.summary.atom_count && now.frame_count >= known.summary.frame_count) return again;
        throw InputError("'{}' changed while it was read; run again once it is complete", known.input);
    });
}

Trajectory::Place Trajectory::locate(std::int64_t frame) const {
    const std::size_t file = file_of(frame);
    return {static_cast<std::int64_t>(file), frame_number(frame) - files_[file].first_frame};
}

std::string Trajectory::describe_frame(std::int64_t frame) const {
    const Place place = locate(frame);
    return fmt::format("frame {} of '{}'", place.frame, files_[place.file].input);
}

std::vector<std::string> Trajectory::paths() const {
    std::vector<std::string> found;
    found.reserve(files_.size());
    for (const File& file : files_) found.push_back(file.summary.path);
    return found;
}

std::optional<Cell> Trajectory::cell(std::int64_t frame) const {
    const Place place = locate(frame);
    return fixed_cell_ ? fixed_cell_ : checked_cell(*opened(place.file), place.frame);
}

void Trajectory::mend_with(Mender mender) {
    boundary_->menders.push_back(std::move(mender));
    limit_scratch(scratch_limit_bytes_);
}

void Trajectory::watch_with(SplitWatch watch) {
    if (!watch.is_idle()) boundary_->watch = std::move(watch);
}

std::int64_t Trajectory::chunk_atoms() const {
    std::int64_t most = 1;
    for (const Mender& mender : boundary_->menders) most = std::max(most, mender.atoms().size());
    for (const File& file : files_) most = std::max(most, file.summary.block_atoms);
    return most;
}

std::int64_t Trajectory::limit_scratch(std::int64_t bytes) {
    scratch_limit_bytes_ = bytes;
    piece_bytes_ = std::clamp(bytes / pool_->size(), std::min(bytes, min_piece_bytes), max_piece_bytes);
    std::int64_t per_thread = 1;
    std::int64_t mended_frame_bytes = 0;
    for (const Mender& mender : boundary_->menders) {
        mended_frame_bytes = std::max(mended_frame_bytes, mender.atoms().size() * std::int64_t{sizeof(Point)});
    }
    for (const File& file : files_) {
        const PieceShape shape = piece_shape(file.summary, piece_bytes_);
        per_thread = std::max(per_thread, shape.scratch_bytes + (shape.frames + 1) * mended_frame_bytes);
    }
    max_threads_ = std::clamp<std::int64_t>(bytes / per_thread, 1, pool_->size());
    return max_threads_ * per_thread;
}

template <class Real>
void Trajectory::read_planes(Range frames, const AtomSet& atoms, Planes<Real> out, const Mender* mender) const {
    if (frames.empty() || atoms.empty()) return;
    if (atoms.runs().back().end > atom_count()) {
        throw Error("there is no atom {} in '{}', which has {}", atoms.runs().back().end - 1, files_.front().input,
                    atom_count());
    }
    const std::size_t last_file = file_of(frames.end - 1);
    const Steps wanted = chosen_.slice(frames);

    std::map<std::int64_t, std::vector<AtomWindow>> windows_by_length;
    std::vector<Share> shares;
    std::int64_t piece_count = 0;
    for (std::size_t index = file_of(frames.begin); index <= last_file; ++index) {
        const File& file = files_[index];
        const Range places{wanted.count_below(file.first_frame),
                           wanted.count_below(file.first_frame + file.summary.frame_count)};
        if (places.empty()) continue;
        Steps own = wanted.slice(places);
        own.start -= file.first_frame;
        const PieceShape shape = piece_shape(file.summary, piece_bytes_);
        auto& windows = windows_by_length[shape.atoms];
        if (windows.empty()) windows = cut_into_windows(mender != nullptr ? mender->atoms() : atoms, shape.atoms);
        const std::int64_t pieces_per_block = mender != nullptr ? 1 : std::ssize(windows);
        const Range pieces{piece_count, piece_count + own.block_count(shape.frames) * pieces_per_block};
        shares.push_back({index, own, places.begin, shape.frames, &windows, pieces});
        piece_count = pieces.end;
    }

    std::optional<Mending> mending;
    if (mender != nullptr) mending.emplace(Mending{*mender, places_in(mender->atoms(), atoms), fixed_cell_});
    for_each_run(*pool_, piece_count, max_threads_, [&](Range run) {
        for (const Share& share : shares) {
            const Range pieces{std::max(run.begin, share.pieces.begin), std::min(run.end, share.pieces.end)};
            if (pieces.empty()) continue;
            const File& file = files_[share.file];
            if (mending) {
                read_mended_pieces(*opened(share.file), file.input, share, pieces, *mending, out);
            } else {
                read_pieces(*opened(share.file), file.input, share, pieces, out);
            }
        }
    });
}

template <class Real>
void Trajectory::warn_if_split(Range frames, const AtomSet& atoms, Planes<Real> planes) const {
    if (!boundary_->watch || boundary_->has_warned) return;
    const std::vector<Range> places = places_in(boundary_->watch->selected(), atoms);
    if (places.size() != 1) return;
    const std::int64_t task_frames = ceil_div(1 << 16, atoms.size());
    std::vector<std::int64_t> first_split(frames.piece_count(task_frames), frames.end);
    pool_->parallel_for(std::ssize(first_split), [&](std::int64_t task) {
        const Range own = frames.piece(task, task_frames);
        for (std::int64_t frame = own.begin; frame < std::min(own.end, first_split[task]); ++frame) {
            const Planes<Real> one{planes.axis(frame - frames.begin, 0), planes.stride};
            if (boundary_->watch->looks_split(one, places.front())) first_split[task] = frame;
        }
    });
    const auto first = std::ranges::min_element(first_split);
    if (first == first_split.end() || *first == frames.end || boundary_->has_warned.exchange(true)) return;
    spdlog::warn(
        "the periodic boundary seems to split the selection, as in {}; an RMSD or a fit then needs --make-whole",
        describe_frame(*first));
}

void Trajectory::read_as_stored(Range frames, const AtomSet& atoms, Planes<double> out) const {
    read_planes(frames, atoms, out, nullptr);
}

void Trajectory::read(Range frames, const AtomSet& atoms, Planes<float> out) const {
    read_planes(frames, atoms, out, boundary_->mender_for(atoms));
    warn_if_split(frames, atoms, out);
}

void Trajectory::read(Range frames, const AtomSet& atoms, Planes<double> out) const {
    read_planes(frames, atoms, out, boundary_->mender_for(atoms));
    warn_if_split(frames, atoms, out);
}

}  // namespace trajfield::io
