#include <unistd.h>

#include <iostream>

#include "run.h"

int main(int argc, char** argv) {
  return wick_bench::run(argc, argv, std::cout, std::cerr, isatty(STDERR_FILENO) != 0);
}
