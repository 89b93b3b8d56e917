#include <ATen/ops/ones.h>
#include <ATen/ops/tensor.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/serialization/pickle.h>
#include <wick-bench/difference.h>
#include <wick-bench/run.h>
#include <wick-bench/samples.h>

#undef CHECK  // LibTorch's logging macro gives way to Catch2's.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

namespace wick_bench {
namespace {

namespace fs = std::filesystem;
using c10::IValue;
using Catch::Matchers::ContainsSubstring;
using Words = std::vector<std::string>;

constexpr const char* kSource = R"(
def forward(self, ids, mask, scale: float = 2.0):
    return (torch.embedding(self.table, ids) * mask.unsqueeze(-1) * scale).softmax(-1)

def rough(self, x):
    y = torch.frexp(x + 1)[0]
    if bool((y * y).sum() < 0):
        y = y + 1
    return {"y": [y * 2]}

def quantised(self, x):
    return torch.fake_quantize_per_tensor_affine(x.tanh() * 3, 0.001, 0, -9000, 9000)

def stateful(self, x):
    self.table.add_(1)
    return x.add_(self.table.sum()) + torch.rand_like(x)

def unrepeatable(self):
    return id(self)

def project(self, x):
    return torch.linear(x, self.layer)

def sum_of(self, xs: List[Tensor], n: int):
    return xs[0] + xs[n]

def look_up(self, named: Dict[str, List[Tensor]], key: str):
    return named[key][0] + 1
)";

std::string read(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

struct Outcome {
  ExitStatus status;
  std::string out;
  std::string err;

  [[nodiscard]] nlohmann::json json() const {
    INFO(err);
    REQUIRE(status != kCannotRun);
    return nlohmann::json::parse(out);
  }
};

Outcome bench(const Words& words, bool is_terminal = false) {
  std::vector<const char*> argv{"wick-bench", "--runs", "10"};
  for (const std::string& word : words) argv.push_back(word.c_str());
  std::ostringstream out;
  std::ostringstream err;
  const ExitStatus status = run(std::ssize(argv), argv.data(), out, err, is_terminal);
  return {status, out.str(), err.str()};
}

void check_refused(const Words& words, const Words& parts) {
  const Outcome outcome = bench(words);
  CHECK(outcome.status == kCannotRun);
  CHECK(outcome.out.empty());
  for (const std::string& part : parts) CHECK_THAT(outcome.err, ContainsSubstring(part));
}

/// A temporary folder with a model in it.
struct Files {
  Files() {
    REQUIRE(mkdtemp(folder.data()) != nullptr);
    model = folder + "/model.pt";
    torch::jit::Module module("Model");
    module.register_parameter("table", at::ones({10, 4}).cumsum(1), false);
    module.register_parameter("layer", at::ones({128 * 128}).cumsum(0).square().sin().view({128, 128}), false);
    module.define(kSource);
    module.save(model);
  }
  Files(const Files&) = delete;
  Files& operator=(const Files&) = delete;
  ~Files() { fs::remove_all(folder); }

  [[nodiscard]] std::string write(const std::string& name, std::string_view bytes) const {
    std::ofstream(folder + "/" + name) << bytes;
    return folder + "/" + name;
  }
  [[nodiscard]] std::string save(const std::string& name, const IValue& value) const {
    const std::vector<char> bytes = torch::jit::pickle_save(value);
    return write(name, {bytes.data(), bytes.size()});
  }

  std::string folder = fs::temp_directory_path() / "wick-bench-test-XXXXXX";
  std::string model;
};

IValue state_dict() {
  c10::Dict<std::string, at::Tensor> weights;
  weights.insert("table", at::ones({10, 4}));
  return weights;
}

Difference difference_of(const IValue& eager, const IValue& wick, std::optional<double> tolerance = std::nullopt) {
  Difference difference;
  compare(eager, wick, "result", tolerance, difference);
  return difference;
}

}  // namespace

TEST_CASE("a precision's error is shown, and fails only beyond a tolerance that is given") {
  const Files files;
  Words words{files.model, "-m", "project", "-i", "f32[4,128]", "--precision", "int4"};
  CHECK_THAT(bench(words).out, ContainsSubstring("Least cosine"));
  words.emplace_back("--json");
  const nlohmann::json json = bench(words).json();
  CHECK(json["match"] == true);
  CHECK(json["freeze"] == true);
  CHECK(json["cosine"] > 0.99);
  words.insert(words.end(), {"--tolerance", "1e-4"});
  const bool is_rounded = json["notes"].empty();  // A CPU without AVX2 has a note, and rounds nothing.
  CHECK(bench(words).status == (is_rounded ? kDiffer : kMatch));
  check_refused({files.model, "--precision", "int2"}, {"int2", "int4"});
}

TEST_CASE("samples cover both ends of each range, and repeat with their seed") {
  const Inputs inputs = parse_inputs({"i64[b=1..8,n=200..300]=5..7", "f32[n,b]=2..3", "0.5", "none"});
  const std::vector<Sample> samples = draw_samples(inputs, 20, 1);
  CHECK(describe(samples.at(0)) == "i64[1,200], f32[200,1], 0.5, None");
  CHECK(describe(samples.at(1)) == "i64[8,300], f32[300,8], 0.5, None");
  for (const Sample& sample : samples) {
    const at::Tensor ids = sample[0].toTensor();
    CHECK(ids.sizes() == sample[1].toTensor().t().sizes());
    CHECK(ids.min().item<int>() == 5);
    CHECK(ids.max().item<int>() == 7);
    CHECK(sample[1].toTensor().sub(2.5).abs().max().item<double>() <= 0.5);
  }
  CHECK(draw_samples(inputs, 20, 1).back()[1].toTensor().equal(samples.back()[1].toTensor()));
  CHECK_FALSE(draw_samples(inputs, 1, 2)[0][1].toTensor().equal(samples[0][1].toTensor()));
}

TEST_CASE("reals match within a tolerance, and all else exactly") {
  const at::Tensor x = at::tensor({1.0F, -64.0F, NAN, INFINITY});
  CHECK(difference_of(x, x.clone()).largest == 0);
  CHECK(difference_of(x, x).has_nan);
  CHECK(difference_of(x, x.add(0.001)).mismatch.empty());
  CHECK(difference_of(x, x.add(0.5)).largest == 0.5);
  CHECK(difference_of(x, x.add(0.5)).relative == 0.5 / 64);
  CHECK_THAT(difference_of(x, x.add(0.5)).mismatch, ContainsSubstring("result differs by 0.5"));
  CHECK(difference_of(x, x.add(0.5), 0.01).mismatch.empty());
  CHECK(difference_of(x, x.nan_to_num(0, INFINITY)).largest == INFINITY);
  CHECK(difference_of(x, x.nan_to_num(NAN, 0)).largest == INFINITY);
  CHECK(difference_of(x, x.view({2, 2})).mismatch == "result is f32[2,2], but eager's is f32[4]");
  const at::Tensor large = at::tensor({int64_t{1} << 60});
  CHECK(difference_of(large, large.add(1), 1).mismatch == "result differs in 1 of 1 integers");
  CHECK(difference_of(std::tuple(x, "a"), std::tuple(x, "b")).mismatch == "result[1] is b, but eager's is a");
  const IValue changed = state_dict();
  changed.toGenericDict().at("table").toTensor().add_(1);
  CHECK_THAT(difference_of(state_dict(), changed).mismatch, ContainsSubstring("result[table] differs by 1"));
}

TEST_CASE_METHOD(Files, "the text has times, the speed-up and the verdict") {
  const Outcome outcome = bench({"-i", "i64[b=1..4,n=2..9]=0..9", "-i", "f32[b,n]", model, "--freeze"});
  CHECK(outcome.status == kMatch);
  CHECK(outcome.err.empty());
  for (const char* part : {"frozen weights", "p50", "p99", "i64[4,9], f32[4,9]", "Speed-up", "Compile time",
                           "Largest difference", "match", "No graph breaks"}) {
    CHECK_THAT(outcome.out, ContainsSubstring(part));
  }
  CHECK_THAT(bench({model, "-i", "i64[2]", "-i", "f32[2]"}, true).err,
             ContainsSubstring("timing     [###############  "));
  CHECK_THAT(bench({"--help"}).out, ContainsSubstring("\n  'f32[1..8,80]' "));
}

TEST_CASE_METHOD(Files, "the JSON has the measurements") {
  const auto json =
      bench({model, "-i", "i64[2,3]", "-i", "f32[2,3]", "-i", "-0.5", "--json", "-t", "1", "--samples", "2"}).json();
  CHECK(json.at("match") == true);
  CHECK(json.at("threads") == 1);
  CHECK(json.at("runs") == 10);
  CHECK(json.at("compiles") == 1);
  CHECK(json.at("samples").size() == 2);
  CHECK(json.at("samples").at(0).at("inputs") == "i64[2,3], f32[2,3], -0.5");
  CHECK(json.at("largest_difference") < 1e-6);
  CHECK(json.at("wick").at("p50_ms") <= json.at("wick").at("p99_ms"));
  CHECK(json.at("speedup").is_number());
  CHECK(json.at("fallbacks").empty());
}

TEST_CASE_METHOD(Files, "breaks and fallbacks come with their hints") {
  const auto json = bench({model, "--method", "rough", "-i", "f32[100000]=1..2", "--json"}).json();
  CHECK(json.at("match") == true);
  CHECK(json.at("breaks").size() == 1);
  const nlohmann::json& fallback = json.at("fallbacks").at(0);
  CHECK_THAT(fallback.at("what"), ContainsSubstring("frexp"));
  CHECK(fallback.at("ms") > 0);
  CHECK_FALSE(fallback.at("hint").get<std::string>().empty());
  CHECK_THAT(bench({model, "--method", "rough", "-i", "f32[9]"}).out, ContainsSubstring(fallback.at("hint")));
}

TEST_CASE_METHOD(Files, "a model's own rounding of activations is no difference") {
  const Outcome outcome = bench({model, "--method", "quantised", "-i", "f32[200000]"});
  CHECK(outcome.status == kMatch);
  CHECK_THAT(outcome.out, ContainsSubstring("quantised activations"));
}

TEST_CASE("sizes are drawn in their steps") {
  const std::vector<Sample> samples = draw_samples(parse_inputs({"f32[n=64..200:32,n]"}), 20, 1);
  CHECK(samples[1][0].toTensor().size(1) == 192);
  for (const Sample& sample : samples) CHECK(sample[0].toTensor().size(0) % 32 == 0);
  for (const char* text : {"f32[1..8:0]", "f32[1:8]", "f32[1..8:]", "f32[1..8:2:2]"})
    CHECK_THROWS(parse_inputs({text}));
}

TEST_CASE_METHOD(Files, "state, writes to inputs and random draws make no difference") {
  CHECK(bench({model, "--method", "stateful", "-i", "f32[5]"}).status == kMatch);
}

TEST_CASE_METHOD(Files, "results that differ give status 1") {
  const Outcome outcome = bench({model, "--method", "unrepeatable", "--json"});
  CHECK(outcome.status == kDiffer);
  CHECK(outcome.json().at("match") == false);
  CHECK_THAT(bench({model, "--method", "unrepeatable"}).out, ContainsSubstring("DIFFER. On no inputs, result is "));
}

TEST_CASE_METHOD(Files, "inputs come from saved files") {
  const at::Tensor ids = at::ones({2, 3}, at::kLong);
  const auto inputs_of = [&](Words words) {
    words.insert(words.end(), {model, "--json"});
    return bench(words).json().at("samples").at(0).at("inputs");
  };
  CHECK(inputs_of({"-i", "@" + save("ids.pt", ids), "-i", "f32[2,3]"}) == "i64[2,3], f32[2,3]");
  CHECK(inputs_of({"-i", "@" + save("all.pt", std::tuple(ids, ids, 0.5))}) == "i64[2,3], i64[2,3], 0.5");
  c10::impl::GenericList list(c10::AnyType::get());
  list.push_back(ids);
  CHECK(inputs_of({"-m", "sum_of", "-i", "@" + save("list.pt", list), "-i", "0"}) == "List[Tensor], 0");
  c10::impl::GenericDict named(c10::AnyType::get(), c10::AnyType::get());
  named.insert("a", list);
  CHECK(inputs_of({"-m", "look_up", "-i", "@" + save("named.pt", std::tuple(named, "a"))}) ==
        "Dict[str, List[Tensor]], str");
  check_refused({model, "-i", "@" + save("dict.pt", state_dict())}, {"holds a dict", "as a tuple"});
  check_refused({model, "-i", "@" + model}, {"is a model, not an input"});
  check_refused({model, "-i", "@" + write("x.npy", "\x93NUMPY")}, {"x.npy is not in the format", "torch.save("});
}

TEST_CASE_METHOD(Files, "a file that is no TorchScript model is named for what it is") {
  const std::string exported = folder + "/exported.bin";
  caffe2::serialize::PyTorchStreamWriter(exported).writeRecord("archive_format", "pt2", 3);
  check_refused({exported}, {"no exported program", "torch.export.save"});
  check_refused({save("weights.pt", state_dict())}, {"weights.pt is a state dict", "torch.export.save"});
  check_refused({write("old.pt", "\x80\x02\x8a")}, {"state dict"});
  check_refused({write("w.bin", "12345678{\"a\":1}")}, {"safetensors"});
  check_refused({write("lfs.pt", "version https://git-lfs")}, {"git lfs pull"});
  check_refused({write("empty.pt", "")}, {"is empty"});
  check_refused({write("notes.txt", "hello")}, {"neither a .pt2 nor a TorchScript file"});
  check_refused({folder}, {"is a folder"});
  check_refused({folder + "/\x1b[2J.pt"}, {"/?[2J.pt does not exist"});

  std::string bytes = read(model);
  check_refused({write("cut.pt", bytes.substr(0, bytes.size() / 2))}, {"cut.pt is damaged", "again"});
  bytes.replace(bytes.find("__torch__\nModel"), 9, "__xxxxx__");
  check_refused({write("garbled.pt", bytes)}, {"garbled.pt could not be loaded", "damaged"});
}

TEST_CASE_METHOD(Files, "inputs that do not fit get the signature and advice") {
  const std::string signature = "forward(ids: Tensor, mask: Tensor, scale: float = 2.)";
  check_refused({model}, {signature, "no inputs", "one --input for each"});
  check_refused({model, "-i", "1", "-i", "2", "-i", "3", "-i", "4"}, {signature, "given 1, 2, 3, 4"});
  check_refused({model, "-i", "i64[2]", "-i", "true"}, {"mask was given True"});
  check_refused({model, "-i", "i64[2]=10", "-i", "f32[2]"}, {"without wick on i64[2], f32[2]: ", "out of range"});
  check_refused({model, "-i", "i64[2..9]", "-i", "f32[2..9]"}, {"must match the size", "need a name"});
  check_refused({model, "--method", "encode"}, {"no method 'encode'", "forward, rough"});
}

TEST_CASE_METHOD(Files, "bad options give status 2") {
  check_refused({}, {"model is required", "--help"});
  check_refused({model, "--threads", "0"}, {"--threads"});
  check_refused({model, "--tolerance", "-1"}, {"--tolerance"});
  check_refused({model, "--html", folder + "/missing/page.html"}, {"a folder that exists"});
}

TEST_CASE_METHOD(Files, "the page never replaces the model or an input, under any name") {
  const std::string inputs = save("inputs.pt", at::ones({2}));
  for (const std::string& file : {model, inputs}) {
    const std::string before = read(file);
    fs::create_symlink(file, file + ".soft");
    fs::create_hard_link(file, file + ".hard");
    for (const std::string& page : {file, file + ".soft", file + ".hard"})
      check_refused({model, "-m", "rough", "-i", "@" + inputs, "--html", page}, {"would overwrite"});
    CHECK(read(file) == before);
  }
}

TEST_CASE_METHOD(Files, "the page has the times and the graph, and the model's name stays text") {
  const std::string page = folder + "/page.html";
  CHECK(bench({write("<b>.pt", read(model)), "-i", "i64[2]", "-i", "f32[2]", "--html", page}).status == kMatch);
  CHECK_THAT(read(page), ContainsSubstring("Speed-up") && ContainsSubstring("<svg") && ContainsSubstring("_softmax(") &&
                             ContainsSubstring("&lt;b&gt;.pt") && !ContainsSubstring("<b>"));
}

TEST_CASE("a .pt2 file needs no other argument") {
  const fs::path folder = WICK_TEST_MODELS;
  if (!exists(folder)) SKIP("scripts/test has exported no models");
  for (const char* name : {"programs/nested.pt2", "programs/counter.pt2", "architectures/bert.pt2"}) {
    const nlohmann::json report = bench({folder / name, "--json"}).json();
    CHECK(report["match"] == true);
    CHECK(report["freeze"] == true);
    CHECK(report["compiles"] == 1);
  }
  const std::string mlp = folder / "programs/mlp.pt2";
  CHECK_THAT(bench({mlp}).out, ContainsSubstring("Inputs: f32[4,8]"));
  CHECK_THAT(bench({mlp, "-i", "f32[1..64,8]"}).out, ContainsSubstring("f32[64,8]"));
  CHECK_THAT(bench({mlp, "-i", "f32[65,8]"}).err, ContainsSubstring("exported for 0 to 64"));
}

}  // namespace wick_bench
