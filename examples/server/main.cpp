// Serves MiniLM to OpenAI's clients, or any saved model. embedder.cpp and saved_model.cpp have all of its use of wick.
#include <semaphore.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <future>
#include <iostream>

#include "arguments.h"
#include "common/program.h"
#include "embedding_service.h"
#include "http.h"
#include "prediction_service.h"

namespace server {
namespace {

sem_t stop_wanted;  // Posting one is among the few things that a signal handler may do.

/// The first SIGTERM or SIGINT asks for a clean stop. A second one of the same kind ends the process.
void catch_stop_signals() {
  sem_init(&stop_wanted, 0, 0);
  struct sigaction action{};
  action.sa_handler = [](int) { sem_post(&stop_wanted); };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int signal : {SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
}

void serve(const Arguments& args) {
  catch_stop_signals();
  const std::unique_ptr<Service> service =
      is_directory(args.model) ? std::make_unique<EmbeddingService>(args) : make_prediction_service(args);
  HttpServer http(args, *service);
  std::future<bool> listened = std::async(std::launch::async, [&] {
    const std::unique_ptr<sem_t, int (*)(sem_t*)> wake_main(&stop_wanted, sem_post);
    return http.run();
  });
  std::cout << "Listening on " << http.url() << (args.eager ? " without wick\n" : "\n") << std::flush;

  while (sem_wait(&stop_wanted) != 0) continue;  // A signal interrupts the wait.
  http.stop();
  if (listened.wait_for(std::chrono::seconds(args.stop_seconds)) == std::future_status::timeout) {
    std::cout << "Stopped, with requests unfinished after " << args.stop_seconds << " s\n" << std::flush;
    std::_Exit(EXIT_SUCCESS);  // Destructors would wait for those requests' threads, and there is nothing to save.
  }
  if (!listened.get()) throw std::runtime_error("the listening socket failed");
  std::cout << "Stopped\n";
}

}  // namespace
}  // namespace server

int main(int argc, char** argv) {
  return common::run_program("embedding_server", server::parse_arguments, server::serve, argc, argv);
}
