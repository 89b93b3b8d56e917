#include "http.h"

// The default of 5 makes a burst of new connections wait a second for TCP to retry.
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
// How often an idle connection looks whether the server is stopping. At the default, a thousand would fill a core.
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 250'000

#include <absl/strings/str_cat.h>
#include <httplib.h>

#include <atomic>
#include <iostream>

#include "connections.h"
#include "metrics.h"
#include "protocol.h"

namespace server {
namespace {

using httplib::Request;
using httplib::Response;
using Outcome = httplib::Server::HandlerResponse;

constexpr const char* kJson = "application/json";
constexpr const char* kModel = "/v1/model";
constexpr const char* kHealth = "/healthz";
constexpr const char* kMetrics = "/metrics";
// Most clients send a whole body before they read. Closing on one would hide the 413 behind a broken connection.
constexpr size_t kMostDiscardedBytes = 32 << 20;

void refuse(Response& response, int status, std::string_view message, const char* field = nullptr) {
  response.status = status;
  response.set_content(error_json(status, message, field), kJson);
}

std::string explain(int status, const Service& service) {
  switch (status) {
    case 400: return "The request is not valid HTTP, or its body stopped short.";
    case 404:
      return absl::StrCat("There is no such path. Use POST ", service.traits.path, ", GET ", kHealth, " or GET ",
                          kMetrics, ".");
    case 413: return absl::StrCat("The body is larger than the limit of ", service.traits.most_body_bytes, " bytes.");
    case 415: return "The body must be plain JSON, neither compressed nor a multipart form.";
    default: return httplib::status_message(status);
  }
}

/// The error status that a request's headers have earned, or 0.
int status_from_headers(const Request& request, const Service& service) {
  if (request.path != service.traits.path && request.path != kHealth && request.path != kMetrics &&
      (request.path != kModel || !service.description()))
    return 404;
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (request.path == service.traits.path ? request.method != "POST" : !reads) return 405;
  if (request.get_header_value_u64("Content-Length") > service.traits.most_body_bytes) return 413;
  const bool is_compressed = request.get_header_value("Content-Encoding", "identity") != "identity";
  return is_compressed || request.is_multipart_form_data() ? 415 : 0;
}

Outcome refuse_before_body(const Request& request, Response& response, const Service& service) {
  const int status = status_from_headers(request, service);
  if (status == 0) return Outcome::Unhandled;
  if (status == 405) {
    const char* allowed = request.path == service.traits.path ? "POST" : "GET, HEAD";
    response.set_header("Allow", allowed);
    refuse(response, status, absl::StrCat(request.path, " takes only ", allowed, "."));
  } else {
    refuse(response, status, explain(status, service));
  }
  return Outcome::Handled;
}

/// Sets an error status if it returns nothing. Left to itself, cpp-httplib takes the body of `curl -d` for a form.
std::optional<std::string> read_body(const httplib::ContentReader& read, size_t most_bytes, Response& response) {
  std::string body;
  const bool is_whole = read([&](const char* bytes, size_t count) {
    if (body.size() <= most_bytes) body.append(bytes, count);
    return true;
  });
  if (is_whole && body.size() <= most_bytes) return body;
  response.status = body.size() > most_bytes ? 413 : 400;
  return std::nullopt;
}

/// Gives the errors that cpp-httplib finds the same shape as the others.
Outcome explain_error(Response& response, const Service& service) {
  if (response.body.empty()) refuse(response, response.status, explain(response.status, service));
  return Outcome::Handled;
}

void answer_exception(const Request& /*request*/, Response& response, const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const BadRequest& error) {
    refuse(response, 400, error.what(), error.field());
  } catch (const std::exception& error) {
    std::cerr << absl::StrCat("embedding_server: a request failed: ", error.what(), "\n");
    refuse(response, 500, "The server failed on this request. Its log has the cause.");
  }
}

/// A whole response, since it is sent before any request is read.
std::string response_when_full(size_t connections) {
  const std::string body =
      error_json(503, absl::StrCat("The server is at its limit of ", connections, " connections. Try again."), nullptr);
  return absl::StrCat("HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\nContent-Type: ",
                      kJson, "\r\nContent-Length: ", body.size(), "\r\n\r\n", body);
}

/// In place of cpp-httplib's pool of threads, where a connection would queue behind idle ones.
class NoQueue : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> task) override {
    task();
    return true;
  }
  void shutdown() override {}
};

}  // namespace

