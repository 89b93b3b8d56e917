#pragma once

#include <cstdlib>
#include <exception>
#include <iostream>
#include <variant>

namespace common {

/// The body of main(). `parse` gives the arguments for `run`, or an exit status. An exception is printed after `name`.
template <class Arguments>
int run_program(const char* name, std::variant<Arguments, int> (*parse)(int, const char* const*),
                void (*run)(const Arguments&), int argc, const char* const* argv) {
  try {
    const std::variant<Arguments, int> parsed = parse(argc, argv);
    if (const int* status = std::get_if<int>(&parsed)) return *status;
    run(std::get<Arguments>(parsed));
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << name << ": " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

}  // namespace common
