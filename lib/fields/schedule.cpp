#include "lib/fields/schedule.hpp"

#include <algorithm>
#include <map>

namespace trajfield::fields {
namespace {

/// The jobs that go over fields of one shape.
struct Candidate {
    std::vector<Id> ready;
    bool has_waiting = false;
    bool is_awaited = false;
};

std::map<Shape, Candidate> candidates(const Graph& graph, const std::vector<Id>& jobs) {
    // A statistic holds up nothing in its own sweep. So a variance shares the pass that replaces the mean it reads.
    const auto holds_up = [&](Id id) {
        return graph[id].kind != Kind::statistic && std::ranges::binary_search(jobs, id);
    };
    std::vector<char> waits(graph.size());
    std::vector<Id> operands;
    for (const Id id : graph.reach(jobs)) {
        waits[id] = static_cast<char>(std::ranges::any_of(
            graph[id].operands, [&](Id operand) { return waits[operand] != 0 || holds_up(operand); }));
        operands.insert(operands.end(), graph[id].operands.begin(), graph[id].operands.end());
    }
    std::map<Shape, Candidate> by_shape;
    for (const Id job : jobs) {
        Candidate& candidate = by_shape[*graph[graph[job].operands[0]].shape];
        candidate.has_waiting |= waits[job] != 0;
        if (waits[job] != 0) continue;
        candidate.ready.push_back(job);
        candidate.is_awaited |= holds_up(job) && std::ranges::count(operands, job) > 0;
    }
    return by_shape;
}

/// Each pass does all that is ready for one shape. A shape with jobs that still wait is put off while it can be, and
/// else the smallest goes first: a mask before the field that it picks from.
std::vector<Pass> order(const Graph& graph, std::vector<Id> jobs) {
    std::ranges::sort(jobs);
    std::vector<Pass> passes;
    while (!jobs.empty()) {
        const auto by_shape = candidates(graph, jobs);
        const Candidate& best =
            std::ranges::min_element(by_shape, {}, [](const auto& entry) {
                const auto& [shape, it] = entry;
                return std::tuple(it.ready.empty(), it.has_waiting, !it.is_awaited, point_count(shape));
            })->second;
        passes.push_back(make_pass(graph, best.ready));
        std::erase_if(jobs, [&](Id job) { return std::ranges::count(best.ready, job) > 0; });
    }
    return passes;
}

Sweep make_sweep(const Graph& graph, const std::vector<Id>& roots, int number) {
    Sweep sweep;
    std::vector<Id> first;
    std::vector<Id> repeated;
    std::vector<Id> wanted;
    for (const Id id : graph.reach(roots)) {
        const Node& node = graph[id];
        if (node.kind == Kind::statistic) {
            if (node.sweep != number + 1) continue;
            (node.shape ? repeated : sweep.statistics).push_back(id);
            wanted.push_back(node.operands[0]);
        } else if (node.sweep == number) {
            if (node.is_job() && !node.varies) first.push_back(id);
            if (node.varies && std::ranges::count(roots, id) > 0) wanted.push_back(id);
        }
    }
    // Nothing of a snapshot outlasts it, so a later sweep does again what it needs of an earlier one.
    for (const Id id : graph.reach(wanted, [](const Node& node) { return node.varies; })) {
        if (graph[id].is_job() && graph[id].varies) repeated.push_back(id);
    }
    sweep.first = order(graph, first);
    sweep.repeated = order(graph, repeated);
    sweep.visits_snapshots = !wanted.empty();
    return sweep;
}

}  // namespace

std::vector<Sweep> schedule(const Graph& graph, const std::vector<Id>& roots) {
    int last = 0;
    for (const Id root : roots) last = std::max(last, graph[root].sweep);
    std::vector<Sweep> sweeps;
    for (int number = 0; number <= last; ++number) sweeps.push_back(make_sweep(graph, roots, number));
    return sweeps;
}

}  // namespace trajfield::fields
