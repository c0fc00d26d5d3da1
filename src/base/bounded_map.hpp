// A hash table that cannot outgrow its capacity: the entry that was used longest ago makes room.
//
//   BoundedMap<std::uint32_t, Task> tasks(65536);
//   tasks.put(pid, task);
//   if (Task* task = tasks.find(pid)) ...
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <unordered_map>
#include <utility>

namespace ww {

template <class Key, class Value, class Hash = std::hash<Key>>
class BoundedMap {
 public:
  using Entry = std::pair<const Key, Value>;

  explicit BoundedMap(std::size_t capacity) : capacity_(capacity) {}
  BoundedMap(BoundedMap&&) noexcept = default;
  BoundedMap& operator=(BoundedMap&&) noexcept = default;

  /// Counts as a use. The pointer holds until the entry is erased or evicted.
  [[nodiscard]] Value* find(const Key& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.end(), entries_, found->second);
    return &found->second->second;
  }

  /// Looks without counting as a use.
  [[nodiscard]] const Value* peek(const Key& key) const {
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : &found->second->second;
  }

  Value& put(const Key& key, Value value) {
    if (Value* present = find(key)) return *present = std::move(value);
    if (index_.size() >= capacity_) {
      erase(entries_.front().first);
      ++evictions_;
    }
    const auto entry = entries_.emplace(entries_.end(), key, std::move(value));
    index_.emplace(key, entry);
    return entry->second;
  }

  void erase(const Key& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return;
    const auto entry = found->second;
    index_.erase(found);
    entries_.erase(entry);
  }

  /// Removes each entry for which `doomed(key, value)` holds.
  template <class Predicate>
  void erase_if(Predicate doomed) {
    entries_.remove_if(
        [&](Entry& entry) { return doomed(entry.first, entry.second) && index_.erase(entry.first); });
  }

  /// From the least recently used to the most, which is the same order in every run.
  [[nodiscard]] auto begin() { return entries_.begin(); }
  [[nodiscard]] auto end() { return entries_.end(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  [[nodiscard]] std::size_t size() const { return index_.size(); }
  [[nodiscard]] bool empty() const { return index_.empty(); }
  [[nodiscard]] std::uint64_t evictions() const { return evictions_; }

 private:
  std::size_t capacity_;
  std::uint64_t evictions_ = 0;
  std::list<Entry> entries_;
  std::unordered_map<Key, typename std::list<Entry>::iterator, Hash> index_;
};

}  // namespace ww
