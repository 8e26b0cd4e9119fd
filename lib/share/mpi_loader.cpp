#include <dlfcn.h>

#include <filesystem>

#include "kernels/runtime/error.hpp"
#include "lib/share/transport.hpp"

namespace trajfield {

const char* mpi_build_description() {
    return TRAJFIELD_MPI_BUILD;
}

// A command that linked MPI itself could not start where MPI's libraries are not loaded, as on many login nodes.
std::unique_ptr<Transport> start_mpi() {
    if (std::string_view(mpi_build_description()) == "none") {
        throw Error("this trajfield was built without MPI; build it where CMake finds MPI, or leave out --mpi");
    }
    const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    auto module = programs / TRAJFIELD_MPI_MODULE;
    if (!std::filesystem::exists(module)) module = programs / "../lib/trajfield/mpi.so";  // As in a build tree.
    // MPI's own plugins need its symbols.
    void* handle = ::dlopen(module.lexically_normal().c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* start = handle != nullptr ? ::dlsym(handle, "trajfield_start_mpi") : nullptr;
    if (start == nullptr) {
        throw Error("cannot load MPI: {}; install or load the MPI that trajfield was built with ({})", ::dlerror(),
                    mpi_build_description());
    }
    return std::unique_ptr<Transport>(reinterpret_cast<decltype(&trajfield_start_mpi)>(start)());
}

}  // namespace trajfield
