#include "support/toolkit.hpp"

#include "base/file.hpp"
#include "base/path.hpp"
#include "event/json.hpp"
#include "support/must.hpp"
#include "support/places.hpp"

namespace ww::test {
namespace {

const Words programs{"nvidia-cdi-hook", "nvidia-ctk", "nvidia-container-runtime-hook",
                     "nvidia-container-cli"};

std::string stand_in() {
  return build_path("tests/sim/toolkit/toolkit");
}

}  // namespace

std::string install_copy(const TempDir& dir, const std::string& relative, const std::string& original,
                         unsigned mode) {
  return dir.write(relative, must(read_file(original, 256 << 20)), mode);
}

std::string install_toolkit(const TempDir& dir, const std::string& folder) {
  for (const std::string& name : programs) install_copy(dir, fmt::format("{}/{}", folder, name), stand_in());
  return dir / folder;
}

std::string install_operator_toolkit(const TempDir& dir, const std::string& folder) {
  const std::string path = dir / folder;
  for (const std::string& name : programs) {
    install_copy(dir, fmt::format("{}/{}.real", folder, name), stand_in());
    const std::string libraries =
        name == "nvidia-container-cli" ? fmt::format("LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH ", path) : "";
    // The shell stays as the parent.
    dir.write(fmt::format("{}/{}", folder, name),
              fmt::format("#! /bin/sh\n{0}PATH={1}:$PATH \\\n  {1}/{2}.real \"$@\"\nexit $?\n", libraries,
                          path, name),
              0755);
  }
  return path;
}

std::vector<HookSpec> cdi_hooks(const std::string& folder) {
  const std::string hook = folder + "/nvidia-cdi-hook";
  return {
      {hook, {"create-symlinks", "--link", "../libnvidia-allocator.so.1::/usr/lib64/gbm/nvidia-drm_gbm.so"}},
      {hook, {"create-symlinks", "--link", "libcuda.so.1::/usr/lib64/libcuda.so"}},
      {hook, {"enable-cuda-compat", "--host-driver-version=580.95.05"}},
      {hook, {"update-ldcache", "--folder", "/usr/lib64"}},
      {hook, {"disable-device-node-modification"}},
      {folder + "/nvidia-ctk", {"hook", "chmod", "--mode", "755", "--path", "/dev/dri"}}};
}

HookSpec legacy_hook(const std::string& folder) {
  return {folder + "/nvidia-container-runtime-hook", {"prestart"}, std::nullopt, "prestart"};
}

std::string json_list(const Words& words) {
  std::string json = "[";
  for (const std::string& word : words) {
    if (json.size() > 1) json += ',';
    append_json_string(json, word);
  }
  return json + "]";
}

std::string hook_json(const HookSpec& hook, bool with_stage) {
  Words args = hook.args;
  args.emplace(args.begin(), base_name(hook.path));
  return fmt::format(R"({{{}"path":"{}","args":{}{}}})",
                     with_stage ? fmt::format(R"("hookName":"{}",)", hook.stage) : "", hook.path,
                     json_list(args), hook.env ? R"(,"env":)" + json_list(*hook.env) : "");
}

}  // namespace ww::test
