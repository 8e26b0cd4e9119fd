#include "kernels/pme/dumps.hpp"

#include "kernels/runtime/for_each.hpp"

namespace trajfield::pme {

template <class Functor>
void reorder(Stream& stream, std::int64_t count, const Functor& functor) {
    for_each(stream, count, functor);
}

template void reorder(Stream&, std::int64_t, const NamdGrid<float>&);
template void reorder(Stream&, std::int64_t, const NamdGrid<double>&);
template void reorder(Stream&, std::int64_t, const NamdSpectrum<float>&);
template void reorder(Stream&, std::int64_t, const NamdSpectrum<double>&);

}  // namespace trajfield::pme
