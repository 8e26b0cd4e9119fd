#include "lib/md/frames/frame_choice.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "kernels/runtime/error.hpp"
#include "lib/md/frames/restarts.hpp"

namespace trajfield::md {
namespace {

void check_usage(const FrameChoice& choice) {
    if (choice.step < 1) throw UsageError("--step must be 1 or more, not {}", choice.step);
    if (choice.first < 0) throw UsageError("--first must be 0 or more, not {}", choice.first);
    if (choice.last && *choice.last < choice.first) {
        throw UsageError("--last {} lies before --first {}; frames count from 0", *choice.last, choice.first);
    }
    if (choice.begin_ps && choice.end_ps && *choice.end_ps < *choice.begin_ps) {
        throw UsageError("--end {:g} ps lies before --begin {:g} ps", *choice.end_ps, *choice.begin_ps);
    }
}

std::int64_t frames_in(const std::vector<TimeRun>& runs) {
    std::int64_t total = 0;
    for (const TimeRun& run : runs) total += run.frames.size();
    return total;
}

std::string holder_of(const JoinedFiles& files) {
    return files.size() == 1 ? fmt::format("'{}' holds", files.input(0))
                             : fmt::format("the {} files from '{}' on hold", files.size(), files.input(0));
}

void check_numbers(const JoinedFiles& files, const std::vector<TimeRun>& runs, const FrameChoice& choice) {
    std::int64_t total = 0;
    auto run = runs.begin();
    for (std::size_t file = 0; file < files.size(); ++file) {
        for (; run != runs.end() && run->file == file; ++run) total += run->frames.size();
        const std::string& damage = files.summary(file).damage;
        if (damage.empty() || choice.last.value_or(total) < total) continue;
        throw InputError("{}; no later frame can be found, so stop before it with --last {}", damage, total - 1);
    }
    if (total == 0)
        throw InputError("{} no whole frame; check that the run got as far as writing one", holder_of(files));
    const std::int64_t last = choice.last.value_or(total - 1);
    if (choice.first < total && last < total) return;
    const bool first_is_beyond = choice.first >= total;
    throw InputError("{} {} is beyond the end: {} {} frames, numbered 0 to {}", first_is_beyond ? "--first" : "--last",
                     first_is_beyond ? choice.first : last, holder_of(files), total, total - 1);
}

/// The frames of a run that `--skip`, `--begin` and `--end` leave.
Range frames_in_time(const JoinedFiles& files, const TimeRun& run, const FrameChoice& choice) {
    Range frames{std::max(run.frames.begin, choice.skip), run.frames.end};
    if (frames.empty() || (!choice.begin_ps && !choice.end_ps)) return frames;
    if (!run.has_times() && !choice.dt_ps) {
        throw InputError(
            "'{}' holds no times that can be trusted, which --begin and --end need; give the time between frames "
            "with --dt, or use --skip, --first and --last",
            files.input(run.file));
    }
    const double begin = choice.begin_ps.value_or(-1e300);
    const double end = choice.end_ps.value_or(1e300);
    if (!choice.dt_ps) return frames_between(*files.opened(run.file), frames, begin, end);
    const auto first_from = [&](double frame) {
        return static_cast<std::int64_t>(
            std::clamp(std::ceil(frame), static_cast<double>(frames.begin), static_cast<double>(frames.end)));
    };
    return {first_from(begin / *choice.dt_ps - 1e-6), first_from(end / *choice.dt_ps + 1e-6)};
}

const char* limits_of(const FrameChoice& choice) {
    return choice.begin_ps || choice.end_ps ? "--begin and --end" : "--skip";
}

[[noreturn]] void refuse_empty_choice(const JoinedFiles& files, const std::vector<TimeRun>& runs,
                                      const FrameChoice& choice) {
    const auto time_of = [&](const TimeRun& run, std::int64_t frame) {
        return choice.dt_ps ? *choice.dt_ps * static_cast<double>(frame)
                            : files.opened(run.file)->time_ps(frame).value_or(0);
    };
    const bool has_times = choice.dt_ps || (runs.front().has_times() && runs.back().has_times());
    throw InputError("no frame is left by {}: {} {} frames{}", limits_of(choice), holder_of(files), frames_in(runs),
                     has_times ? fmt::format(", from {:g} to {:g} ps", time_of(runs.front(), runs.front().frames.begin),
                                             time_of(runs.back(), runs.back().frames.end - 1))
                               : "");
}

}  // namespace

ChosenFrames choose_frames(const JoinedFiles& files, const FrameChoice& choice) {
    check_usage(choice);
    const std::vector<TimeRun> stored = find_time_runs(files);
    const std::vector<TimeRun> once = choice.keep_repeats ? stored : without_repeats(files, stored);
    const std::vector<TimeRun> runs = without_holes(files, once, choice.drop_unwritten);
    check_numbers(files, runs, choice);
    const std::int64_t total = frames_in(runs);
    const std::int64_t step = std::min(choice.step, total);

    ChosenFrames chosen{{}, true, frames_in(stored) - frames_in(once), frames_in(once) - total};
    std::set<std::size_t> in_time;
    std::set<std::size_t> out_of_time;
    std::int64_t number = 0;
    std::int64_t passed = 0;  // Frames within the limits so far, chosen or stepped over.
    for (const TimeRun& run : runs) {
        const std::int64_t offset = number - run.frames.begin;
        number += run.frames.size();
        Range frames = frames_in_time(files, run, choice);
        (frames.empty() ? out_of_time : in_time).insert(run.file);
        frames = {std::max(frames.begin, choice.first - offset),
                  std::min(frames.end, choice.last.value_or(total - 1) + 1 - offset)};
        if (frames.empty()) continue;
        const std::int64_t place = ceil_div(passed, step);
        const std::int64_t start = frames.begin + place * step - passed;
        passed += frames.size();
        if (start >= frames.end) continue;
        chosen.stretches.push_back({run.file, {start, ceil_div(passed, step) - place, step}, place, start + offset});
        chosen.have_times = chosen.have_times && (run.has_times() || choice.dt_ps);
    }
    if (chosen.stretches.empty()) refuse_empty_choice(files, runs, choice);
    std::erase_if(out_of_time, [&](std::size_t file) { return in_time.contains(file); });
    if (!out_of_time.empty()) {
        spdlog::info("no frame of '{}'{} is left by {}", files.input(*out_of_time.begin()),
                     out_of_time.size() > 1 ? fmt::format(" or {} more files", out_of_time.size() - 1) : "",
                     limits_of(choice));
    }
    return chosen;
}

}  // namespace trajfield::md
