#include "kernels/fields/kernel.hpp"

#include <bit>

#include "kernels/runtime/nvrtc.hpp"

namespace trajfield::fields {
namespace {

class Compiled final : public Kernel {
public:
    Compiled(const Stream& stream, const Program& program, const CudaSource& source)
        : function_(stream, compile_cuda(source.text, stream.gpu()->compute_capability), "run"),
          reduces_(program.reduction_count > 0),
          round_points_(std::int64_t{CudaSource::block_threads} * source.points_in_flight),
          array_count_(program.array_count),
          uniform_count_(program.uniform_count) {}

    void run(Stream& stream, const Batch& batch) const override {
        // Tiles matter only to reductions, and short blocks keep the accesses of all multiprocessors close together.
        const std::int64_t block_points = reduces_ ? batch.tile_points : round_points_;
        std::vector<std::int64_t> words{batch.points.begin, batch.points.size(), block_points,
                                        std::bit_cast<std::int64_t>(batch.partials)};
        for (void* array : batch.arrays.first(array_count_)) words.push_back(std::bit_cast<std::int64_t>(array));
        for (const double x : batch.uniforms.first(uniform_count_)) words.push_back(std::bit_cast<std::int64_t>(x));
        function_.launch(stream, batch.points.piece_count(block_points), CudaSource::block_threads, words.data());
    }

private:
    CudaFunction function_;
    bool reduces_;
    std::int64_t round_points_;
    int array_count_;
    int uniform_count_;
};

}  // namespace

double apply(Op op, double a, double b, double c) {
    double result = 0;
    with_operation(op, [&](auto formula) { result = formula(a, b, c); });
    return result;
}

std::unique_ptr<Kernel> make_kernel(const Stream& stream, const Program& program) {
    if (stream.gpu()) return std::make_unique<Compiled>(stream, program, cuda_source(program));
    return detail::make_interpreter(program);
}

std::int64_t usual_batch_bytes(const Stream& stream) {
    return stream.gpu() ? 4 << 20 : 512 << 10;
}

}  // namespace trajfield::fields
