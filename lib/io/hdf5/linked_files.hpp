#pragma once

#include <string>
#include <vector>

#include "lib/io/hdf5/handle.hpp"
#include "lib/io/hdf5/slab.hpp"

namespace trajfield::io::hdf5 {

/// The files of these inputs (`FILE` or `FILE.h5:/path`), each once. After them come those that hold some of their
/// data: behind external links, virtual datasets and external storage. A name that is a pattern, or leads nowhere, is
/// given as it is stored.
std::vector<std::string> files_behind(const std::vector<std::string>& inputs);

/// A source of a virtual dataset that is not there. The library would give fill values in its place.
struct MissingSource {
    std::string name;           ///< "run.h5:/x"
    std::vector<Range> bounds;  ///< Of the values that it should hold, on each axis.

    bool touches(const Slab& slab) const;
};

/// Sources of unlimited extent are not looked for, as they may be yet to come; nor are any under HDF5_VDS_PREFIX.
std::vector<MissingSource> missing_sources(hid_t dataset, const std::string& action);

}  // namespace trajfield::io::hdf5
