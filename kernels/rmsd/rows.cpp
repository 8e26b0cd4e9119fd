#include "kernels/rmsd/rows.hpp"

#include "kernels/runtime/for_each.hpp"

namespace trajfield::rmsd {

void pack_rows(Stream& stream, const PackRows& rows) {
    for_each_team(stream, rows.rows.size() * rows.stretches(), rows);
}

void offer_neighbors(Stream& stream, const OfferNeighbors& block) {
    for_each_team(stream, block.rows.size(), block);
}

void sort_neighbors(Stream& stream, std::int64_t rows, const SortNeighbors& heaps) {
    for_each(stream, rows, heaps);
}

}  // namespace trajfield::rmsd
