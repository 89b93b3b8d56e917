// Abseil's hash tables, made to survive std::bad_alloc. One of those that fails to grow cannot even be destroyed, so
// these never grow in place. They move into a larger table, which is either constructed whole or not at all.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace wick {

template <class Table>
void make_room_for(const typename Table::key_type& key, Table& table) {
  constexpr size_t kLeastCapacity = 15;
  // Abseil itself grows a table from 25/32 of its capacity at the earliest.
  if (table.size() < table.capacity() * 3 / 4 || table.contains(key)) return;
  constexpr bool kIsPlain = std::is_trivially_copy_constructible_v<typename Table::value_type>;
  const size_t growth = kIsPlain && table.capacity() < 1024 ? 8 : 2;  // Most are walks, which live for a moment.
  Table larger(std::max(growth * (table.capacity() + 1) - 1, kLeastCapacity));
  if constexpr (kIsPlain) {
    larger.insert(table.begin(), table.end());
  } else {
    larger.merge(table);
  }
  table.swap(larger);
}

template <class Key, class Value>
class HashMap : absl::flat_hash_map<Key, Value> {
  using Table = absl::flat_hash_map<Key, Value>;

 public:
  using Table::at, Table::begin, Table::clear, Table::contains, Table::empty, Table::end, Table::erase, Table::find,
      Table::size;

  /// Both are made beforehand, since a slot must not be left half filled either.
  auto try_emplace(Key key, Value value = Value()) {  // NOLINT(performance-unnecessary-value-param): they are moved
    make_room_for<Table>(key, *this);
    return Table::try_emplace(std::move(key), std::move(value));
  }
  Value& operator[](Key key) { return try_emplace(std::move(key)).first->second; }
  void erase_if(auto is_unwanted) { absl::erase_if(static_cast<Table&>(*this), is_unwanted); }
};

template <class Key, class... HashAndEquality>
class HashSet : absl::flat_hash_set<Key, HashAndEquality...> {
  using Table = absl::flat_hash_set<Key, HashAndEquality...>;

 public:
  using Table::clear, Table::contains, Table::end, Table::find, Table::size;

  /// Returns whether the key is new.
  bool insert(Key key) {
    make_room_for<Table>(key, *this);
    return Table::insert(std::move(key)).second;
  }
};

}  // namespace wick
