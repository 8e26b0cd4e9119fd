#pragma once

#include <dlfcn.h>

#include <string>

#include "kernels/runtime/error.hpp"

namespace trajfield {

/// One of CUDA's libraries, loaded on first use and kept: a program linked to it could not start where it is missing.
class SharedLibrary {
public:
    /// Looks on the library path, and then in `directory`.
    SharedLibrary(const std::string& name, const std::string& directory) : name_(name) {
        for (const std::string& path : {name, fmt::format("{}/{}", directory, name)}) {
            if (handle_ == nullptr) handle_ = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
        }
        if (handle_ != nullptr) return;
        throw Error("{} cannot be loaded; add CUDA's libraries to LD_LIBRARY_PATH, or use --device cpu", name);
    }

    template <class Function>
    Function* find(const char* name) const {
        void* address = ::dlsym(handle_, name);
        if (address == nullptr) throw Error("{} lacks {}; use a newer CUDA, or --device cpu", name_, name);
        return reinterpret_cast<Function*>(address);
    }

private:
    std::string name_;
    void* handle_ = nullptr;
};

}  // namespace trajfield
