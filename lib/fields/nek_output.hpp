#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lib/fields/inputs.hpp"
#include "lib/io/output/output_request.hpp"

namespace trajfield::fields {

/// Takes the names of field files out of a request: `NAME0.f00000`, `NAME.fld` and `NAME.nek5000`.
std::vector<std::string> take_nek_paths(io::OutputRequest& request);

/// A result that has a value at each point of the elements.
struct NekResult {
    std::string name;
    bool is_vector = false;  ///< Has three components, of which a 2-D file's velocity takes the first two.
    bool varies = false;     ///< Has values for each snapshot.
};

/// Results as Nek5000 field files, one for each snapshot, with the mesh and an index. They appear together at `commit`.
class NekOutput {
public:
    /// `type` is float32 or float64. Refuses inputs without elements, no results, and a file that is also an input.
    NekOutput(const std::string& path, const Inputs& inputs, const std::vector<NekResult>& results,
              io::ElementType type);
    ~NekOutput();

    /// The next values, of the type given above, of one component of a result: snapshot after snapshot, in pieces of
    /// any size. Append matching pieces of a vector's components in turn, and likewise of u, v and w, for those of one
    /// are held in memory until the others have come. Calls come from one thread at a time.
    void append(std::size_t result, int component, std::span<const std::byte> values);

    /// Checks that all is there, and makes the files durable. Call before the other outputs are committed.
    void finish();

    void commit();

private:
    class Series;

    std::unique_ptr<Series> series_;
};

}  // namespace trajfield::fields
