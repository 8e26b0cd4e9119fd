#pragma once

#include <string>
#include <utility>
#include <vector>

namespace trajfield::inspect {

/// The build's options, and the devices and resources that a run would find here.
std::vector<std::pair<std::string, std::string>> build_and_machine_facts();

}  // namespace trajfield::inspect
