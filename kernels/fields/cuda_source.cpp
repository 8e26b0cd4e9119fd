#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <set>

#include "kernels/fields/kernel.hpp"

namespace trajfield::fields {
namespace {

#define QUOTED(name, formula) #formula,
constexpr const char* formulas[] = {FIELD_OPERATIONS(QUOTED)};
#undef QUOTED

/// Each thread reduces its share of a tile, then each warp its threads, and then one thread the warps.
constexpr const char* prelude = R"(
#undef NAN
#define NAN __longlong_as_double(0x7ff8000000000000)

struct Partial { double value; long long place, non_finite; };

struct Sum {
    static __device__ double start() { return 0; }
    static __device__ void join(double& value, int&, double x, int) { value += x; }
};

struct Least {
    static __device__ double start() { return __longlong_as_double(0x7ff0000000000000); }
    static __device__ void join(double& value, int& place, double x, int i) {
        const bool wins = value != value ? x != x && i < place : !(x >= value) || (x == value && i < place);
        value = wins ? x : value;
        place = wins ? i : place;
    }
};

template <class Rule>
struct Reduction {
    double value = Rule::start();
    int place = threadIdx.x;
    int non_finite = 0;

    __device__ void add(double x, int i) {
        Rule::join(value, place, x, i);
        non_finite += (__double2hiint(x) & 0x7ff00000) == 0x7ff00000;
    }

    __device__ void finish(Partial* out, long long first) { finish(value, place, non_finite, out, first); }

    static __device__ __noinline__ void finish(double value, int place, int non_finite, Partial* out, long long first) {
        __shared__ Partial warps[threads / 32];
        for (int step = 16; step > 0; step /= 2) {
            Rule::join(value, place, __shfl_down_sync(~0U, value, step), __shfl_down_sync(~0U, place, step));
            non_finite += __shfl_down_sync(~0U, non_finite, step);
        }
        __syncthreads();
        if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = {value, place, non_finite};
        __syncthreads();
        if (threadIdx.x != 0) return;
        for (int warp = 1; warp < threads / 32; ++warp) {
            Rule::join(value, place, warps[warp].value, int(warps[warp].place));
            non_finite += int(warps[warp].non_finite);
        }
        *out = {value, first + place, non_finite};
    }
};

template <int n>
struct Width { static constexpr int value = n; };
)";

/// All the loads of a round are issued before any is used. Only the ragged end goes point by point.
constexpr const char* skeleton = R"(
struct Batch {{ long long first, count, block_points; Partial* partials; {slots}}};

extern "C" __global__ void __launch_bounds__(threads) run(const Batch batch) {{
    const long long begin = blockIdx.x * batch.block_points;
    const int count = int(min(batch.block_points, batch.count - begin));
{starts}
    const auto at = [&](auto width, int j) {{
        constexpr int n = decltype(width)::value;
{loads}
        #pragma unroll
        for (int k = 0; k < n; ++k) {{
            const int i = j + k * threads;
{body}
        }}
    }};
    int j = threadIdx.x;
    #pragma unroll 1
    for (; j + ({width} - 1) * threads < count; j += {width} * threads) at(Width<{width}>(), j);
    #pragma unroll 1
    for (; {width} > 1 && j < count; j += threads) at(Width<1>(), j);
{ends}
}}
)";

struct Parts {
    std::set<Op> operations;
    std::string starts;
    std::string loads;
    std::string body;
    std::string ends;
};

/// Long routines are called, not inlined: a hundred copies of `pow` would take minutes to compile.
std::string definition(Op op) {
    const bool is_long = op == Op::quotient || op == Op::modulo || op >= Op::cbrt;
    return fmt::format("__device__ {} double f{}(double a, double b = 0, double c = 0) {{ return {}; }}\n",
                       is_long ? "__noinline__" : "__forceinline__", static_cast<int>(op),
                       formulas[static_cast<int>(op)]);
}

std::string computation(const Step& step) {
    const auto operands = std::span(step.operands.begin(), std::ranges::find(step.operands, -1));
    return fmt::format("f{}(v{})", static_cast<int>(step.op), fmt::join(operands, ", v"));
}

void write_step(Parts& parts, const Program& program, std::size_t n) {
    const Step& step = program.steps[n];
    const auto define = [&](const std::string& value) {
        parts.body += fmt::format("const double v{} = {};\n", n, value);
    };
    const char* type = step.is_double ? "double" : "float";
    const std::string array = fmt::format("(({}*)batch.arrays[{}] + begin)", type, step.slot);
    switch (step.kind) {
        case Step::Kind::constant:
            return define(fmt::format("__longlong_as_double({:#x}ULL)", std::bit_cast<std::uint64_t>(step.value)));
        case Step::Kind::uniform:
            return define(fmt::format("batch.uniforms[{}]", step.slot));
        case Step::Kind::index:
            return define("double(batch.first + begin + i)");
        case Step::Kind::compute:
            parts.operations.insert(step.op);
            return define(computation(step));
        case Step::Kind::load:
            parts.loads += fmt::format(
                "{0} in{1}[n];\n#pragma unroll\nfor (int k = 0; k < n; ++k) in{1}[k] = {2}[j + k * threads];\n", type,
                n, array);
            return define(fmt::format("in{}[k]", n));
        case Step::Kind::store:
            parts.body += fmt::format("{}[i] = {}(v{});\n", array, type, step.operands[0]);
            return;
        case Step::Kind::sum:
        case Step::Kind::least:
            parts.starts += fmt::format("Reduction<{}> r{};\n", step.kind == Step::Kind::sum ? "Sum" : "Least", n);
            parts.body += fmt::format("r{}.add(v{}, i);\n", n, step.operands[0]);
            parts.ends += fmt::format("r{}.finish(batch.partials + blockIdx.x * {}LL + {}, batch.first + begin);\n", n,
                                      program.reduction_count, step.slot);
            return;
    }
}

/// Enough loads in flight to hide the memory's latency. A long program has other work to do that, and would only take
/// longer to compile.
int points_in_flight(const Program& program) {
    if (program.steps.size() > 100) return 1;
    int bytes = 0;
    for (const Step& step : program.steps) bytes += step.kind != Step::Kind::load ? 0 : step.is_double ? 8 : 4;
    return program.steps.size() > 40 || bytes > 32 ? 2 : bytes > 12 ? 4 : 8;
}

}  // namespace

CudaSource cuda_source(const Program& program) {
    Parts parts;
    for (std::size_t n = 0; n < program.steps.size(); ++n) write_step(parts, program, n);
    std::string slots;
    if (program.array_count > 0) slots += fmt::format("void* arrays[{}]; ", program.array_count);
    if (program.uniform_count > 0) slots += fmt::format("double uniforms[{}]; ", program.uniform_count);
    const int width = points_in_flight(program);
    std::string text = fmt::format("constexpr int threads = {};\n", CudaSource::block_threads) + prelude;
    for (const Op op : parts.operations) text += definition(op);
    return {text + fmt::format(fmt::runtime(skeleton), fmt::arg("slots", slots), fmt::arg("starts", parts.starts),
                               fmt::arg("loads", parts.loads), fmt::arg("body", parts.body),
                               fmt::arg("ends", parts.ends), fmt::arg("width", width)),
            width};
}

}  // namespace trajfield::fields
