#include "process.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace wick::bench {
namespace {

/// Returns zero, or an error number.
int spawn(pid_t& id, std::vector<std::string>& command, int channel) {
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, channel, STDOUT_FILENO);
  const int error = posix_spawn(&id, command.front().c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

Process::Process(std::vector<std::string> command) {
  // A socket pair is a two-way pipe, and can be written to without a SIGPIPE if the child has died.
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "socketpair");
  }
  const int error = spawn(id_, command, ends[1]);
  close(ends[1]);
  if (error != 0) {
    close(ends[0]);
    throw std::system_error(error, std::generic_category(), "cannot start " + command.front());
  }
  channel_ = ends[0];
}

Process::~Process() {
  close(channel_);
  waitpid(id_, nullptr, 0);
}

std::string Process::ask(const std::string& line) {
  const std::string request = line + '\n';
  ended_ = ended_ || send(channel_, request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request);
  std::string reply;
  while (!ended_ && !reply.ends_with('\n')) {
    std::array<char, 4096> buffer{};
    const ssize_t count = read(channel_, buffer.data(), buffer.size());
    if (count > 0) reply.append(buffer.data(), count);
    ended_ = count == 0 || (count < 0 && errno != EINTR);
  }
  if (ended_) throw std::runtime_error("the worker process ended");
  return reply;
}

}  // namespace wick::bench
