// Ordinary operation, which must stay below medium. Installations that need a folder of the real host are in
// tests/detect/toolkit.
#include <sys/stat.h>

#include <filesystem>

#include "live/node.hpp"

namespace ww::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class Normal : public Node {
 protected:
  std::size_t hook_runs() {
    return agent->output()
        .all([](const Event& event) {
          const auto* exec = event.as<ProcessExec>();
          return exec != nullptr && exec->path.find("/nvidia-") != std::string::npos;
        })
        .size();
  }

  static std::string real_runc() {
    return std::string(trim(run({.argv = {"sh", "-c", "command -v runc"}}).out));
  }

  /// A hook of a spec from before toolkit 1.17.8.
  [[nodiscard]] HookSpec unsealed_hook() const {
    return {package + "/nvidia-cdi-hook", {"update-ldcache"}, std::nullopt};
  }
};

TEST_F(Normal, TwoHundredStartsWithSixHooksRaiseNothing) {
  start_agent();
  for (int i = 0; i < 200; ++i) containers.run({.hooks = cdi_hooks(package)});
  EXPECT_EQ(final_alerts(), "");
  EXPECT_EQ(hook_runs(), 1200U);
  const auto reexecs = agent->output().all([](const Event& event) {
    const auto* exec = event.as<ProcessExec>();
    return exec != nullptr && exec->path.starts_with("/proc/self/fd/") && exec->argv.at(0) == "ldconfig" &&
           exec->own_root;
  });
  EXPECT_EQ(reexecs.size(), 200U);
  for (const Event& ldconfig : reexecs) EXPECT_EQ(ldconfig.workload->namespace_, "ml");
  EXPECT_THAT(agent->output().all([](const Event& event) { return event.as<EventsLost>() != nullptr; }),
              testing::IsEmpty());
}

TEST_F(Normal, LegacyHooksAndOperatorWrappers) {
  start_agent();
  containers.run({.hooks = {legacy_hook(package)}});
  containers.run({.hooks = {legacy_hook(wrapped)}});
  containers.run({.hooks = cdi_hooks(wrapped)});
  EXPECT_EQ(final_alerts(), "");
  EXPECT_THAT(wait_for_exec("nvidia-container-cli.real").as<ProcessExec>()->env,
              testing::Contains("LD_LIBRARY_PATH=" + wrapped + ":"));
}

TEST_F(Normal, TheShimWrapsTheRuntime) {
  const std::string shim = host.write(
      "operator/nvidia-container-runtime",
      "#! /bin/sh\ncat /proc/modules 2>&1 | grep -e '^nvidia ' >/dev/null\nexec runc \"$@\"\n", 0755);
  start_agent();
  containers.run({.hooks = {legacy_hook(wrapped)}, .runtime = {shim}});
  EXPECT_EQ(final_alerts(), "");
  EXPECT_GE(hook_runs(), 4U);
}

TEST_F(Normal, AdministratorsCommandsAreNotHookWork) {
  const std::string build = install_toolkit(temporary, "build");
  start_agent();
  for (const std::string& folder : {package, wrapped, build}) {
    succeed(
        shell("PATH=$TOOLKIT; nvidia-ctk cdi generate --output=/dev/null; nvidia-ctk system "
              "create-device-nodes; nvidia-ctk "
              "config --set hook;"
              "nvidia-container-cli info; nvidia-container-cli --version; nvidia-cdi-hook --help; nvidia-ctk "
              "hook --help",
              {"TOOLKIT=" + folder, "LD_LIBRARY_PATH=/usr/local/cuda/lib64:.", "LD_PRELOAD=./profiler.so"}));
  }
  EXPECT_EQ(final_alerts(), "");
  EXPECT_GE(hook_runs(), 21U);
}

TEST_F(Normal, HookWorkThatIsNotHostRootIsOnlyRecorded) {
  const std::string home = install_toolkit(temporary, "home");
  start_agent();
  const std::string work = home + "/nvidia-container-cli --user configure --no-cgroups";
  Launch user = shell(work, {"LD_PRELOAD=/apps/site.so", "LD_LIBRARY_PATH=/apps/cuda/lib:"});
  user.uid = nobody;
  succeed(user);
  succeed(shell("unshare --user --map-root-user " + work, {"LD_LIBRARY_PATH=/usr/lib/lxd/"}));
  EXPECT_EQ(final_alerts(), "");
  EXPECT_EQ(hook_runs(), 2U);
}

TEST_F(Normal, AnImagesSearchPathIsOneFindingForTheNode) {
  start_agent();
  for (int i = 0; i < 3; ++i) {
    containers.run({.hooks = {unsealed_hook()},
                    .env = {"LD_LIBRARY_PATH=/usr/local/nvidia/lib:/usr/local/nvidia/lib64"}});
  }
  EXPECT_THAT(final_alerts(), StartsWith("low toolkit.exposed-spec"));
  EXPECT_EQ(agent->output().alerts().size(), 1U);
}

