#pragma once

#include <map>
#include <span>

#include "lib/io/output/outputs.hpp"
#include "lib/run/context.hpp"
#include "lib/sensors/table.hpp"

namespace trajfield::sensors {

/// Takes results as they are made. One that comes in order goes straight to its datasets; whatever is needed later, or
/// in another order, waits in its store.
class Report {
public:
    /// Opens the outputs, and takes the memory for them. The stores' is not taken.
    Report(Job& job, io::Outputs& outputs, Context& context, Budget& budget);

    /// The stores' memory, which they can give up until the first `put`.
    std::int64_t store_bytes() const { return store_bytes_; }
    void move_stores_to_disk();

    /// For a result whose rows will come in several parts.
    void expect_out_of_order(Result& result);

    /// Some rows of some points. Calls come from one thread at a time.
    void put(Result& result, Range rows, Range points, std::span<const float> values);

    /// Writes all the rest, and commits.
    void finish();

private:
    /// An array of the outputs that holds some of a result's points.
    struct Part {
        std::string array;
        Range points;
    };

    void add_arrays(const Result& result);
    void choose_npy_results();
    void warn_of_unwritten() const;
    void take_dataset_memory(bool compressed, Budget& budget) const;
    void make_stores(const Budget& budget);
    void keep_on_disk(Result& result);
    void append(const Result& result, Range rows, Range points, std::span<const float> values);
    std::vector<Focus> report_foci();

    Job& job_;
    io::Outputs& outputs_;
    io::ResultLayout layout_;
    std::optional<Table> table_;
    Result* plotted_ = nullptr;
    std::vector<Result*> npy_results_;
    std::map<const Result*, std::vector<Part>> parts_;
    std::vector<const Result*> out_of_order_;
    io::StoreRoom disk_;
    std::vector<Result*> in_memory_;
    std::int64_t store_bytes_ = 0;
};

}  // namespace trajfield::sensors
