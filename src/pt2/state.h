#pragma once

#include "model/bytecode.h"

namespace wick::detail {

/// By value, whether an instruction may write the memory that it has.
std::vector<bool> find_written_values(const Bytecode& code);

/// Tells an operator's declaration which of its results nothing reads. A graph then neither stores nor checks those.
void drop_unread_results(Bytecode& code);

}  // namespace wick::detail
