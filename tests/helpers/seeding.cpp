#include <ATen/CPUGeneratorImpl.h>

#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>

namespace wick::test {
namespace {

/// Each test case draws the same random tensors in every run, whatever ran before it.
class Seeding : public Catch::EventListenerBase {
 public:
  using EventListenerBase::EventListenerBase;

  void testCasePartialStarting(const Catch::TestCaseInfo& /*test*/, uint64_t /*part*/) override {
    at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(1);
  }
};

}  // namespace

CATCH_REGISTER_LISTENER(Seeding)

}  // namespace wick::test
