#include "lib/io/trajectory/trajectory.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <limits>
#include <map>
#include <mutex>
#include <type_traits>
#include <utility>

#include "kernels/runtime/error.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::io {
namespace {

constexpr std::int64_t default_scratch_bytes = 1 * GiB;
constexpr std::size_t max_open_files = 32;

/// A piece, with its scratch memory, should still be in the L2 cache when it is checked.
constexpr std::int64_t max_piece_atoms = 32768;
constexpr std::int64_t max_piece_bytes = 1 * MiB;
constexpr std::int64_t min_piece_bytes = 16 * KiB;

/// The frames and atoms of a file that one piece spans.
struct PieceShape {
    std::int64_t frames;
    std::int64_t atoms;
    std::int64_t scratch_bytes;
};

PieceShape piece_shape(const TrajectorySummary& file, std::int64_t piece_bytes) {
    const std::int64_t room = std::min(max_piece_atoms, (piece_bytes - file.scratch_per_piece) / file.scratch_per_atom);
    const auto whole_blocks = [](std::int64_t count, std::int64_t block) {
        return std::max(round_down(count, block), block);
    };
    const std::int64_t atoms = std::min(file.atom_count, whole_blocks(room / file.block_frames, file.block_atoms));
    const std::int64_t frames = whole_blocks(room / atoms, file.block_frames);
    return {frames, atoms, frames * atoms * file.scratch_per_atom + file.scratch_per_piece};
}

/// The wanted atoms that fall into one piece, and the place of the first among all those wanted.
struct AtomWindow {
    AtomSet atoms;
    std::int64_t place;
};

std::vector<AtomWindow> cut_into_windows(const AtomSet& atoms, std::int64_t length) {
    std::vector<AtomWindow> windows;
    std::int64_t place = 0;
    std::int64_t window_end = 0;
    for (Range run : atoms.runs()) {
        while (!run.empty()) {
            if (run.begin >= window_end) {
                windows.push_back({{}, place});
                window_end = round_down(run.begin, length) + length;
            }
            const Range part{run.begin, std::min(run.end, window_end)};
            windows.back().atoms.append(part);
            place += part.size();
            run.begin = part.end;
        }
    }
    return windows;
}

/// One file's share of a read, as pieces: blocks of frames, each cut into windows of atoms.
struct Share {
    std::size_t file;
    Steps frames;        ///< Counted within the file.
    std::int64_t place;  ///< Of the first of them in the output.
    std::int64_t piece_frames;
    const std::vector<AtomWindow>* windows;
    Range pieces;  ///< Counted over all shares.
};

/// Adding one to an exponent of all ones carries into the sign bit. Unlike `std::isfinite`, this vectorises everywhere.
template <class Real>
bool all_finite(const Real* values, std::int64_t count) {
    using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
    constexpr auto exponent = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
    constexpr auto one = std::bit_cast<Bits>(std::numeric_limits<Real>::min());
    Bits carries = 0;
    for (std::int64_t i = 0; i < count; ++i) carries |= (std::bit_cast<Bits>(values[i]) & exponent) + one;
    return carries >> (8 * sizeof(Bits) - 1) == 0;
}

template <class Real>
void check_finite(Steps frames, const AtomSet& atoms, Planes<Real> piece, const std::string& input) {
    for (std::int64_t frame = 0; frame < frames.count; ++frame) {
        for (int axis = 0; axis < 3; ++axis) {
            const Real* values = piece.axis(frame, axis);
            if (all_finite(values, atoms.size())) continue;
            const Real* bad = std::find_if_not(values, values + atoms.size(), [](Real x) { return std::isfinite(x); });
            throw InputError(
                "frame {} of '{}' has {} = {} for atom {} (both counted from 0); coordinates must be finite, so leave "
                "the frame out with --first or --last",
                frames.at(frame), input, "xyz"[axis], std::isnan(*bad) ? "NaN" : "infinity", atoms.at(bad - values));
        }
    }
}

template <class Real>
void read_pieces(const TrajectoryFile& file, const std::string& input, const Share& share, Range pieces,
                 Planes<Real> out) {
    Scratch scratch;
    const std::int64_t window_count = std::ssize(*share.windows);
    for (std::int64_t i = pieces.begin - share.pieces.begin; i < pieces.end - share.pieces.begin; ++i) {
        check_interrupt();
        const Range places = share.frames.block(i / window_count, share.piece_frames);
        const AtomWindow& window = (*share.windows)[static_cast<std::size_t>(i % window_count)];
        const Steps frames = share.frames.slice(places);
        const Planes<Real> piece{out.axis(share.place + places.begin, 0) + window.place, out.stride};
        file.read(frames, window.atoms, piece, scratch);
        check_finite(frames, window.atoms, piece, input);
    }
}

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

/// Keeps only the files opened last, so that thousands of inputs do not use up the file descriptors.
class Trajectory::OpenFiles {
public:
    using Pointer = std::shared_ptr<const TrajectoryFile>;

