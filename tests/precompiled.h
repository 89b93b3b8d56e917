// Compiled once for all of wick_tests. Each file still includes what it uses.
#pragma once

#include <ATen/ATen.h>

// c10's logging has a CHECK too, which aborts. Including it first lets Catch2's stand.
#include <c10/util/Logging.h>
#undef CHECK

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <catch2/matchers/catch_matchers_templated.hpp>
