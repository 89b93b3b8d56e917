#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace wick::bench {

/// A child process that answers each line on its standard input with a line on its standard output.
class Process {
 public:
  /// `command[0]` is the program's path. Throws if it cannot start.
  explicit Process(std::vector<std::string> command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Ends the child's input, and waits for it to exit.
  ~Process();

  /// Throws if the child has ended.
  std::string ask(const std::string& line);
  [[nodiscard]] bool ended() const { return ended_; }

 private:
  pid_t id_ = 0;
  int channel_ = -1;
  bool ended_ = false;
};

}  // namespace wick::bench
