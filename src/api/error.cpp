#include <wick/error.h>

namespace wick {

Error::Error(std::string message) : c10::Error(std::move(message)) {}

}  // namespace wick
