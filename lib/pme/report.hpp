#pragma once

#include <span>

#include "lib/pme/engine.hpp"

/// Results, in the user's units, on their way to the outputs.
namespace trajfield::pme {

template <class Real>
void report_frames(io::Outputs& outputs, const System& system, const Tasks& tasks, Range frames,
                   const FrameResults<Real, const std::byte>& results);

/// The datasets, the map files and the slice. `sums` are as `Engine::finish_map` gives them.
template <class Real>
void report_map(io::Outputs& outputs, const System& system, const Tasks& tasks, const Rows& mean_cell,
                std::span<const Running> sums);

void report_profile(io::Outputs& outputs, const System& system, const Rows& mean_cell, std::span<const Running> sums);

}  // namespace trajfield::pme
