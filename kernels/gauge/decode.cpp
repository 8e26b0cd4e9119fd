#include "kernels/gauge/decode.hpp"

#include "kernels/runtime/for_each.hpp"

namespace trajfield::gauge {

void decode_sites(Stream& stream, std::int64_t count, const DecodeSites& job) {
    for_each(stream, count, job);
}

}  // namespace trajfield::gauge
