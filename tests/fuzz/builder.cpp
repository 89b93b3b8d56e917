#include "builder.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "inputs.h"
#include "recipes.h"

namespace wick::fuzz {
namespace {

constexpr int kIdsPerStep = 100;
constexpr int kAttemptsPerStep = 3;

std::optional<Ints> broadcast(Ints a, Ints b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) return {};
    if (a[axis] == 1) a[axis] = b[axis];
  }
  return a;
}

bool keeps_pointer(const Statement& statement, Id id) {
  const bool takes = statement.action == Action::TakePointer || statement.action == Action::TakeOldPointer;
  return (takes && statement.subject().id == id) ||
         (statement.action == Action::Borrow && statement.first_result == id);
}

}  // namespace

Builder::Builder(const Program& program, const Call& call, Oracle& oracle)
    : Random(mix(program.seed, UINT32_MAX)),
      program_(program),
      call_(call),
      oracle_(oracle),
      most_elements_(program.is_large ? 200'000 : 6'000),
      room_(program.is_model ? 2 * most_elements_ + 28'000 : most_elements_) {
  if (percent(55) && !program.is_model) favourite_ = any_dtype();
}

Script Builder::build() && {
  const std::vector<Recipe> recipes = choose_recipes(*this, program_.is_model);
  for (const int step : program_.steps) run_step(step, recipes);
  choose_lifetimes();
  return std::move(script_);
}

void Builder::run_step(int step, const std::vector<Recipe>& recipes) {
  next_id_ = step * kIdsPerStep;
  for (int attempt = 0; attempt < kAttemptsPerStep && !script_.throws; ++attempt) {
    static_cast<Random&>(*this) = Random(mix(mix(program_.seed, step), attempt));
    keeps_failure_ = false;
    try {
      pick(recipes).add(*this);
      return;
    } catch (const Rejected&) {
      continue;
    }
  }
}

int64_t Builder::extent() {
  const int64_t varying = pick(call_.extents);
  return pick<int64_t>({varying, varying, varying, varying, varying, varying, 2 * varying, varying + 1, 1, 2, 3, 4, 8});
}

Ints Builder::shape(int64_t rank) {
  Ints sizes(rank);
  for (int64_t& size : sizes) size = extent();
  while (product(sizes) > most_elements_ / 3) {
    int64_t& longest = *std::ranges::max_element(sizes);
    longest = longest / 4 + 1;
  }
  return sizes;
}

Dtype Builder::any_dtype() { return static_cast<Dtype>(between(0, static_cast<int>(Dtype::Bool))); }

Dtype Builder::dtype() { return percent(75) ? favourite_ : any_dtype(); }

Dtype Builder::real_dtype() {
  const Dtype chosen = dtype();
  return is_real(chosen) ? chosen : Dtype::F32;
}

int64_t Builder::axis(const Value& x) {
  const int64_t rank = std::max<int64_t>(x.rank(), 1);
  return between(-rank, rank - 1);
}

Ints Builder::axes(const Value& x) {
  Ints chosen = permutation(x.rank());
  if (!chosen.empty()) chosen.resize(percent(55) ? 1 : between(1, x.rank()));
  return chosen;
}

Random Builder::wavering() {
  const uint64_t steady = word();
  const uint64_t varied = mix(steady, call_.variation);
  return Random(varied % 8 == 0 ? varied : steady);
}

