// Comes before every file of a target that links wick_test_main. Each file still includes what it uses.
#pragma once

// c10's logging has a CHECK too, which aborts. Including it first lets Catch2's stand.
#include <c10/util/Logging.h>
#undef CHECK

#include <catch2/catch_test_macros.hpp>
