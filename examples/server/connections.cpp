#include "connections.h"

#include <absl/strings/str_cat.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <thread>

namespace server {
namespace {

constexpr std::chrono::seconds kLeastWaitToDrop{1};
constexpr size_t kOtherFiles = 16;

/// Out of files, the server could not even accept a connection to refuse it.
void allow_files(size_t connections) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  if (files.rlim_max < connections + kOtherFiles || setrlimit(RLIMIT_NOFILE, &files) != 0) {
    throw std::runtime_error(absl::StrCat(connections, " connections need ", connections + kOtherFiles,
                                          " open files, and the limit is ", files.rlim_max,
                                          ". Lower --connections, or raise ulimit -n."));
  }
}

}  // namespace

Connections::Connections(size_t most) : most_(most) { allow_files(most); }

bool Connections::admit(int socket, std::function<void()> serve) {
  const std::scoped_lock lock(mutex_);
  if (open_.size() >= most_ && !drop_slowest()) return false;
  const auto place = open_.insert(open_.end(), {socket, Clock::now()});
  try {
    std::thread([this, place, serve = std::move(serve)] {
      own_ = &*place;
      try {
        serve();
      } catch (const std::exception& error) {
        std::cerr << absl::StrCat("embedding_server: a connection failed: ", error.what(), "\n");
      }
      close(place);
    }).detach();
  } catch (const std::system_error&) {  // The system has no more threads.
    open_.erase(place);
    return false;
  }
  return true;
}

bool Connections::drop_slowest() {
  const auto slowest = std::ranges::min_element(open_, {}, &Connection::waiting_since);
  if (slowest->waiting_since > Clock::now() - kLeastWaitToDrop) return false;
  shutdown(slowest->socket, SHUT_RDWR);  // This wakes its thread.
  slowest->is_dropped = true;
  dropped_.splice(dropped_.end(), open_, slowest);
  return true;
}

/// Under the lock, or drop_slowest() could meet the socket's number after another connection has been given it.
void Connections::close(Place place) {
  const std::scoped_lock lock(mutex_);
  shutdown(place->socket, SHUT_RDWR);
  ::close(place->socket);
  (place->is_dropped ? dropped_ : open_).erase(place);
  closed_.notify_all();
}

void Connections::wait_until_closed() {
  std::unique_lock lock(mutex_);
  closed_.wait(lock, [&] { return open_.empty() && dropped_.empty(); });
}

void Connections::begin_work() {
  const std::scoped_lock lock(mutex_);
  own_->waiting_since = kNotWaiting;
}

void Connections::begin_wait() {
  const std::scoped_lock lock(mutex_);
  own_->waiting_since = Clock::now();
}

}  // namespace server
