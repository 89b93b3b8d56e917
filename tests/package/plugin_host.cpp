// Usage: plugin_host PLUGIN PLUGIN
// Loads and unloads two plug-ins in turn, so that each also runs after the one that brought wick has gone.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace {

void require(bool holds, const char* problem) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", problem);
  std::abort();
}

void* load(const char* path) {
  void* plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  require(plugin != nullptr, dlerror());
  return plugin;
}

void run(void* plugin) {
  require(reinterpret_cast<bool (*)()>(dlsym(plugin, "run_plugin"))(), "a plug-in got a wrong answer");
}

void unload(void* plugin, const char* path) {
  dlclose(plugin);
  require(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == nullptr, "a plug-in stayed loaded");
}

}  // namespace

int main(int count, char** arguments) {
  require(count == 3, "name two plug-ins");
  for (int round = 0; round < 2; ++round) {
    void* first = load(arguments[1]);
    run(first);
    void* second = load(arguments[2]);
    run(second);
    unload(first, arguments[1]);
    run(second);
    unload(second, arguments[2]);
  }
}
