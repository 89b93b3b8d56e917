#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>

namespace server {

/// The open connections. Each has a thread of its own, so none waits for another's client.
class Connections {
 public:
  /// Throws if the process may not open that many files.
  explicit Connections(size_t most);
  Connections(const Connections&) = delete;
  Connections& operator=(const Connections&) = delete;
  ~Connections() { wait_until_closed(); }

  /// Runs `serve` on a new thread, and then closes the socket. At the limit, it takes the place of the connection that
  /// has waited longest for its client, if that is a second or more. Otherwise it returns false, and leaves the socket.
  bool admit(int socket, std::function<void()> serve);
  void wait_until_closed();

  // For a connection's own thread.
  /// From now on the client waits for the server, and keeps its place however long that takes.
  void begin_work();
  /// From now on the server waits for the client to send or to read.
  void begin_wait();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point kNotWaiting = Clock::time_point::max();

  struct Connection {
    int socket;
    Clock::time_point waiting_since;
    bool is_dropped = false;
  };
  using Place = std::list<Connection>::iterator;

  bool drop_slowest();
  void close(Place place);

  static inline thread_local Connection* own_ = nullptr;

  size_t most_;
  std::mutex mutex_;
  std::condition_variable closed_;
  std::list<Connection> open_;
  std::list<Connection> dropped_;  // Their threads have yet to notice.
};

}  // namespace server
