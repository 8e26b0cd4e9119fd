#include "tests/support/hdf5_writer.hpp"

namespace trajfield::test {

using io::hdf5::check;
using io::hdf5::Handle;

constexpr std::string_view action = "write a test's input";

Hdf5Writer::Hdf5Writer(const std::string& path, hsize_t user_block_bytes, bool latest_format) {
    const auto held = io::hdf5::lock();
    const Handle creation(H5Pcreate(H5P_FILE_CREATE), action);
    check(H5Pset_userblock(creation, user_block_bytes), action);
    const Handle access(H5Pcreate(H5P_FILE_ACCESS), action);
    if (latest_format) check(H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST), action);
    file_ = Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access), action);
}

Handle Hdf5Writer::dataset(const std::string& name, const std::vector<hsize_t>& shape, std::span<const double> values,
                           const DatasetStyle& style) const {
    const auto held = io::hdf5::lock();
    const int rank = static_cast<int>(shape.size());
    const Handle space(H5Screate_simple(rank, shape.data(), style.limits.empty() ? nullptr : style.limits.data()),
                       action);
    const Handle links(H5Pcreate(H5P_LINK_CREATE), action);
    check(H5Pset_create_intermediate_group(links, 1), action);
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE), action);
    if (!style.chunk.empty()) check(H5Pset_chunk(creation, rank, style.chunk.data()), action);
    if (style.shuffle) check(H5Pset_shuffle(creation), action);
    if (style.deflate >= 0) check(H5Pset_deflate(creation, static_cast<unsigned>(style.deflate)), action);
    if (style.customise) style.customise(creation);
    Handle made(H5Dcreate2(file_, name.c_str(), style.type, space, links, creation, H5P_DEFAULT), action);
    if (values.empty()) return made;
    if (std::ssize(values) != H5Sget_simple_extent_npoints(space)) io::hdf5::fail("fit a test's values to their shape");
    check(H5Dwrite(made, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), action);
    return made;
}

void Hdf5Writer::attribute(const std::string& object, const std::string& name, hid_t stored, hid_t memory,
                           const void* value) const {
    const auto held = io::hdf5::lock();
    const Handle owner(H5Oopen(file_, object.c_str(), H5P_DEFAULT), action);
    const Handle space(H5Screate(H5S_SCALAR), action);
    const Handle made(H5Acreate2(owner, name.c_str(), stored, space, H5P_DEFAULT, H5P_DEFAULT), action);
    check(H5Awrite(made, memory, value), action);
}

void Hdf5Writer::text_attribute(const std::string& object, const std::string& name, const std::string& text,
                                bool variable_length) const {
    const auto held = io::hdf5::lock();
    const Handle type(H5Tcopy(H5T_C_S1), action);
    check(H5Tset_size(type, variable_length ? H5T_VARIABLE : text.size() + 1), action);
    const char* letters = text.c_str();
    attribute(object, name, type, type, variable_length ? static_cast<const void*>(&letters) : letters);
}

void Hdf5Writer::number_attribute(const std::string& object, const std::string& name, double value, hid_t type) const {
    attribute(object, name, type, H5T_NATIVE_DOUBLE, &value);
}

}  // namespace trajfield::test
