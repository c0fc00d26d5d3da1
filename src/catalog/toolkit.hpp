// data/toolkit.yaml, which explains each list.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ww::catalog {

using Names = std::vector<std::string>;

enum class ToolkitRole { cdi_hook, legacy_hook, legacy_worker, other };

struct ToolkitBinary {
  std::string name;
  ToolkitRole role = ToolkitRole::other;
  Names hook_commands;
  Names other_commands;

  /// `arguments` are those after the program's name. If they were `cut`, the command may be in what is
  /// missing.
  [[nodiscard]] bool is_hook_work(std::span<const std::string> arguments, bool cut) const;
};

struct Toolkit {
  std::vector<ToolkitBinary> binaries;
  Names folders;
  Names runtimes;
  Names runtime_folders;
  Names launchers;
  Names daemons;
  Names ldconfig;
  Names module_loaders;
  Names module_programs;
  Names wrapper_readers;
  Names wrapper_helpers;
  Names temporary_folders;
  Names container_folders;

  [[nodiscard]] const ToolkitBinary* find_binary(std::string_view path) const;
  [[nodiscard]] bool is_launcher(std::string_view path) const;
  /// Every file name that a toolkit binary can have.
  [[nodiscard]] Names binary_file_names() const;
};

[[nodiscard]] const Toolkit& toolkit();

/// A path's last name, without the marks that wrapping leaves on it.
[[nodiscard]] std::string_view program_name(std::string_view path);
/// Whether the program at `path` has one of `names`.
[[nodiscard]] bool is_named(std::string_view path, const Names& names);

}  // namespace ww::catalog