TEST_F(Normal, AnImagesAllocatorIsLow) {
  start_agent();
  containers.run({.hooks = {unsealed_hook()}, .env = {"LD_PRELOAD=/usr/lib/libno-such-allocator.so.4"}});
  std::string modules = "LD_LIBRARY_PATH=/usr/$LIB";
  for (int i = 0; i < 100; ++i) modules += fmt::format(":/opt/spack/package-{}/lib", i);
  containers.run({.hooks = {unsealed_hook()}, .env = {"LD_PRELOAD=libno-such-allocator.so.4", modules}});
  EXPECT_THAT(final_alerts(), StartsWith("low toolkit.linker-env"));
  EXPECT_EQ(final_alerts(Severity::medium), "");
}

TEST_F(Normal, EmptyVariablesAndSealedSpecs) {
  start_agent();
  containers.run({.hooks = {unsealed_hook()},
                  .env = {"LD_PRELOAD=", "LD_AUDIT=", "LD_LIBRARY_PATH=", "LD_PRELOADED=./x.so"}});
  containers.run({.hooks = cdi_hooks(package), .env = {"LD_PRELOAD=./stays-in-the-container.so"}});
  EXPECT_EQ(final_alerts(), "");
  EXPECT_EQ(hook_runs(), 7U);
}

TEST_F(Normal, TheDaemonsOwnVariables) {
  const std::string search_path = "LD_LIBRARY_PATH=" + host.make_folder("snap/lib") + ":/usr/lib";
  const std::string monitor = host.write("monitor/inject.so", "");
  const std::string allowed = host.write("monitor/allowed.so", "");
  start_agent("allowed_libraries: [" + allowed + "]");
  containers.run({.hooks = {legacy_hook(wrapped)}, .runtime_env = {search_path, "LD_PRELOAD=" + allowed}});
  containers.run({.hooks = {legacy_hook(package)}, .runtime_env = {"LD_PRELOAD=" + monitor}});
  EXPECT_THAT(final_alerts(), AllOf(StartsWith("low toolkit.linker-env"), HasSubstr("inject.so")));
  EXPECT_EQ(agent->output().alerts().size(), 1U);
}

TEST_F(Normal, ContainerdsSearchPathEndsInAColon) {
  const std::string search_path = "LD_LIBRARY_PATH=/opt/containerd/lib:";
  start_agent();
  for (const std::string& folder : {package, wrapped}) {
    containers.run({.hooks = {legacy_hook(folder)}, .env = {search_path}, .runtime_env = {search_path}});
  }
  EXPECT_EQ(final_alerts(), "");
  EXPECT_THAT(wait_for_exec("prestart").as<ProcessExec>()->env, testing::Contains(search_path));
}

TEST_F(Normal, AnUpgradeBetweenTheExecAndOurLook) {
  start_agent();
  containers.run({.hooks = cdi_hooks(package)});
  ::kill(agent->process().pid(), SIGSTOP);
  const Container container = containers.prepare({.hooks = cdi_hooks(package)});
  succeed(container.launch);
  std::filesystem::rename(install_copy(host, "package/new", package + "/nvidia-cdi-hook"),
                          package + "/nvidia-cdi-hook");
  std::filesystem::remove(package + "/nvidia-ctk");
  ::kill(agent->process().pid(), SIGCONT);
  EXPECT_EQ(final_alerts(), "");
  EXPECT_EQ(hook_runs(), 12U);
}

TEST_F(Normal, LinksIntoTheToolkit) {
  std::filesystem::create_symlink("nvidia-container-runtime-hook", package + "/nvidia-container-toolkit");
  std::filesystem::create_directory_symlink(package, host / "current-system");
  start_agent();
  containers.run(
      {.hooks = {{package + "/nvidia-container-toolkit", {"-debug", "prestart"}, std::nullopt, "prestart"}}});
  containers.run({.hooks = cdi_hooks(host / "current-system")});
  EXPECT_EQ(final_alerts(), "");
  EXPECT_EQ(hook_runs(), 8U);
}

TEST_F(Normal, OtherVendorsHooksMayRunWhatTheyLike) {
  const std::string hook = host.write("pva/nvidia-pva-hook", "#!/bin/sh\nid >/dev/null\n", 0755);
  const std::string relay =
      host.write("site/relay", "#!/bin/sh\n" + package + "/nvidia-cdi-hook noop\n", 0755);
  start_agent();
  containers.run({.hooks = {{hook, {"-d", "/etc/pva/allow.d", "create"}},
                            {hook, {"remove"}, {}, "poststop"},
                            {relay, {}},
                            {package + "/nvidia-container-runtime-hook", {"poststop"}, {}, "poststop"},
                            {package + "/nvidia-cdi-hook", {"a-subcommand-of-next-year"}}}});
  EXPECT_EQ(final_alerts(), "");
  EXPECT_EQ(hook_runs(), 5U);
}

