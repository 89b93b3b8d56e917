#pragma once

#include <cstddef>
#include <new>

namespace wick::detail {

/// Recycles blocks of one size within each thread. A flush frees a tape's worth of handles at once, which is more than
/// malloc keeps at hand.
template <size_t kBytes>
class HandlePool {
 public:
  static void* take() {
    List& list = list_;
    if (list.first == nullptr) return take_new();
    Block* block = list.first;
    list.first = block->next;
    ++list.room;
    return block;
  }

  static void give_back(void* memory) {
    List& list = list_;
    if (list.room == 0) {
      ::operator delete(memory);
      return;
    }
    --list.room;
    list.first = new (memory) Block{list.first};
  }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr int kMostBlocks = 0;  // Recycling would hide a use after free.
#else
  static constexpr int kMostBlocks = 2048;
#endif

  struct Block {
    Block* next;
  };
  /// It has no destructor, since handles may die after the thread's other objects. By then it has no room.
  struct List {
    Block* first;
    int room;
  };
  struct Opening {
    Opening() { list_.room = kMostBlocks; }
    Opening(const Opening&) = delete;
    Opening& operator=(const Opening&) = delete;
    ~Opening() {
      while (list_.first != nullptr) ::operator delete(take());
      list_.room = 0;
    }
  };

  static void* take_new() {
    thread_local const Opening opening;
    return ::operator new(kBytes);
  }

  static inline constinit thread_local List list_{};
};

}  // namespace wick::detail
