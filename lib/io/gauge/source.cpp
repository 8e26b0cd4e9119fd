#include "lib/io/gauge/source.hpp"

#include "kernels/runtime/error.hpp"
#include "lib/io/gauge/formats.hpp"
#include "lib/io/gauge/payload.hpp"
#include "lib/io/npy.hpp"
#include "lib/io/text_reader.hpp"

namespace trajfield::io {
namespace {

using Open = std::unique_ptr<GaugeSource> (*)(InputFile, const GaugeInputOptions&);

Open opener_for(const InputFile& file) {
    const std::string head = file.head(256);
    if (is_lime(head)) return open_lime;
    if (is_nersc(head)) return open_nersc;
    if (is_milc(head)) return open_milc;
    return is_openqcd(head, file.size()) ? open_openqcd : nullptr;
}

std::unique_ptr<GaugeSource> open_raw(InputFile file, const gauge::Lattice& lattice) {
    GaugeHeader header;
    header.lattice = lattice;
    const std::int64_t bytes = file.size();
    fit_payload(file, {0, bytes}, header);
    header.big_endian = looks_big_endian(file, header);
    return make_payload_source(std::move(file), std::move(header), bytes);
}

}  // namespace

bool is_gauge_file(const InputFile& file) {
    return opener_for(file) != nullptr;
}

std::unique_ptr<GaugeSource> open_gauge_source(const std::string& input, const GaugeInputOptions& options) {
    const auto path = hdf5::split_dataset_path(input);
    InputFile file(path.file);
    if (!path.object.empty() || hdf5::is_hdf5(file)) {
        auto packed = try_open_packed(path, options);
        return packed ? std::move(packed) : open_hdf5_links(path, options);
    }
    if (is_npy(file)) return open_npy_links(input, options);
    if (const Open open = opener_for(file)) return open(std::move(file), options);
    if (file.size() == 0) throw InputError("'{}' is empty", input);
    if (options.dims) return open_raw(std::move(file), *options.dims);
    refuse_compressed(input, file.head(16));
    throw InputError(
        "'{}' is not an ILDG, SciDAC, NERSC, MILC, openQCD, HDF5 or npy file; if it holds links and nothing "
        "else, give --dims X,Y,Z,T",
        input);
}

}  // namespace trajfield::io
