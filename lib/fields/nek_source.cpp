#include "lib/fields/nek_source.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "kernels/runtime/error.hpp"
#include "kernels/runtime/interrupt.hpp"
#include "lib/io/hdf5/stored_type.hpp"

namespace trajfield::fields {
namespace {

namespace nek = io::nek;

std::string describe_elements(const nek::Snapshot& snapshot) {
    const nek::Header& header = snapshot.header();
    return fmt::format("'{}' has {} {}-D elements of {} points a side", snapshot.path(), header.total_elements,
                       header.shape.dimensions, header.shape.lx);
}

InputError cannot_match(const nek::Snapshot& damaged, const std::string& fault, const nek::Snapshot& other) {
    return InputError(
        "the element ids of '{}' are damaged ({}), so its elements cannot be matched with those of '{}'; work on it "
        "alone, or write it again",
        damaged.path(), fault, other.path());
}

/// The snapshots but for those that only bring a mesh, and the mesh of each: its own, or else the last before it.
template <class Run>
std::pair<Run, Run> split_off_meshes(const Run& run) {
    const auto has_mesh = [](auto snapshot) { return snapshot->has(nek::block::mesh); };
    const auto is_bare = [&](auto snapshot) {
        return has_mesh(snapshot) && snapshot->files.header().blocks.size() == 1;
    };
    const bool keeps_bare = std::ranges::all_of(run, is_bare);
    auto mesh = std::ranges::find_if(run, has_mesh);
    Run snapshots;
    Run meshes;
    for (auto snapshot = run.begin(); snapshot != run.end(); ++snapshot) {
        if (has_mesh(*snapshot)) mesh = snapshot;
        if (is_bare(*snapshot) && !keeps_bare) continue;
        snapshots.push_back(*snapshot);
        if (mesh != run.end()) meshes.push_back(*mesh);
    }
    if (!meshes.empty() && meshes.front() == meshes.back()) return {snapshots, Run{meshes.front()}};
    return {snapshots, meshes};
}

}  // namespace

NekSource::NekSource(const std::vector<NamedInput>& inputs, const std::string& mesh) {
    std::vector<std::pair<NamedInput, Run>> runs;
    std::set<std::string> names;
    for (const NamedInput& input : inputs) {
        if (!names.insert(input.name).second) continue;
        std::vector<std::string> paths;
        for (const NamedInput& other : inputs) {
            if (other.name == input.name) paths.push_back(other.path);
        }
        runs.emplace_back(input, add_snapshots(nek::open_snapshots(paths), !runs.empty()));
    }
    Run meshes;
    if (!mesh.empty()) {
        auto found = nek::open_snapshots({mesh});
        std::erase_if(found, [](const nek::Snapshot& snapshot) { return !snapshot.header().has(nek::block::mesh); });
        if (found.empty()) {
            throw InputError("--mesh '{}' holds no coordinates; name a file that does, usually the run's first", mesh);
        }
        meshes = add_snapshots({found.front()}, false);
    }
    for (const auto& [input, run] : runs) {
        if (meshes.empty()) meshes = split_off_meshes(run).second;
    }
    if (!meshes.empty()) offer_block({}, nek::block::mesh, meshes);
    for (std::size_t field = 0; field < offers_.size(); ++field) elements_->coordinates.push_back(field);
    for (const auto& [input, run] : runs) offer_run(input, run);
    if (id_fault_) {
        spdlog::warn("the element ids of '{}' are damaged ({}); its elements are taken in the file's order",
                     snapshots_.front().files.path(), *id_fault_);
    }
}

NekSource::Run NekSource::add_snapshots(std::vector<nek::Snapshot> snapshots, bool is_other_run) {
    Run run;
    std::vector<std::int32_t> last_ids;
    for (nek::Snapshot& snapshot : snapshots) {
        std::vector<std::int32_t> ids = snapshot.read_ids();
        if (!elements_) {
            elements_ = Elements{snapshot.header().shape, ids, {}};
            id_fault_ = nek::find_id_fault(ids);
        }
        const nek::Snapshot& first = snapshots_.empty() ? snapshot : snapshots_.front().files;
        if (snapshot.header().shape != elements_->shape || std::ssize(ids) != elements_->count()) {
            throw InputError("{}, but {}; field files that are read together must share their mesh and order",
                             describe_elements(first), describe_elements(snapshot));
        }
        // Within a run, the same list means the same order even if it is damaged.
        if (id_fault_ && (is_other_run || ids != elements_->ids)) throw cannot_match(first, *id_fault_, snapshot);
        auto places = ids == last_ids ? run.back()->places : match(snapshot, ids);
        run.push_back(&snapshots_.emplace_back(Matched{std::move(snapshot), std::move(places)}));
        last_ids = std::move(ids);
    }
    return run;
}

std::shared_ptr<const std::vector<std::int32_t>> NekSource::match(const nek::Snapshot& snapshot,
                                                                  const std::vector<std::int32_t>& ids) const {
    if (ids == elements_->ids) return nullptr;
    if (const auto fault = nek::find_id_fault(ids)) throw cannot_match(snapshot, *fault, snapshots_.front().files);
    // Either list may count from 0 or from 1.
    const std::int32_t base = std::ranges::min(ids);
    const std::int32_t common_base = std::ranges::min(elements_->ids);
    std::vector<std::int32_t> place_of_id(ids.size());
    for (std::int32_t place = 0; place < std::ssize(ids); ++place) place_of_id[ids[place] - base] = place;
    auto places = std::make_shared<std::vector<std::int32_t>>(elements_->ids);
    for (std::int32_t& entry : *places) entry = place_of_id[entry - common_base];
    return places;
}

void NekSource::offer_run(const NamedInput& input, const Run& run) {
    const auto [snapshots, meshes] = split_off_meshes(run);
    if (!input.name.empty() && !meshes.empty()) offer_block(input, nek::block::mesh, meshes);
    for (int kind = nek::block::velocity; kind < nek::block::first_scalar + nek::max_scalars; ++kind) {
        const auto has_it = [kind](const Matched* snapshot) { return snapshot->has(kind); };
        if (std::ranges::any_of(snapshots, has_it)) offer_block(input, kind, snapshots);
    }
    note_times(snapshots);
}

void NekSource::offer_block(const NamedInput& input, int kind, const Run& snapshots) {
    const nek::Snapshot& first = snapshots.front()->files;
    for (int component = 0; component < first.header().components(kind); ++component) {
        const std::string name = nek::variable_name(kind, component);
        Offer offer{{input.prefixed(name), io::ElementType::float32, elements_->field_shape(),
                     fmt::format("{} of '{}'", name, first.path())},
                    std::ssize(snapshots)};
        offer.field.on_elements = true;
        for (const Matched* snapshot : snapshots) {
            const nek::Header& header = snapshot->files.header();
            if (header.word_bytes == 8) offer.field.type = io::ElementType::float64;
            if (!offer.fault.empty()) continue;
            if (!header.has(kind)) {
                offer.fault = fmt::format("'{}' holds {}, and so no {}; leave that file out", snapshot->files.path(),
                                          header.code(), name);
            } else if (kind == nek::block::pressure && header.pressure_is_raw) {
                offer.fault = fmt::format(
                    "the pressure in '{}' lies on the solver's own, coarser grid; use an ordinary output, not a "
                    "restart file",
                    snapshot->files.path());
            }
        }
        offers_.push_back(std::move(offer));
        variables_.push_back({kind, component, snapshots});
    }
}

void NekSource::note_times(const Run& snapshots) {
    if (snapshots.size() > times_.size()) {
        times_.clear();
        steps_.clear();
        for (const Matched* snapshot : snapshots) {
            times_.push_back(snapshot->files.header().time);
            steps_.push_back(snapshot->files.header().step);
        }
    }
    if (snapshots.size() == 1 || snapshots.size() != times_.size()) return;
    for (std::size_t n = 0; n < times_.size(); ++n) {
        const nek::Snapshot& files = snapshots[n]->files;
        if (std::abs(files.header().time - times_[n]) <= 1e-6 * std::abs(times_[n])) continue;
        spdlog::warn("'{}' has the time {}, but is paired with a snapshot of time {}: runs are paired in order",
                     files.path(), files.header().time, times_[n]);
        return;
    }
}

std::vector<std::string> NekSource::paths() const {
    std::vector<std::string> all;
    for (const Matched& snapshot : snapshots_) {
        for (const nek::Part& part : snapshot.files.parts) all.push_back(part.path);
    }
    return all;
}

void NekSource::read(std::int64_t snapshot, Range points, std::vector<Target> targets, io::Scratch& scratch) const {
    const auto block_of = [&](const Target& target) {
        const Variable& variable = variables_[target.field];
        return std::pair(variable.in(snapshot), variable.kind);
    };
    for (auto first = targets.begin(); first != targets.end();) {
        const auto block = block_of(*first);
        const auto end =
            std::partition(first, targets.end(), [&](const Target& other) { return block_of(other) == block; });
        read_block(*block.first, block.second, points, {first, end}, scratch);
        first = end;
    }
}

void NekSource::read_block(const Matched& snapshot, int kind, Range points, std::span<const Target> targets,
                           io::Scratch& scratch) const {
    const nek::Header& common = snapshot.files.header();
    const std::int64_t size = common.shape.point_count();
    const std::int64_t width = common.word_bytes;
    const std::int64_t components = common.components(kind);
    const std::int64_t longest = std::max<std::int64_t>(1, scratch_bytes / (components * common.element_bytes()));
    const std::int64_t end_element = ceil_div(points.end, size);
    const auto wanted_of = [&](std::int64_t begin, std::int64_t end) {
        return Range{std::max(points.begin, begin * size), std::min(points.end, end * size)};
    };
    std::shared_ptr<const io::InputFile> file;
    // Each turn takes a stretch of elements that follow one another in one file too.
    for (std::int64_t first = points.begin / size, count = 0; first < end_element; first += count) {
        check_interrupt();
        const std::int64_t place = snapshot.place(first);
        const nek::Part& part = snapshot.files.part_of(place);
        const std::int64_t in_part = place - part.first_element;
        const std::int64_t most = std::min({longest, end_element - first, part.header.elements - in_part});
        for (count = 1; count < most && snapshot.place(first + count) == place + count;) ++count;

        if (!file || file->path() != part.path) {
            file = files_.get(part.path, [&] { return std::make_shared<io::InputFile>(part.path); });
        }
        const std::int64_t offset = part.header.offset(kind) + in_part * components * common.element_bytes();
        const Target& only = targets.front();
        if (components == 1 && targets.size() == 1 && !part.header.swapped && size_of(only.type) == width) {
            const Range wanted = wanted_of(first, first + count);
            file->read(offset + (wanted.begin - first * size) * width,
                       {static_cast<std::byte*>(only.values) + (wanted.begin - points.begin) * width,
                        static_cast<std::size_t>(wanted.size() * width)});
            continue;
        }
        const auto bytes = scratch.get(count * components * common.element_bytes());
        file->read(offset, bytes);
        const io::hdf5::StoredType stored{io::hdf5::StoredType::Kind::real, width, true, part.header.swapped, {}};
        for (const Target& target : targets) {
            for (std::int64_t n = 0; n < count; ++n) {
                const Range wanted = wanted_of(first + n, first + n + 1);
                const std::int64_t from =
                    (n * components + variables_[target.field].component) * size + wanted.begin % size;
                with_values(target, [&](auto* out) {
                    convert(stored, bytes.data() + from * width, 1, wanted.size(), out + (wanted.begin - points.begin));
                });
            }
        }
    }
}

}  // namespace trajfield::fields
