// The side of the loading benchmark that runs in LibTorch. It speaks as peer.py does: it prints the seconds from the
// file to the first answer, and then for each line that it reads the seconds of one call.
#include <ATen/ops/ones.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/jit/serialization/import.h>
#include <wick/wick.h>

#include <fstream>
#include <iostream>
#include <random>

#include "machine.h"
#include "timing.h"

namespace wick::bench {
namespace {

using Path = std::filesystem::path;
using Arguments = std::vector<c10::IValue>;
using Model = std::function<c10::IValue(const Arguments&)>;

Model open_model(const std::string& contender, const Path& folder, const Options& options) {
  if (contender == "wick" || contender == "eager") {
    return [model = load(folder / "model.pt2", options), is_eager = contender == "eager"](const Arguments& arguments) {
      return is_eager ? model.eager(arguments) : model(arguments);
    };
  }
  torch::jit::Module module = torch::jit::load((folder / "model.pt").string());
  auto fast = wick::compile(module, options);
  if (contender == "torchscript") return fast;
  return [fast, module](const Arguments& arguments) mutable {
    return fast.run([&](const Arguments& given) { return module.forward(given); }, arguments);
  };
}

void serve(const std::string& contender, const Path& folder) {
  Arguments arguments;
  for (const at::Tensor& tensor : torch::jit::load((folder / "inputs.pt").string()).buffers())
    arguments.emplace_back(tensor);
  Model model;
  at::Tensor first;
  std::cout << time_calls([&] {
    model = open_model(contender, folder, {.freeze_weights = true});
    const c10::InferenceMode inference;
    first = model(arguments).toTensor().contiguous();
  }) << std::endl;  // NOLINT(performance-avoid-endl): the other process waits for it
  std::ofstream(folder / "output.bin", std::ios::binary)
      .write(static_cast<const char*>(first.const_data_ptr()), static_cast<std::streamsize>(first.nbytes()));
  const c10::InferenceMode inference;
  for (double seconds = 0; std::cin >> seconds;)
    std::cout << time_round([&] { model(arguments); }, seconds) << '\n' << std::flush;
}

/// Requests of ever new sizes come from the first moment on. Prints each one's time over eager's for the same sizes.
void meet_new_sizes(const std::string& contender, const Path& folder) {
  constexpr int kRequests = 150;
  const Model eager = open_model("eager", folder, {});
  const Model fast = open_model(contender, folder, {.freeze_weights = true, .background = true});
  const c10::InferenceMode inference;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run has the same requests
  std::vector<Arguments> requests;
  std::vector<double> eager_seconds;
  for (int request = 0; request < kRequests; ++request) {
    const at::Tensor ones = at::ones(
        {std::uniform_int_distribution(1, 3)(random), std::uniform_int_distribution(8, 96)(random)}, at::kLong);
    const Arguments& arguments = requests.emplace_back(Arguments{ones.mul(100), ones});
    std::vector<double> times(3);
    for (double& time : times) time = time_calls([&] { eager(arguments); });
    eager_seconds.push_back(summarise(times).median);
  }
  for (int request = 0; request < kRequests; ++request)
    std::cout << time_calls([&] { fast(requests[request]); }) / eager_seconds[request] << ' ';
}

}  // namespace
}  // namespace wick::bench

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 3) throw std::invalid_argument("usage: wick_loading_worker CONTENDER FOLDER THREADS [new-sizes]");
  wick::bench::prepare_machine(std::stoi(words[2]));
  (words.size() > 3 ? wick::bench::meet_new_sizes : wick::bench::serve)(words[0], words[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "wick_loading_worker: " << error.what() << '\n';
  return 1;
}
