#include "arguments.h"

#include <CLI/CLI.hpp>

#include "common/precision_option.h"

namespace server {

std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv) {
  Arguments args;
  CLI::App app(
      "Serves MiniLM's embeddings at POST /v1/embeddings, or a saved model at POST /v1/predict, with /healthz and "
      "/metrics.",
      "embedding_server");
  app.footer("SIGTERM or Ctrl-C stops it once the requests in progress are answered, or after --stop-timeout.");
  app.add_option("-m,--model", args.model, "Folder that holds all-MiniLM-L6-v2, or a .pt2 or TorchScript file")
      ->required()
      ->check(CLI::ExistingPath);
  app.add_option("--host", args.host, "Address to listen on. There is no authentication")
      ->check([](const std::string& host) { return host.empty() ? "the address is empty" : ""; })
      ->capture_default_str();
  app.add_option("-p,--port", args.port, "Port to listen on; 0 takes a free one")
      ->check(CLI::Range(0, 65535))
      ->capture_default_str();
  app.add_option("--connections", args.connections, "Connections open at once; more are refused")
      ->check(CLI::Range(1, 4096))
      ->capture_default_str();
  app.add_option("--stop-timeout", args.stop_seconds, "Seconds that requests get to finish after SIGTERM")
      ->check(CLI::Range(1, 86'400))
      ->capture_default_str();
  app.add_option("-w,--workers", args.workers, "Model calls at once (default: cores / threads)")
      ->check(CLI::Range(1, 1024));
  app.add_option("-t,--threads", args.threads, "Threads for one model call")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  CLI::Option* wait = app.add_option("--batch-wait", args.batch_wait_ms,
                                     "For a file: milliseconds that a request may wait to share a call")
                          ->check([](const std::string& text) {
                            return text.find_first_of("nN") != std::string::npos ? "it is no number" : "";
                          })
                          ->check(CLI::Range(0.0, 10'000.0));
  app.add_option("--batch-rows", args.batch_rows, "Rows in one such call")
      ->check(CLI::Range(2, 65'536))
      ->needs(wait)
      ->capture_default_str();
  app.add_flag("--truncate", args.truncate, "Cut a text that is too long, instead of refusing it");
  CLI::Option* precision = common::add_precision_option(app, args.precision);
  app.add_flag("--eager", args.eager, "Run the model without wick, for comparison")->excludes(precision);
  try {
    app.parse(argc, argv);
    if (args.batch_wait_ms && is_directory(args.model))
      throw CLI::ValidationError("--batch-wait", "it is for a .pt2 or TorchScript file, not for MiniLM's folder");
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  return args;
}

}  // namespace server