    void keep(const std::string& input, Pointer file) {
        const std::lock_guard lock(mutex_);
        if (kept_.size() == max_open_files) kept_.pop_front();
        kept_.emplace_back(input, std::move(file));
    }

    Pointer get(const File& known) {
        {
            const std::lock_guard lock(mutex_);
            const auto found = std::ranges::find(kept_, known.input, &Entry::first);
            if (found != kept_.end() && suits(*found->second, known)) return found->second;
        }
        Pointer file = open_trajectory_file(known.input);
        if (!suits(*file, known)) {
            throw InputError("'{}' changed while it was read; run again once it is complete", known.input);
        }
        keep(known.input, file);
        return file;
    }

private:
    using Entry = std::pair<std::string, Pointer>;

    /// A simulation that is still running may have added frames.
    static bool suits(const TrajectoryFile& file, const File& known) {
        return file.summary().atom_count == known.summary.atom_count &&
               file.summary().frame_count >= known.summary.frame_count;
    }

    std::mutex mutex_;
    std::deque<Entry> kept_;
};

Trajectory::Trajectory(const std::vector<std::string>& inputs, const FrameChoice& choice, ThreadPool& pool)
    : pool_(&pool), files_(inputs.size()), open_files_(std::make_unique<OpenFiles>()) {
    if (inputs.empty()) throw UsageError("name at least one trajectory file");
    check_usage(choice);
    pool.parallel_for(std::ssize(inputs), [&](std::int64_t i) {
        const auto index = static_cast<std::size_t>(i);
        auto file = open_trajectory_file(inputs[index]);
        files_[index] = {inputs[index], file->summary()};
        if (index < max_open_files) open_files_->keep(inputs[index], std::move(file));
    });

    std::int64_t total = 0;
    for (File& file : files_) {
        if (file.summary.atom_count != atom_count()) {
            throw InputError("'{}' has {} atoms but '{}' has {}; only trajectories of one system can be joined",
                             file.input, file.summary.atom_count, inputs.front(), atom_count());
        }
        file.first_frame = total;
        total += file.summary.frame_count;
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

std::string Trajectory::describe_frame(std::int64_t frame) const {
    const File& file = files_[file_of(frame)];
    return fmt::format("frame {} of '{}'", frame_number(frame) - file.first_frame, file.input);
}

std::vector<std::string> Trajectory::paths() const {
    std::vector<std::string> found;
    found.reserve(files_.size());
    for (const File& file : files_) found.push_back(file.summary.path);
    return found;
}

std::optional<Cell> Trajectory::cell(std::int64_t frame) const {
    const File& file = files_[file_of(frame)];
    return checked_cell(*open_files_->get(file), frame_number(frame) - file.first_frame);
}

std::int64_t Trajectory::chunk_atoms() const {
    std::int64_t most = 1;
    for (const File& file : files_) most = std::max(most, file.summary.block_atoms);
    return most;
}

std::int64_t Trajectory::limit_scratch(std::int64_t bytes) {
    piece_bytes_ = std::clamp(bytes / pool_->size(), std::min(bytes, min_piece_bytes), max_piece_bytes);
    std::int64_t per_thread = 1;
    for (const File& file : files_)
        per_thread = std::max(per_thread, piece_shape(file.summary, piece_bytes_).scratch_bytes);
    max_threads_ = std::clamp<std::int64_t>(bytes / per_thread, 1, pool_->size());
    return max_threads_ * per_thread;
}

template <class Real>
void Trajectory::read_planes(Range frames, const AtomSet& atoms, Planes<Real> out) const {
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
        if (windows.empty()) windows = cut_into_windows(atoms, shape.atoms);
        const Range pieces{piece_count, piece_count + own.block_count(shape.frames) * std::ssize(windows)};
        shares.push_back({index, own, places.begin, shape.frames, &windows, pieces});
        piece_count = pieces.end;
    }

    for_each_run(*pool_, piece_count, max_threads_, [&](Range run) {
        for (const Share& share : shares) {
            const Range pieces{std::max(run.begin, share.pieces.begin), std::min(run.end, share.pieces.end)};
            if (pieces.empty()) continue;
            read_pieces(*open_files_->get(files_[share.file]), files_[share.file].input, share, pieces, out);
        }
    });
}

void Trajectory::read(Range frames, const AtomSet& atoms, Planes<float> out) const {
    read_planes(frames, atoms, out);
}

void Trajectory::read(Range frames, const AtomSet& atoms, Planes<double> out) const {
    read_planes(frames, atoms, out);
}

}  // namespace trajfield::io
