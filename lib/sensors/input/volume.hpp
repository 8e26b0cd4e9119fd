#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "lib/io/hdf5/dataset.hpp"
#include "lib/sensors/grid/grid.hpp"

namespace trajfield::sensors {

io::hdf5::Shape without_ones(io::hdf5::Shape shape);

/// Whether an array of this shape has a value for each node of the box, with x last.
bool covers(const io::hdf5::Shape& shape, const Box& box);

/// Says which axis is taken as x, if the shape would fit a transposed array too.
void note_axis_order(const io::hdf5::Shape& shape, const std::string& source);

/// The values of one layer of chunks. Reading whole layers inflates each chunk once.
std::int64_t values_per_layer(const io::hdf5::Dataset& dataset);

/// A number for each node of a box on the grid, such as the sound speed. It is read a window at a time.
class Volume {
public:
    /// The same everywhere.
    explicit Volume(float constant) : constant_(constant) {}

    /// The array must cover one of the `boxes`, or be a single number.
    Volume(io::hdf5::Dataset dataset, const std::vector<Box>& boxes);

    /// From `FILE.h5:/path`, an HDF5 file with one dataset, or an npy array.
    static Volume open(const std::string& input, const std::vector<Box>& boxes);

    const std::string& quoted() const { return quoted_; }

    /// Empty if the number is the same everywhere.
    const Box& box() const { return box_; }

    /// The memory that reading takes.
    std::int64_t bytes() const { return window_values_ * std::int64_t{sizeof(float)} + scratch_bytes_; }

    /// Gives the values on a row of the grid, and NaN outside the box. Rows that come in the grid's order are fastest.
    void read(const Box& row, std::span<float> out);

    /// Frees the window.
    void release();

private:
    void choose_box(const io::hdf5::Shape& shape, const io::hdf5::StoredType& type, const std::vector<Box>& boxes);

    float constant_ = 0;
    std::string quoted_;
    Box box_;
    std::function<void(Range values, float* out, Scratch& scratch)> read_values_;
    std::int64_t window_values_ = 0;
    std::int64_t scratch_bytes_ = 0;
    Range window_;
    std::vector<float> values_;
    Scratch scratch_;
};

}  // namespace trajfield::sensors
