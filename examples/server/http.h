#pragma once

#include <memory>
#include <string>

#include "arguments.h"
#include "service.h"

namespace server {

/// The routes, behind cpp-httplib. Each connection has a thread, which parses and then waits for the model's workers.
class HttpServer {
 public:
  /// Takes the port, or throws.
  HttpServer(const Arguments& args, const Service& service);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] const std::string& url() const { return url_; }

  /// Serves until stop(), and then answers the requests in progress. Returns false if listening failed instead.
  bool run();
  /// For another thread, once run() has been or is about to be called.
  void stop();

 private:
  class Routes;
  std::unique_ptr<Routes> routes_;
  std::string url_;
};

}  // namespace server
