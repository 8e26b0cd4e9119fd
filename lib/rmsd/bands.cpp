#include "lib/rmsd/bands.hpp"

#include <algorithm>

namespace trajfield::rmsd {
namespace {

class MatrixBand final : public Band {
public:
    MatrixBand(MatrixShape matrix, std::int64_t rows, Stream& stream)
        : matrix_(matrix), stream_(stream), values_(stream, rows * matrix.columns) {}

    void start(Range rows) override { first_row_ = rows.begin; }

    Target target(Range rows, Range columns) override {
        return {values_.device() + (rows.begin - first_row_) * matrix_.columns + columns.begin, matrix_.columns};
    }

    void absorb(Range, Range) override {}

    void send(Range rows, Outflow& outflow, Report& report) override {
        outflow.send<float>(
            matrix_.offset(rows.end) - matrix_.offset(rows.begin),
            [&](float* packed) { pack_rows(stream_, {matrix_, rows, target(rows, {}), packed}); },
            [rows, &report](std::span<const float> values) { report.add_rows(rows, values); });
    }

private:
    MatrixShape matrix_;
    Stream& stream_;
    Buffer<float> values_;
    std::int64_t first_row_ = 0;
};

class NeighborBand final : public Band {
public:
    NeighborBand(const Job& job, std::int64_t rows, std::int64_t block_pairs, Stream& stream)
        : symmetric_(job.symmetric()),
          count_(job.neighbors),
          stream_(stream),
          heaps_(stream, rows * count_),
          upper_(stream, block_pairs),
          lower_(stream, symmetric_ ? block_pairs : 0) {}

    void start(Range rows) override {
        first_row_ = rows.begin;
        stream_.fill(heaps_.device(), no_neighbor_byte, heaps_.bytes());
    }

    Target target(Range rows, Range columns) override {
        return {(symmetric_ && rows.begin > columns.begin ? lower_ : upper_).device(), columns.size()};
    }

    void absorb(Range rows, Range columns) override {
        offer_neighbors(stream_, {rows, columns, symmetric_, target(rows, columns), heaps_of(rows), count_});
    }

    void send(Range rows, Outflow& outflow, Report& report) override {
        outflow.send<Neighbor>(
            rows.size() * count_,
            [&](Neighbor* sorted) { sort_neighbors(stream_, rows.size(), {heaps_of(rows), count_, sorted}); },
            [rows, &report](std::span<const Neighbor> neighbors) { report.add_neighbors(rows, neighbors); });
    }

private:
    Neighbor* heaps_of(Range rows) const { return heaps_.device() + (rows.begin - first_row_) * count_; }

    bool symmetric_;
    std::int64_t count_;
    Stream& stream_;
    Buffer<Neighbor> heaps_;
    Buffer<float> upper_;
    Buffer<float> lower_;
    std::int64_t first_row_ = 0;
};

}  // namespace

std::unique_ptr<Band> make_band(const Job& job, const Plan& plan, Stream& stream) {
    const std::int64_t rows = std::min(plan.band_rows, job.matrix.rows);
    if (job.neighbors == 0) return std::make_unique<MatrixBand>(job.matrix, rows, stream);
    return std::make_unique<NeighborBand>(job, rows, block_pairs(job, plan), stream);
}

}  // namespace trajfield::rmsd