Number Builder::number(Dtype dtype) {
  const bool is_integer = percent(is_real(dtype) ? 25 : 90);
  const bool is_special = percent(program_.special_percent / 5);
  Random random = wavering();
  if (is_integer && dtype == Dtype::Bool) return {random.percent(50)};
  if (is_integer && is_special) return {random.pick<int64_t>({127, -128, 255, 300, 100'000, INT32_MIN, 1LL << 40})};
  if (is_integer) return {random.between(dtype == Dtype::U8 ? 0 : -3, 5)};
  if (is_special) return {random.pick<double>({-0.0, 1e-30, 1e5, 1e30, HUGE_VAL, -HUGE_VAL, std::nan("")})};
  return {random.pick({0.0, 1.0, -1.0, 0.5, 2.0, 0.1, -1.7, 1.0 / 3, 2.5})};
}

// Each candidate gets a score of its own, so that removing one changes only the choices that fell on it.
std::optional<Value> Builder::find(const Filter& filter) {
  const uint64_t draw = word();
  const double decay = pick({0.05, 0.05, 0.4, 1.0});
  std::optional<Value> best;
  double best_score = HUGE_VAL;
  double weight = 1;
  for (const auto& [id, value] : values_ | std::views::reverse) {
    if (!filter(value)) continue;
    const double score = -std::log(Random(mix(draw, id)).unit()) / weight;
    weight *= decay;
    if (score >= best_score) continue;
    best_score = score;
    best = value;
  }
  return best;
}

Value Builder::any(int64_t least_rank) {
  const std::optional<Value> found = find([&](const Value& x) { return x.rank() >= least_rank; });
  if (found && percent(96)) return *found;
  const Ints sizes = shape(std::max<int64_t>(least_rank, pick({0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5})));
  return fresh(sizes, dtype());
}

Value Builder::real(int64_t least_rank) {
  const Value x = any(least_rank);
  return is_real(x.dtype) ? x : move("to.dtype", {x, real_dtype()});
}

Value Builder::of_rank(int64_t rank, Dtype dtype) {
  const std::optional<Value> found = find([&](const Value& x) { return x.rank() == rank && x.dtype == dtype; });
  return found ? *found : fresh(shape(rank), dtype);
}

Value Builder::shaped(const Ints& sizes, Dtype dtype) {
  const std::optional<Value> found = find([&](const Value& x) { return x.sizes == sizes && x.dtype == dtype; });
  return percent(70) && found ? *found : fresh(sizes, dtype);
}

Value Builder::partner(const Value& x, bool fits_in, std::optional<Dtype> wanted) {
  const bool may_repeat = percent(10);
  const std::optional<Value> found = find([&](const Value& y) {
    if ((y.id == x.id && !may_repeat) || y.dtype != wanted.value_or(y.dtype)) return false;
    const std::optional<Ints> both = broadcast(x.sizes, y.sizes);
    return both && (fits_in ? *both == x.sizes : product(*both) <= most_elements_);
  });
  if (percent(80) && found) return *found;
  Ints sizes(x.sizes.begin() + (percent(30) ? between(0, x.rank()) : 0), x.sizes.end());
  for (int64_t& size : sizes) size = percent(20) ? 1 : size;
  return fresh(sizes, wanted.value_or(percent(70) ? x.dtype : dtype()));
}

Input Builder::new_input(const Ints& sizes, Dtype dtype) {
  require_room(product(sizes));
  Input input{.value = {.id = next_id_, .dtype = dtype, .sizes = sizes}, .storage = next_id_};
  input.is_inference = percent(program_.mode == Mode::Inference ? 50 : 2);
  const int64_t origin = below(100);
  input.is_borrowed = origin < 8;
  input.is_result = origin >= 60;
  ++next_id_;
  return input;
}

Value Builder::add(Input input) {
  oracle_.add(input);
  return script_.inputs.emplace_back(std::move(input)).value;
}

bool Builder::share_storage(Input& input, int64_t count, Random& random) const {
  if (!random.percent(10)) return false;
  const auto owner = std::ranges::find_if(script_.inputs, [&](const Input& other) {
    return other.value.dtype == input.value.dtype && other.storage_size() >= std::max<int64_t>(count, 1) &&
           values_.contains(other.value.id) && !other.requires_grad && other.weight == 0;
  });
  if (owner == script_.inputs.end()) return false;
  input.storage = owner->storage;
  if (random.percent(50)) input.offset += owner->storage_size() - count;
  return true;
}

Value Builder::fresh(const Ints& sizes, Dtype dtype) {
  Input input = new_input(sizes, dtype);
  const int64_t count = lay_out(input, wavering());
  const bool has_specials = percent(program_.special_percent);
  const bool is_parameter = percent(program_.mode == Mode::Grad ? 2 : 5) && is_real(dtype) && !input.is_inference;
  Random data(mix(word(), call_.variation));
  if (Random aliasing = wavering(); !share_storage(input, count, aliasing)) {
    fill(input, count, has_specials, data);
    input.requires_grad = is_parameter;
  }
  const Value value = add(std::move(input));
  return values_[value.id] = value;
}

Dtype Builder::product_dtype() const {
  return Random(program_.seed).pick({Dtype::F32, Dtype::F32, Dtype::F32, Dtype::F32, Dtype::BF16, Dtype::F16});
}

Value Builder::weight(const Ints& sizes, bool is_positive) {
  Input input = new_input(sizes, product_dtype());
  input.weight = std::accumulate(sizes.begin(), sizes.end(), word(), mix) | 1;
  Random random(input.weight);
  const int64_t count = lay_out(input, Random(word()));
  fill(input, count, random.percent(program_.special_percent / 4), random);
  for (double& real : input.reals) real = is_positive ? std::abs(real) : real;
  input.requires_grad = random.percent(30) && program_.mode != Mode::Grad && !input.is_inference;
  const Value value = add(std::move(input));
  return values_[value.id] = value;
}

Value Builder::indices(const Ints& sizes, int64_t least, int64_t end, Dtype dtype) {
  require(end > 0);
  Input input = new_input(sizes, dtype);
  input.integers.resize(lay_out(input, wavering()));
  Random data(mix(word(), call_.variation));
  for (int64_t& index : input.integers) index = data.between(least, end - 1);
  return selector(add(std::move(input)));
}

Value Builder::distinct_indices(int64_t count, int64_t end) {
  Input input = new_input({count}, Dtype::I64);
  input.strides = {1};
  input.integers = Random(mix(word(), call_.variation)).permutation(end);
  input.integers.resize(count);
  return selector(add(std::move(input)));
}

Value Builder::emit(Statement statement) {
  statement.first_result = next_id_;
  statement.is_untraced |= below(200) == 0;
  const bool keeps_failure = percent(3) || keeps_failure_;
  const Oracle::Verdict verdict = oracle_.run(statement);
  require(verdict != Oracle::Verdict::Unsound && (verdict != Oracle::Verdict::Threw || keeps_failure));
  script_.throws = verdict == Oracle::Verdict::Threw && percent(30);
  statement.is_caught = verdict != Oracle::Verdict::Ran && !script_.throws;
  if (verdict == Oracle::Verdict::Threw && statement.is_caught) oracle_.count_as_caught();
  const Statement& added = script_.statements.emplace_back(std::move(statement));
  require(verdict == Oracle::Verdict::Ran);
  for (int result = 0; result < added.result_count; ++result, ++next_id_) {
    values_[next_id_] = oracle_.describe(next_id_);
  }
  if (added.result_count > 0) return values_[added.first_result];
  if (added.arguments.empty()) return {};
  return values_[added.subject().id] = oracle_.describe(added.subject().id);
}

Value Builder::call(std::string op, Accuracy accuracy, Arguments arguments) {
  return emit({.op = std::move(op), .accuracy = accuracy, .arguments = std::move(arguments)});
}

Value Builder::write(std::string op, Arguments arguments) {
  return emit({.op = std::move(op), .arguments = std::move(arguments), .is_write = true});
}

bool Builder::has_pointer(const Value& x) const {
  return std::ranges::any_of(script_.statements, [&](const Statement& each) { return keeps_pointer(each, x.id); });
}

// A value that nothing reads is usually returned, or its work would be dropped. The others are returned, live as long
// as a local variable, or die as temporaries do.
void Builder::choose_lifetimes() {
  std::map<Id, Statement*> last_use;
  std::set<Id> read;
  for (Statement& statement : script_.statements) {
    for_each_operand(statement, [&](const Value& operand) {
      last_use[operand.id] = &statement;
      read.insert(operand.id);
    });
    if (statement.out) last_use[statement.out->id] = &statement;
    if (statement.is_write) read.erase(statement.subject().id);
    for (int result = 0; result < statement.result_count; ++result) {
      last_use[statement.first_result + result] = &statement;
    }
  }
  for (const Input& input : script_.inputs) last_use.erase(input.value.id);
  for (const auto& [id, statement] : last_use) {
    Random random(mix(~program_.seed, id));
    if (random.percent(read.contains(id) ? program_.held_percent : 92)) {
      script_.results.push_back(id);
    } else if (random.percent(80)) {
      statement->releases.push_back(id);
    }
  }
}

}  // namespace wick::fuzz
