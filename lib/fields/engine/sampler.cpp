#include "lib/fields/engine/sampler.hpp"

#include <algorithm>
#include <atomic>

#include "lib/fields/space/mesh_joints.hpp"

namespace trajfield::fields {
namespace {

constexpr std::int64_t task_samples = 4096;

std::int64_t section_bytes_each(ElementShape shape) {
    return shape.dimensions * shape.point_count() * bytes_of<double> + bytes_of<ElementFrame> + 3 * bytes_of<BoxNode>;
}

/// Every sample is tried against every section, so few samples get by with small ones.
std::int64_t section_length(const Mesh& mesh, std::int64_t samples, const Budget& budget) {
    const std::int64_t bytes = std::min(budget.mirrored() / 4, std::max(32 * MiB, 512 * samples));
    return std::clamp<std::int64_t>(bytes / section_bytes_each(mesh.shape()), 1, mesh.count());
}

Box period_of(const Mesh& mesh, Periodic periodic) {
    if (periodic == Periodic{}) return {};
    find_outer_faces(mesh, periodic);  // For its check that the two ends match.
    Box box = mesh.box();
    for (int d = 0; d < 3; ++d) {
        if (!periodic[d]) box.high[d] = box.low[d];
    }
    return box;
}

Point moved_into(const Box& period, Point point) {
    for (int d = 0; d < 3; ++d) {
        const double size = period.high[d] - period.low[d];
        if (size == 0 || (point[d] >= period.low[d] && point[d] <= period.high[d])) continue;
        point[d] -= size * std::floor((point[d] - period.low[d]) / size);
    }
    return point;
}

}  // namespace

Sampler::Sampler(Space& space, Context& context, Ranks& ranks, Budget& budget)
    : samples_(*space.samples),
      mesh_(space.mesh()),
      basis_(mesh_.shape(), mesh_.elements().points),
      period_(period_of(mesh_, space.options().periodic)),
      context_(context),
      ranks_(ranks),
      sort_bytes_(std::min(budget.host() / 8, GiB)),
      section_elements_(section_length(mesh_, samples_.count(), budget)),
      round_samples_(std::min({samples_.count(), PointSearcher::usual_points(context.stream()),
                               std::max(budget.mirrored() / 16 / PointSearcher::bytes_per_point, task_samples)})),
      room_{budget.host() / 4},
      located_(samples_.count(), "the places of the points", room_) {
    if (section_elements_ < mesh_.count()) found_so_far_.emplace(samples_.count(), "the places of the points", room_);
    budget.take_host(budget.host() / 4 - room_.spare_bytes + sort_bytes_);
    budget.take_mirrored(section_elements_ * section_bytes_each(mesh_.shape()) +
                         round_samples_ * PointSearcher::bytes_per_point);
    Stream& stream = context.stream();
    const std::int64_t values = section_elements_ * mesh_.shape().dimensions * mesh_.shape().point_count();
    coordinates_ = Buffer<double>::mirrored(stream, values + row_piece);
    frames_ = Buffer<ElementFrame>::mirrored(stream, section_elements_);
    nodes_ = Buffer<BoxNode>::mirrored(stream, 2 * section_elements_);
    searcher_.emplace(stream, round_samples_);
}

MeshSection Sampler::load_section(std::int64_t snapshot, Range elements) {
    const Stopwatch watch;
    const std::int64_t values_each = mesh_.shape().dimensions * mesh_.shape().point_count();
    std::vector<BoxNode> leaves(elements.size());
    mesh_.for_each_element(snapshot, elements, [&](std::int64_t element, const ElementCoordinates& coordinates) {
        const std::int64_t n = element - elements.begin;
        describe_element(mesh_.shape(), coordinates, mesh_.rounding(), coordinates_.host() + n * values_each,
                         frames_.host()[n], leaves[n]);
        leaves[n].element = static_cast<std::int32_t>(n);
    });
    build_tree(leaves, nodes_.host());
    std::fill_n(coordinates_.host() + elements.size() * values_each, row_piece, 0);
    Stream& stream = context_.stream();
    const auto node_count = static_cast<std::int32_t>(2 * elements.size() - 1);
    coordinates_.upload(stream, elements.size() * values_each + row_piece);
    frames_.upload(stream, elements.size());
    nodes_.upload(stream, node_count);
    stream.synchronize();
    context_.timings().add("index mesh", watch.seconds(), static_cast<double>(elements.size()), "elements");
    return {basis_,           coordinates_.device(),
            frames_.device(), nodes_.device(),
            node_count,       static_cast<std::int32_t>(elements.begin)};
}

/// Returns how many are outside.
std::int64_t Sampler::list_locations(Range samples, const Location* locations) {
    std::atomic<std::int64_t> outside = 0;
    context_.pool().parallel_for(samples.piece_count(task_samples), [&](std::int64_t task) {
        const Range own = samples.piece(task, task_samples);
        std::vector<Indexed<Located>> entries(own.size());
        for (std::int64_t n = own.begin; n < own.end; ++n) {
            const Location& found = locations[n - samples.begin];
            entries[n - own.begin] = {found.element < 0 ? mesh_.count() : found.element, {n, found.place}};
        }
        outside += std::ranges::count(entries, mesh_.count(), &Indexed<Located>::point);
        located_.put(own.begin, entries);
    });
    return outside;
}

void Sampler::locate(std::int64_t snapshot) {
    const bool is_3d = mesh_.shape().dimensions == 3;
    std::int64_t outside = 0;
    for_each_piece({0, mesh_.count()}, section_elements_, [&](Range elements) {
        const MeshSection section = load_section(snapshot, elements);
        const bool is_first = elements.begin == 0;
        const bool is_last = elements.end == mesh_.count();
        const Stopwatch watch;
        for_each_piece({0, samples_.count()}, round_samples_, [&](Range round) {
            context_.pool().parallel_for(round.piece_count(task_samples), [&](std::int64_t task) {
                const Range own = round.piece(task, task_samples);
                for (std::int64_t n = own.begin; n < own.end; ++n) {
                    Point& point = searcher_->points()[n - round.begin] = moved_into(period_, samples_.at(n));
                    if (!is_3d) point[2] = 0;
                }
            });
            const std::span locations(searcher_->locations(), round.size());
            if (!is_first) found_so_far_->read(round.begin, locations);
            searcher_->search(section, round.size(), is_first);
            if (is_last) {
                outside += list_locations(round, locations.data());
            } else {
                found_so_far_->write(round.begin, locations);
            }
        });
        context_.timings().add("locate", watch.seconds(), is_last ? static_cast<double>(samples_.count()) : 0,
                               "points");
    });
    if (snapshot == 0) samples_.outside_count = outside;
    const Stopwatch watch;
    located_.sort(context_.pool(), sort_bytes_, ranks_);
    context_.timings().add("sort points", watch.seconds());
}

Range Sampler::elements_of(Range points) const {
    return {points.begin / mesh_.shape().point_count(), points.end / mesh_.shape().point_count()};
}

bool Sampler::has_samples_in(Range points) const {
    bool has_any = false;
    located_.visit(elements_of(points), [&](std::int64_t, auto) { has_any = true; });
    return has_any;
}

void Sampler::interpolate(Worker& worker, std::int64_t offset, Range points, std::span<const PointValues> fields,
                          std::span<IndexedValues* const> lists) const {
    const Range elements = elements_of(points);
    const std::int64_t values_offset = offset + IndexedValues::piece_length * bytes_of<Location>;
    auto* locations = reinterpret_cast<Location*>(worker.memory.host() + offset);
    auto* values = reinterpret_cast<double*>(worker.memory.host() + values_offset);
    Interpolate job{basis_, reinterpret_cast<const Location*>(worker.memory.device() + offset), 0, 0,
                    {},     reinterpret_cast<double*>(worker.memory.device() + values_offset)};
    std::vector<IndexedValue> results;
    located_.visit(elements, [&](std::int64_t first, std::span<Indexed<Located>> entries) {
        job.count = std::ssize(entries);
        results.resize(entries.size());
        for (std::int64_t n = 0; n < job.count; ++n)
            locations[n] = {entries[n].value.place, static_cast<std::int32_t>(entries[n].point - elements.begin), 0};
        worker.stream.copy(worker.memory.device() + offset, locations, job.count * bytes_of<Location>);
        for_each_piece({0, std::ssize(fields)}, Interpolate::most_fields, [&](Range some) {
            job.field_count = static_cast<int>(some.size());
            std::copy_n(fields.begin() + some.begin, some.size(), job.fields.begin());
            fields::interpolate(worker.stream, job);
            worker.stream.copy(values, job.out, some.size() * job.count * bytes_of<double>);
            worker.stream.synchronize_spinning();
            for (std::int64_t field = 0; field < some.size(); ++field) {
                for (std::int64_t n = 0; n < job.count; ++n)
                    results[n] = {entries[n].value.sample, values[field * job.count + n]};
                lists[some.begin + field]->put(first, results);
            }
        });
    });
}

void Sampler::add_outside(IndexedValues& list) const {
    located_.visit({mesh_.count(), mesh_.count() + 1}, [&](std::int64_t first, std::span<Indexed<Located>> entries) {
        std::vector<IndexedValue> results(entries.size());
        for (std::size_t n = 0; n < entries.size(); ++n) results[n] = {entries[n].value.sample, NAN};
        list.put(first, results);
    });
}

}  // namespace trajfield::fields
