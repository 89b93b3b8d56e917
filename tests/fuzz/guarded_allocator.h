#pragma once

namespace wick::fuzz {

/// Puts every CPU tensor against a guard page from now on, filled with a pattern so that an element which is never
/// written shows.
void install_guarded_allocator();

/// Whether tensors from now on begin right after a guard page, or else end right before one.
void guard_the_start(bool at_start);

}  // namespace wick::fuzz
