#pragma once

#include <string>

#include "arguments.h"
#include "measure.h"

namespace wick_bench {

std::string to_json(const Arguments& args, const Measurement& measurement);

}  // namespace wick_bench
