// Loads the user's files, and tells what a file is when it is not what it should be.
#pragma once

#include <ATen/core/ivalue.h>

#include <filesystem>
#include <vector>

namespace torch::jit {
struct Module;
}

namespace wick_bench {

/// Whether it is one for wick::load. Throws UserError if it holds nothing.
bool is_exported_program(const std::filesystem::path& path);

/// On the CPU and in evaluation mode. Throws UserError.
torch::jit::Module load_model(const std::filesystem::path& path);

/// A tensor or a list is one argument, and a tuple is several. Throws UserError.
std::vector<c10::IValue> load_arguments(const std::filesystem::path& path);

}  // namespace wick_bench
