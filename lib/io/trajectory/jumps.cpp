#include "lib/io/trajectory/jumps.hpp"

#include <algorithm>

#include "kernels/runtime/interrupt.hpp"

namespace trajfield::io {
namespace {

/// The image that undoes a jump from one place to another, if it is one. A long step that ends neither near an image of
/// its start nor in the cell was really made, in a trajectory that is already unwrapped.
Point image_of_jump(const Point& step, const Lattice& lattice, bool may_be_wrapped) {
    const Point image = lattice.nearest_image(step);
    const bool ends_near_start = length(step + lattice.shift(image)) <= lattice.reach_angstrom() / 2;
    return ends_near_start || may_be_wrapped ? image : Point{};
}

/// Calls `visit(frame, position)` for one atom in each of these frames of a file, in order.
template <class Visit>
void follow_atom(const JoinedFiles& files, std::size_t index, Range frames, std::int64_t atom, Visit visit) {
    const auto file = files.opened(index);
    AtomSet one;
    one.append({atom, atom + 1});
    const std::int64_t piece_frames = piece_shape(files.summary(index), 1 << 20).frames;
    std::vector<double> values;
    for_each_piece(frames, 1 << 16, [&](Range batch) {
        values.resize(3 * batch.size());
        const Planes<double> planes{values.data(), 1};
        for_each_run(files.pool(), batch.piece_count(piece_frames), files.pool().size(), [&](Range pieces) {
            Scratch scratch;
            for (std::int64_t n = pieces.begin; n < pieces.end; ++n) {
                check_interrupt();
                const Range piece = batch.piece(n, piece_frames);
                file->read({piece.begin, piece.size(), 1}, one, {planes.axis(piece.begin - batch.begin, 0), 1},
                           scratch);
            }
        });
        for (std::int64_t frame = batch.begin; frame < batch.end; ++frame)
            visit(frame, planes.point(frame - batch.begin, 0));
    });
}

}  // namespace

std::vector<Drift> find_drifts(const Trajectory& trajectory,
                               const std::function<std::optional<std::int64_t>(std::size_t file)>& anchor_in,
                               const std::function<Point(std::int64_t frame)>& centre_of, std::optional<Point> start) {
    std::vector<Drift> drifts;
    const auto note = [&](std::int64_t place, const Point& image) {
        if (image != (drifts.empty() ? Point{} : drifts.back().image)) drifts.push_back({place, image});
    };
    std::optional<Point> last_centre;
    for (const Stretch& stretch : trajectory.chosen().stretches) {
        const std::optional<std::int64_t> anchor = anchor_in(stretch.file);
        if (!anchor) {
            note(stretch.place, {});
            continue;
        }
        const Point centre = centre_of(stretch.place);
        if (!start) start = centre;
        const bool continues = last_centre && (!trajectory.has_times() || trajectory.time_ps(stretch.place) >
                                                                              trajectory.time_ps(stretch.place - 1));
        Lattice lattice(trajectory.cell(stretch.place));
        Point image =
            image_of_jump(centre - (continues ? *last_centre : *start), lattice, lattice.may_be_wrapped(centre));
        note(stretch.place, image);

        const auto file = trajectory.files().opened(stretch.file);
        const double short_step = lattice.is_periodic() ? lattice.reach_angstrom() / 2 : 5;
        std::optional<Point> before;
        const auto visit = [&](std::int64_t frame, const Point& position) {
            if (!std::isfinite(length(position))) return;
            if (before && length(position - *before) > short_step) {
                const Lattice now(checked_cell(*file, frame));
                image = image + image_of_jump(position - *before, now,
                                              now.may_be_wrapped(position) && now.may_be_wrapped(*before));
            }
            before = position;
            const std::int64_t offset = frame - stretch.frames.start;
            if (offset % stretch.frames.stride == 0) note(stretch.place + offset / stretch.frames.stride, image);
        };
        follow_atom(trajectory.files(), stretch.file, {stretch.frames.start, stretch.frames.last() + 1}, *anchor,
                    visit);
        const std::int64_t last = stretch.places().end - 1;
        last_centre = centre_of(last) + Lattice(trajectory.cell(last)).shift(image);
    }
    return drifts;
}

}  // namespace trajfield::io
