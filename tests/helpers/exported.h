// The .pt2 files that tests/pt2/export.py has written, and PyTorch's results for them.
#pragma once

#include <wick/wick.h>

#include <filesystem>

namespace wick::test {

using Loaded = Compiled<ExportedProgram>;

/// By a name such as "programs/mlp.pt2". Skips the test if nothing has been exported.
std::filesystem::path exported_file(const std::string& name);
std::string read_bytes(const std::filesystem::path& file);

struct RecordedCall {
  std::vector<c10::IValue> arguments;
  Keywords keywords;
  std::vector<c10::IValue> results;          // Their leaves.
  std::vector<c10::IValue> arguments_after;  // Their leaves too.
};

/// By a name such as "programs/mlp". Each time it gives new tensors.
std::vector<RecordedCall> recorded_calls(const std::string& name);

/// Empty if the leaves of the value are as expected, and otherwise what differs.
std::string difference(const c10::IValue& actual, const std::vector<c10::IValue>& expected);

/// Makes each of the recorded calls in turn, with the random seed that it had.
void check_recorded_calls(const Loaded& model, const std::string& name, bool is_compiled = true);

}  // namespace wick::test