TEST_F(Normal, AnUnlistedRuntimeIsReportedOnceUntilItIsListed) {
  const std::string real = real_runc();
  const std::string unlisted = install_copy(host, "vendor/shimpei", real);
  const std::string listed = install_copy(host, "vendor/listed", real);
  start_agent("extra_runtimes: [" + listed + "]");
  for (const std::string& runtime : {unlisted, unlisted, listed})
    containers.run({.hooks = cdi_hooks(package), .runtime = {runtime}});
  EXPECT_THAT(final_alerts(), AllOf(StartsWith("low toolkit.unusual-invoker"), HasSubstr(unlisted)));
  EXPECT_EQ(agent->output().alerts().size(), 1U);
}

TEST_F(Normal, ARuntimeInAFolderThatItsGroupCanWriteIsLow) {
  const std::string runtime = install_copy(host, "local/runc", real_runc());
  std::filesystem::permissions(host / "local", std::filesystem::perms::group_write,
                               std::filesystem::perm_options::add);
  start_agent("extra_runtimes: [" + runtime + "]");
  containers.run({.hooks = {legacy_hook(package)},
                  .runtime = {runtime},
                  .runtime_env = {"LD_LIBRARY_PATH=/opt/containerd/lib:"}});
  containers.run({.hooks = cdi_hooks(package), .runtime = {runtime}});
  EXPECT_THAT(final_alerts(),
              AllOf(StartsWith("low toolkit.unusual-invoker"), HasSubstr("its group can write")));
  EXPECT_EQ(agent->output().alerts().size(), 1U);
}

TEST_F(Normal, ALaunchersScriptMayRunTheWorker) {
  const std::string script = host.write(
      "enroot/98-nvidia.sh",
      "#!/usr/bin/env bash\nid >/dev/null\nexec " + package + "/nvidia-container-cli configure\n", 0755);
  start_agent("extra_runtimes: [" + script + "]");
  succeed(shell(script));
  EXPECT_EQ(final_alerts(), "");
  EXPECT_EQ(hook_runs(), 1U);
}

TEST_F(Normal, ARuntimeOutsideTheScopeIsLow) {
  start_agent();
  const Scope elsewhere;
  Container container = containers.prepare({.hooks = cdi_hooks(package)});
  container.launch.cgroup = elsewhere.dir();
  succeed(container.launch);
  EXPECT_EQ(final_alerts(Severity::medium), "");
  EXPECT_EQ(hook_runs(), 6U);
}

TEST_F(Normal, AnInvokerOlderThanTheAgentIsLow) {
  ASSERT_EQ(::mkfifo((temporary / "go").c_str(), 0600), 0);
  Child older(
      shell("echo ready; read go <" + temporary / "go" + "; " + package + "/nvidia-cdi-hook noop; true"));
  ASSERT_TRUE(eventually([&] { return !older.out().empty(); }));
  start_agent();
  temporary.write("go", "\n");
  older.wait();
  EXPECT_THAT(final_alerts(), StartsWith("low toolkit.unusual-invoker"));
  EXPECT_EQ(final_alerts(Severity::medium), "");
}

TEST_F(Normal, AContainersOwnCopyIsLow) {
  std::filesystem::create_directories(containers.rootfs() + "/usr/bin");
  std::ignore = run({.argv = {"install", "-m755", host.write("script", "#!/bin/sh\nid\n"),
                              containers.rootfs() + "/usr/bin/nvidia-ctk"}});
  start_agent();
  containers.run(
      {.env = {"LD_PRELOAD=./x.so"}, .command = {"sh", "-c", "/usr/bin/nvidia-ctk hook chmod; true"}});
  EXPECT_THAT(final_alerts(), HasSubstr("low toolkit.foreign-binary"));
  EXPECT_EQ(final_alerts(Severity::medium), "");
}

TEST_F(Normal, ALegacyStartOnACdiNodeIsLow) {
  start_agent();
  for (int i = 0; i < 3; ++i) containers.run({.hooks = cdi_hooks(package)});
  const std::string id = containers.run({.hooks = {legacy_hook(package)}});
  containers.run({.hooks = {legacy_hook(package)}});  // by now the node is known to use both
  EXPECT_THAT(final_alerts(), StartsWith("low toolkit.legacy-on-cdi"));
  ASSERT_EQ(agent->output().alerts().size(), 1U);
  EXPECT_EQ(agent->output().alerts()[0].workload->container_id, id);
}

}  // namespace
}  // namespace ww::test
