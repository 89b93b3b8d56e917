#pragma once

#include <memory>

#include "arguments.h"
#include "service.h"

namespace server {

/// From tensors to tensors, with the model in a .pt2 or TorchScript file.
std::unique_ptr<Service> make_prediction_service(const Arguments& args);

}  // namespace server
