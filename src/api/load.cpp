#include <wick/load.h>

#include "pt2/errors.h"
#include "pt2/exported_program.h"

namespace wick {
namespace {

ExportedProgram& program_of(const detail::Function& function) {
  return static_cast<ExportedProgram&>(*function.attachment());
}

}  // namespace

Compiled<ExportedProgram> load(const std::filesystem::path& file, Options options) {
  const detail::EagerScope untraced;
  options.freeze_weights = true;
  options.weights.clear();
  Compiled<ExportedProgram> model;
  model.function_ = detail::make_function(std::move(options), [] { return detail::Weights(); });
  try {
    model.function_->attach(std::make_unique<ExportedProgram>(file, *model.function_));
  } catch (const c10::Error& error) {
    detail::refuse("cannot load ", detail::in_quotes(file.native(), SIZE_MAX), ": ", error.msg());
  }
  return model;
}

c10::IValue Compiled<ExportedProgram>::call(bool is_compiled, c10::ArrayRef<c10::IValue> positional,
                                            const Keywords* keywords) const {
  const detail::EagerScope untraced;
  return program_of(*function_).call(is_compiled, positional, keywords);
}

const std::vector<Declaration>& Compiled<ExportedProgram>::inputs() const { return program_of(*function_).inputs(); }
const std::vector<Declaration>& Compiled<ExportedProgram>::outputs() const { return program_of(*function_).outputs(); }

}  // namespace wick
