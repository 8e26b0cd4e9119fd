#include "lib/gauge/rewrite/field_edit.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "lib/gauge/field/measure_file.hpp"
#include "lib/run/machine.hpp"

namespace trajfield::gauge {
namespace {

/// Whether an entry would be false of the changed field: its logical file name, or a text that states its averages.
bool describes_the_links(const GaugeMetadata::Entry& entry) {
    const std::string text = to_upper(entry.first + ' ' + entry.second);
    return entry.first.ends_with("ildg-data-lfn") || text.find("PLAQ") != npos || text.find("LINKTR") != npos ||
           text.find("LINK_TRACE") != npos;
}

GaugeMetadata edited_metadata(const GaugeMetadata& original, const std::string& description) {
    GaugeMetadata metadata;
    for (const auto& entry : original.entries()) {
        if (!describes_the_links(entry)) metadata.add(entry.first, entry.second);
    }
    metadata.add_processing(fmt::format("trajfield {}: {}", version(), description));
    return metadata;
}

/// The new numbers are computed in double, so whichever precision an output has, they are rounded to it. And the
/// description is kept even with `--drop-metadata`.
GaugeOutputOptions for_new_numbers(GaugeOutputOptions options) {
    options.already_rounded = true;
    options.drop_metadata = false;
    return options;
}

}  // namespace

Budget fresh_budget(Context& context) {
    release_freed_memory();
    return context.budget();
}

FieldEdit::FieldEdit(const FileJob& job, const std::string& description, Context& context)
    : context_(context),
      writer_(for_new_numbers(job.writing), job.outputs, {job.input}, context),
      reader_(job.open(writer_, context.pool())) {
    GaugeField field = static_cast<const GaugeField&>(reader_.header());
    field.metadata = edited_metadata(job.writing.drop_metadata ? GaugeMetadata() : field.metadata, description);
    writer_.open(field);
}

ResidentField& FieldEdit::load(Budget budget, std::int64_t work_bytes, std::string_view activity) {
    budget.take_host(writer_.buffer_bytes());
    budget.take_mirrored(FieldBuffer::download_bytes(lattice()));
    const Budget loading = ResidentField::require_room(reader_, budget, work_bytes, activity);
    field_.emplace(reader_, context_.stream(), loading, context_.timings());
    before_ = field_->measure_links();
    verify_measured(reader_, before_);
    return *field_;
}

void FieldEdit::commit(const std::function<void()>& then) {
    field_->links().download(context_.stream(), context_.timings(), [&](auto links) { writer_.write(links); });
    field_.reset();
    writer_.commit([&](GaugeReader& written) { return averages(written, context_); }, then);
}

}  // namespace trajfield::gauge
