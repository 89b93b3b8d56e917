#pragma once

#define WICK_API __attribute__((visibility("default")))
