#pragma once

#include <stdexcept>
#include <string>

namespace wick_bench {

/// The user's files or options do not allow a run. The message says what to do.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The model ran eagerly, and threw through wick.
class WickFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The message of an exception from LibTorch, without its C++ or TorchScript backtrace.
std::string cause_of(const std::exception& error);

}  // namespace wick_bench
