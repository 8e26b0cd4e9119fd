#include <fstream>
#include <sstream>

#include "lib/io/hdf5/handle.hpp"
#include "lib/share/journal.hpp"
#include "lib/share/merge.hpp"
#include "lib/share/part.hpp"
#include "tests/fuzz/targets.hpp"

namespace trajfield::fuzz {
namespace {

/// With right checksums, which no mutation would find.
std::string encode_lines(std::string_view description) {
    std::string stream;
    std::istringstream lines{std::string(description)};
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with('!')) {
            stream += line.substr(1);
            continue;
        }
        std::string name;
        std::string text;
        Range range;
        std::istringstream words(line);
        std::getline(words >> name >> range.begin >> range.end >> std::ws, text);
        const std::vector<std::byte> encoded = encode_record(text_record(name, text, range), true);
        stream.append(reinterpret_cast<const char*>(encoded.data()), encoded.size());
    }
    return stream;
}

void take_record(const Record& record) {
    attempt([&] { record.values<std::int16_t>({0, 100}); });
}

void use_as_checkpoint(const std::string& stream) {
    Settings settings;
    settings.threads = 1;
    settings.sharing.checkpoint_path = "checkpoint";
    const std::array<char, 32> magic{"trajfield checkpoint\n"};
    const std::array<std::int64_t, 2> version_and_end{1, 48 + std::ssize(stream)};
    std::ofstream file("checkpoint", std::ios::binary);
    file.write(magic.data(), magic.size()).write(reinterpret_cast<const char*>(version_and_end.data()), 16);
    file << stream << std::flush;

    Context context(settings);
    Journal journal({{"sum", "u=peptide.pdb:/u"}, {{"peptide.pdb", 3, 7}}, "", {}}, context);
    journal.read_state(take_record);
    journal.read_log(take_record);
    journal.save({0, 1}, [](const RecordSink&) {});
}

void use_as_part(const std::string& stream) {
    const std::string path = "part.h5";
    write_described_hdf5(
        path, fmt::format("/@shard_count i8 - 1\n/@format_version i8 - 1\nrecords i8 {}", stream.size() / 8));
    {
        const auto held = io::hdf5::lock();
        const io::hdf5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT), path);
        const io::hdf5::Handle records(H5Dopen2(file, "records", H5P_DEFAULT), path);
        io::hdf5::check(H5Dwrite(records, H5T_STD_I64LE, H5S_ALL, H5S_ALL, H5P_DEFAULT, stream.data()), path);
    }
    attempt([&] { find_sharded_command({path}, ""); }, [&] { read_part(path, take_record, take_record); });
}

}  // namespace

void read_described_records(std::string_view description) {
    attempt([&] {
        const std::string stream = encode_lines(description);
        attempt([&] { use_as_checkpoint(stream); }, [&] { use_as_part(stream); });
    });
}

}  // namespace trajfield::fuzz
