#pragma once

#include <c10/util/Exception.h>
#include <wick/detail/export.h>

#include <string>

namespace wick {

/// An error of wick's own. An operator's errors keep the type that LibTorch gives them.
class WICK_API Error : public c10::Error {
 public:
  explicit Error(std::string message);
};

/// Under Options::fullgraph, the function broke its graph or used an operator that wick declined.
class WICK_API GraphBreakError : public Error {
 public:
  using Error::Error;
};

/// Under Options::verify, a graph's result differed from LibTorch's.
class WICK_API VerifyError : public Error {
 public:
  using Error::Error;
};

}  // namespace wick
