#include "lib/io/trajectory/text_frames.hpp"

#include "lib/io/topology/gro.hpp"
#include "lib/io/topology/pdb.hpp"

namespace trajfield::io {
namespace {

template <class Models>
class TextFrames final : public TrajectoryFile {
public:
    explicit TextFrames(const std::string& path) : models_(path) {
        summary_.path = path;
        summary_.format = models_.format();
        summary_.holds_topology = true;
        summary_.frame_count = models_.model_count();
        summary_.atom_count = models_.atom_count();
        summary_.block_atoms = models_.atom_count();  // An atom is found only by reading the lines before it.
        summary_.scratch_per_piece = TextReader::block_bytes;
        if (models_.is_cut_short()) summary_.warn_of_cut();
    }

    const TrajectorySummary& summary() const override { return summary_; }

    void read(Steps frames, const AtomSet& atoms, Planes<float> out, Scratch& /*scratch*/) const override {
        read_as(frames, atoms, out);
    }
    void read(Steps frames, const AtomSet& atoms, Planes<double> out, Scratch& /*scratch*/) const override {
        read_as(frames, atoms, out);
    }

    std::optional<Cell> cell(std::int64_t frame) const override { return models_.cell(frame); }

private:
    template <class Real>
    void read_as(Steps frames, const AtomSet& atoms, Planes<Real> out) const {
        for (std::int64_t frame = 0; frame < frames.count; ++frame) {
            models_.read(frames.at(frame), atoms, [&](std::int64_t place, const std::array<double, 3>& xyz) {
                for (int axis = 0; axis < 3; ++axis) out.axis(frame, axis)[place] = static_cast<Real>(xyz[axis]);
            });
        }
    }

    Models models_;
    TrajectorySummary summary_;
};

}  // namespace

std::unique_ptr<TrajectoryFile> try_open_text_frames(const std::string& path) {
    const auto format = topology_format(path);
    if (format == "PDB" || format == "PQR") return std::make_unique<TextFrames<PdbModels>>(path);
    if (format == gro_format) return std::make_unique<TextFrames<GroModels>>(path);
    return nullptr;
}

}  // namespace trajfield::io
