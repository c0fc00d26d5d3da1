// The host's /etc/passwd. NSS is not asked: in a container it would answer for the wrong system, and a
// directory server that hangs would stop the agent.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "base/host_files.hpp"

namespace ww::workload {

class Users {
 public:
  struct User {
    std::string name;
    std::string home;
  };

  /// Reads the file if it has changed, and says whether it had.
  bool refresh(const HostFiles& host);
  [[nodiscard]] const User* find(std::uint32_t uid) const;

 private:
  std::array<std::int64_t, 4> version_{};
  std::unordered_map<std::uint32_t, User> users_;
};

}  // namespace ww::workload