class HttpServer::Routes : public httplib::Server {
 public:
  Routes(const Service& service, size_t connections)
      : service_(service), when_full_(response_when_full(connections)), connections_(connections) {
    new_task_queue = [] { return new NoQueue; };
    // The default, SO_REUSEPORT, would let a second server take half of this one's requests.
    set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    set_tcp_nodelay(true);
    set_payload_max_length(kMostDiscardedBytes);

    set_pre_routing_handler(
        [&](const Request& request, Response& response) { return refuse_before_body(request, response, service); });
    set_error_handler([&](const Request&, Response& response) { return explain_error(response, service); });
    set_exception_handler(answer_exception);
    set_post_routing_handler([this](const Request&, Response& response) { finish(response); });

    Post(service.traits.path,
         [this](const Request&, Response& response, const httplib::ContentReader& read) { answer(read, response); });
    Get(kHealth, [](const Request&, Response& response) { response.set_content(R"({"status":"ok"})", kJson); });
    Get(kModel,
        [&](const Request&, Response& response) { response.set_content(service.description().value(), kJson); });
    Get(kMetrics, [this](const Request&, Response& response) {
      response.set_content(metrics_.text(service_), "text/plain; version=0.0.4; charset=utf-8");
    });
  }

  bool serve() {
    const bool has_listened = listen_after_bind();
    connections_.wait_until_closed();
    return has_listened;
  }

  void drain() {
    is_draining_ = true;
    wait_until_ready();
    stop();
  }

 private:
  /// Runs on the thread that accepts, so it must not block.
  bool process_and_close_socket(socket_t socket) override {
    if (connections_.admit(socket, [this, socket] { answer_requests(socket); })) return true;
    metrics_.count_response(503);
    send(socket, when_full_.data(), when_full_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    close(socket);
    return false;
  }

  void answer_requests(socket_t socket) {
    const auto answer_one = [this](httplib::Stream& stream, bool is_last, bool& is_closed) {
      return process_request(stream, "", 0, "", 0, is_last, is_closed, nullptr) && !is_draining_;
    };
    httplib::detail::process_server_socket(svr_sock_, socket, keep_alive_max_count_, keep_alive_timeout_sec_,
                                           read_timeout_sec_, read_timeout_usec_, write_timeout_sec_,
                                           write_timeout_usec_, answer_one);
  }

  void answer(const httplib::ContentReader& read, Response& response) {
    const std::optional<std::string> body = read_body(read, service_.traits.most_body_bytes, response);
    if (!body) return;
    connections_.begin_work();
    const auto start = std::chrono::steady_clock::now();
    Answer answer = service_.answer(*body);
    metrics_.count_answer(answer.units, std::chrono::steady_clock::now() - start);
    response.status = 200;
    response.set_content(std::move(answer.json), kJson);
  }

  void finish(Response& response) {
    connections_.begin_wait();
    metrics_.count_response(response.status);
    if (is_draining_ && !response.has_header("Connection")) {
      response.headers.erase("Keep-Alive");
      response.set_header("Connection", "close");
    }
  }

  const Service& service_;
  Metrics metrics_;
  std::atomic<bool> is_draining_ = false;
  std::string when_full_;
  Connections connections_;  // Last, since its threads use the rest.
};

HttpServer::HttpServer(const Arguments& args, const Service& service)
    : routes_(std::make_unique<Routes>(service, args.connections)) {
  const int port = args.port == 0 ? routes_->bind_to_any_port(args.host) : args.port;
  if (port < 0 || (args.port != 0 && !routes_->bind_to_port(args.host, port))) {
    throw std::runtime_error(absl::StrCat("cannot listen on ", args.host, ", port ", args.port,
                                          ". The port may be taken or reserved, or the address not this machine's."));
  }
  const bool is_ipv6 = args.host.find(':') != std::string::npos;
  url_ = absl::StrCat("http://", is_ipv6 ? "[" + args.host + "]" : args.host, ":", port);
}

HttpServer::~HttpServer() = default;

bool HttpServer::run() { return routes_->serve(); }

void HttpServer::stop() { routes_->drain(); }

}  // namespace server
