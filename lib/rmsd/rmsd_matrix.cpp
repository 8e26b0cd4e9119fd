#include "lib/rmsd/rmsd_matrix.hpp"

#include <spdlog/spdlog.h>

#include <limits>
#include <vector>

#include "kernels/runtime/error.hpp"
#include "lib/rmsd/bands.hpp"
#include "lib/rmsd/blocks.hpp"
#include "lib/run/byte_size.hpp"

namespace trajfield::rmsd {
namespace {

Job describe_job(const Options& options, const Inputs& inputs) {
    const Layout layout = !inputs.symmetric() ? Layout::rectangle
                          : options.condensed ? Layout::condensed
                                              : Layout::symmetric;
    const MatrixShape matrix{inputs.row_trajectory().frame_count(), inputs.column_trajectory().frame_count(), layout};
    constexpr std::int64_t most_frames = std::numeric_limits<decltype(Neighbor::index)>::max();
    if (const std::int64_t frames = std::max(matrix.rows, matrix.columns); frames > most_frames) {
        throw InputError("there are {} frames, and the limit is {}; use fewer with --step", frames, most_frames);
    }
    if (const std::int64_t others = matrix.columns - (inputs.symmetric() ? 1 : 0); options.neighbors > others) {
        throw InputError("--neighbors is {}, but a frame has only {} others to choose from", options.neighbors, others);
    }
    return {inputs.shape(), matrix, options.neighbors, options.precision};
}

/// The columns that a band needs. Those within it are cut like its rows, so that blocks on the diagonal are square.
std::vector<Range> column_pieces(const Job& job, Range band, std::int64_t block_frames) {
    std::vector<Range> pieces;
    const auto cut = [&](Range columns) {
        for (std::int64_t n = 0; n < columns.piece_count(block_frames); ++n) {
            pieces.push_back(columns.piece(n, block_frames));
        }
    };
    if (job.matrix.layout == Layout::symmetric) cut({0, band.begin});
    if (job.symmetric()) cut(band);
    cut({job.symmetric() ? band.end : 0, job.matrix.columns});
    return pieces;
}

/// The pairs that are computed, in all bands. A pair of a full matrix counts twice unless both its rows share a band.
double computed_pairs(const Job& job, std::int64_t band_rows) {
    if (job.matrix.layout != Layout::symmetric) return job.pairs();
    const auto pairs_among = [](std::int64_t n) { return static_cast<double>(n) * static_cast<double>(n - 1) / 2; };
    const std::int64_t whole_bands = job.matrix.rows / band_rows;
    return 2 * job.pairs() - static_cast<double>(whole_bands) * pairs_among(band_rows) -
           pairs_among(job.matrix.rows % band_rows);
}

class Pipeline {
public:
    Pipeline(Inputs& inputs, const Job& job, const Plan& plan, Report& report, Context& context)
        : job_(job),
          plan_(plan),
          report_(report),
          blocks_(plan.staging == Plan::Staging::slabs ? make_slab_blocks(inputs, job, plan, context)
                                                       : make_frame_blocks(inputs, plan, context)),
          band_(make_band(job, plan, context.stream())),
          progress_(context.progress("RMSD", computed_pairs(job, plan.band_rows), "pairs")),
          pacer_(context.stream(), progress_, context.timings()),
          outflow_(context.stream(), plan.output_slot_rows * row_bytes(job), context.timings()) {}

    Refinements run() {
        const Range all_rows{0, job_.matrix.rows};
        for (std::int64_t n = 0; n < all_rows.piece_count(plan_.band_rows); ++n) {
            run_band(all_rows.piece(n, plan_.band_rows));
        }
        pacer_.finish();
        outflow_.finish();
        return blocks_->refinements();
    }

private:
    void run_band(Range band) {
        band_->start(band);
        blocks_->sweep(band, column_pieces(job_, band, plan_.block_frames), [&](Range columns) {
            for (std::int64_t n = 0; n < band.piece_count(plan_.block_frames); ++n) {
                run_block(band, band.piece(n, plan_.block_frames), columns);
            }
        });
        for (std::int64_t n = 0; n < band.piece_count(plan_.output_slot_rows); ++n) {
            band_->send(band.piece(n, plan_.output_slot_rows), outflow_, report_);
        }
    }

    void run_block(Range band, Range rows, Range columns) {
        const bool within_band = job_.symmetric() && band.contains(columns);
        const bool below_diagonal = job_.symmetric() && columns.begin < rows.begin;
        if (within_band && below_diagonal) return;  // It is the mirror image of another.
        const bool triangle = within_band && rows == columns;
        const bool mirrored = within_band && job_.matrix.layout == Layout::symmetric;

        // The earlier frame of a pair always goes first, so that both its entries get the same bits.
        const Target target = band_->target(rows, columns);
        const Block block = below_diagonal ? Block{columns.size(), rows.size(), false, {}, target}
                                           : Block{rows.size(), columns.size(), triangle, target,
                                                   mirrored ? band_->target(columns, rows) : Target{}};
        const std::int64_t pairs = triangle ? rows.size() * (rows.size() - 1) / 2 : rows.size() * columns.size();
        pacer_.run(static_cast<double>(pairs), [&] {
            blocks_->compute(rows, columns, below_diagonal, block);
            band_->absorb(rows, columns);
            if (mirrored && !triangle) band_->absorb(columns, rows);
        });
    }

    Job job_;
    Plan plan_;
    Report& report_;
    std::unique_ptr<Blocks> blocks_;
    std::unique_ptr<Band> band_;
    Progress progress_;
    Pacer pacer_;
    Outflow outflow_;
};

}  // namespace

Summary run(const Options& options, Context& context) {
    context.start_device();
    const Stopwatch opening;
    Inputs inputs(options, context.pool());
    const Job job = describe_job(options, inputs);
    context.timings().add("open inputs", opening.seconds());

    Budget budget = context.budget();
    budget.take_host(inputs.limit_scratch(std::min(64 * MiB, budget.host() / 8)));
    Report report(options, inputs, job, context, budget);
    const Plan plan = make_plan(job, context.stream(), budget);
    spdlog::info("comparing {} x {} frames of {} atoms in {} precision", job.matrix.rows, job.matrix.columns,
                 job.shape.atoms, plan.mixed ? "mixed" : "double");
    spdlog::debug("{}", plan.describe());

    const Refinements refinements = Pipeline(inputs, job, plan, report, context).run();
    spdlog::debug("refined {} pairs in whole tiles and {} singly", refinements.in_tiles, refinements.singly);

    const Stopwatch committing;
    report.commit();
    context.timings().add("commit", committing.seconds());
    return {plan, refinements};
}

}  // namespace trajfield::rmsd
