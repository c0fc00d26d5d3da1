// How the toolkit is installed and invoked on systems that the live tier cannot be. Each shape is silent, and
// each has a twin, differing in one fact, that is not.
#include <gmock/gmock.h>

#include "detect/stream.hpp"

namespace ww::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Program create{"/usr/sbin/runc", "runc --root /run/docker/runc create --bundle /run/bundle c1"};
const Program cdi_hook{"/usr/bin/nvidia-cdi-hook",
                       "nvidia-cdi-hook create-symlinks --link ../a.so.1::/usr/lib64/gbm/a.so"};
const Program worker{"/usr/bin/nvidia-container-cli",
                     "nvidia-container-cli --load-kmods configure --ldconfig=@/sbin/ldconfig "
                     "--require=cuda>=8.0 --pid=9 /data1/mnt"};

class Shapes : public testing::Test {
 protected:
  Pid runc_init() {
    const Pid init =
        stream.run(stream.run(daemon, create), {"/usr/sbin/runc", "runc init", {}, "/proc/self/exe"});
    return stream.exec(init, {.exe = "/memfd:runc_cloned:/proc/self/exe",
                              .command = "runc init",
                              .path = "/proc/self/fd/6",
                              .place = Place::memory});
  }

  Stream stream;
  const Pid daemon = stream.found({"/usr/bin/containerd", "containerd"});
  const Pid shell = stream.run(daemon, {"/usr/bin/bash", "bash"});
};

TEST_F(Shapes, EveryKnownInstallation) {
  const Pid init = runc_init();
  for (const std::string folder :
       {"/usr/bin", "/usr/local/bin", "/usr/local/nvidia/toolkit", "/var/lib/kubelet/plugins/gpu.nvidia.com",
        "/var/lib/kubelet/plugins/compute-domain.nvidia.com", "/home/kubernetes/bin/nvidia/toolkit",
        "/x86_64-bottlerocket-linux-gnu/sys-root/usr/bin", "/snap/docker/3265/usr/bin", "/snap/lxd/31214/bin",
        "/opt/incus/bin", "/nix/store/0c5f-nvidia-container-toolkit-1.18.0-tools/bin"}) {
    stream.run(init, {folder + "/nvidia-ctk",
                      "nvidia-ctk hook update-ldcache --folder /usr/lib",
                      {"NVIDIA_CTK_DEBUG=false"}});
    EXPECT_THAT(stream.alerts(), IsEmpty()) << folder;
  }
  stream.run(init, {"/snap/docker/3265/x/usr/bin/nvidia-ctk", "nvidia-ctk hook update-ldcache"});
  EXPECT_THAT(stream.alerts(), ElementsAre("high toolkit.foreign-binary"));
}

TEST_F(Shapes, NixWrapsAndLinks) {
  const std::string store = "/nix/store/0c5f-nvidia-container-toolkit-1.18.0/bin/";
  const Pid hook = stream.run(runc_init(), {store + "nvidia-ctk",
                                            "nvidia-ctk hook chmod --mode 755",
                                            {},
                                            "/run/current-system/sw/bin/nvidia-ctk"});
  stream.exec(hook, {store + ".nvidia-ctk-wrapped", "nvidia-ctk hook chmod --mode 755"});
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.exec(hook, {store + ".other-wrapped", "other"});
  EXPECT_THAT(stream.alerts(), ElementsAre("critical toolkit.escape"));
}

TEST_F(Shapes, RuntimesWhereDistributionsKeepThem) {
  for (const char* runtime : {"/var/lib/rancher/rke2/data/v1.31/bin/runc", "/snap/docker/3265/bin/runc",
                              "/usr/local/bin/youki", "/usr/bin/sysbox-runc"}) {
    stream.run(stream.run(daemon, {runtime, create.command}), cdi_hook);
  }
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.run(
      stream.run(daemon,
                 {.exe = create.exe, .command = create.command, .weakness = "anyone can write to /usr/sbin"}),
      cdi_hook);
  EXPECT_THAT(stream.alerts(), ElementsAre("high toolkit.unusual-invoker"));
}

TEST_F(Shapes, CrunRunsFromAMemfd) {
  const Program cloned{.exe = "/memfd:crun_cloned:/proc/self/exe",
                       .command = "crun create c1",
                       .path = "/dev/fd/5",
                       .place = Place::memory};
  const Pid crun = stream.exec(stream.run(daemon, {"/usr/bin/crun", "crun create c1"}), cloned);
  stream.run(crun,
             {"/usr/bin/nvidia-container-runtime-hook", "nvidia-container-runtime-hook -debug prestart"});
  stream.run(stream.fork(crun), cdi_hook);
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.run(stream.run(shell, cloned), cdi_hook);  // the memfd's name, without the runtime behind it
  EXPECT_THAT(stream.alerts(), ElementsAre("high toolkit.unusual-invoker"));
}

TEST_F(Shapes, TheGoferOfGvisorRunsHooksAndTheWorker) {
  const Pid runsc =
      stream.run(daemon, {"/usr/local/bin/runsc", "runsc --root=/run/runsc create --bundle /run/bundle c1"});
  const Pid gofer = stream.run(
      runsc, {"/usr/local/bin/runsc", "runsc-gofer gofer --bundle /run/bundle", {}, "/proc/self/exe"});
  stream.run(runsc, worker);
  stream.run(gofer, cdi_hook);
  EXPECT_THAT(stream.alerts(), IsEmpty());
}

TEST_F(Shapes, RuncExecRunsNoHooks) {
  stream.run(stream.run(daemon, {create.exe, "runc exec c1 nvidia-cdi-hook noop"}), cdi_hook);
  EXPECT_THAT(stream.alerts(), ElementsAre("high toolkit.unusual-invoker"));
}

TEST_F(Shapes, TheShimRunsForEveryVerb) {
  for (const char* verb : {"features", "--systemd-cgroup create --bundle /run/bundle c1", "start c1"}) {
    const Pid shim = stream.run(daemon, {"/usr/bin/nvidia-container-runtime",
                                         std::string("nvidia-container-runtime ") + verb,
                                         {"LD_PRELOAD=x.so"}});
    stream.run(stream.exec(shim, {create.exe, std::string("runc ") + verb}), cdi_hook);
  }
  EXPECT_THAT(stream.alerts(), IsEmpty());
}

TEST_F(Shapes, TheWorkerRunsLdconfigAndModprobe) {
  const Pid cli = stream.run(stream.run(daemon, create), worker);
  stream.run(cli, {.exe = "/memfd:ldconfig",
                   .command = "/sbin/ldconfig.real /usr/lib",
                   .path = "/dev/fd/7",
                   .place = Place::memory,
                   .own_root = true});
  stream.exec(stream.run(cli, {"/usr/bin/dash", "ldconfig", {}, "/sbin/ldconfig", true}),
              {"/usr/sbin/ldconfig.real", "ldconfig.real"});
  stream.run(stream.run(cli, {"/usr/bin/kmod", "modprobe nvidia", {}, "/sbin/modprobe"}),
             {"/usr/bin/dash", "sh -c an-install-rule"});
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.run(cli,
             {.exe = "/sbin/ldconfig", .command = "ldconfig", .place = Place::container, .own_root = true});
  EXPECT_THAT(stream.alerts(), ElementsAre("low toolkit.escape"));
  stream.run(cli, {.exe = "/memfd:x", .command = "x", .path = "/dev/fd/7", .place = Place::memory});
  EXPECT_THAT(stream.alerts(), ElementsAre("critical toolkit.escape"));
}

TEST_F(Shapes, TheWorkerLoadsModulesFromTheOperatorsDriverRoot) {
  Program modprobe{.exe = "/usr/bin/kmod",
                   .command = "modprobe nvidia-uvm",
                   .path = "/sbin/modprobe",
                   .place = Place::container,
                   .own_root = true};
  const Pid cli =
      stream.run(stream.run(daemon, create),
                 {worker.exe, "nvidia-container-cli --root=/run/nvidia/driver --load-kmods configure"});
  stream.run(cli, modprobe);
  EXPECT_THAT(stream.alerts(), IsEmpty());
  modprobe.mount_ns = 2;  // the container's own
  stream.run(cli, modprobe);
  EXPECT_THAT(stream.alerts(), ElementsAre("critical toolkit.escape"));
}

TEST_F(Shapes, ANameAloneExcusesNoChild) {
  const Pid hook = stream.run(runc_init(), cdi_hook);
  const std::vector<Program> impostors{{"/usr/bin/dash", "modprobe -c id", {}, "/opt/modprobe"},
                                       {"/usr/bin/id", "ldconfig", {}, "/proc/self/root/usr/bin/id"},
                                       {"/usr/bin/id", "ldconfig", {}, "/tmp/ldconfig"},
                                       {"/tmp/x/ldconfig", "ldconfig"}};
  for (const Program& impostor : impostors) stream.run(hook, impostor);
  stream.emit({.data = AgentStopped{}});
  EXPECT_EQ(stream.last().rule, "toolkit.escape");
  EXPECT_EQ(stream.last().count, impostors.size());
}

TEST_F(Shapes, AContainerCannotPlayRuntimeOrDaemon) {
  const std::vector<std::string> env{"LD_LIBRARY_PATH=/opt/tenant"};
  stream.run(daemon, {.exe = "/usr/bin/containerd",
                      .command = "containerd",
                      .env = env,
                      .own_root = true,
                      .privileged = false});
  stream.run(stream.run(daemon, create), {cdi_hook.exe, cdi_hook.command, env});
  const Pid impostor = stream.run(
      daemon, {.exe = "/bin/runc", .command = "runc", .place = Place::container, .own_root = true});
  stream.run(impostor, {.exe = cdi_hook.exe, .command = cdi_hook.command, .own_root = true});
  EXPECT_THAT(stream.alerts(), ElementsAre(testing::EndsWith("toolkit.linker-env"),
                                           testing::EndsWith("toolkit.unusual-invoker")));
}

TEST_F(Shapes, AnOptionsValueHidesNoHookCommand) {
  stream.run(shell, {worker.exe, "nvidia-container-cli --ldcache list --debug=x configure"});
  stream.run(shell, {"/usr/bin/nvidia-ctk", "nvidia-ctk --config cdi hook chmod"});
  EXPECT_EQ(stream.last().count, 2U);
}

TEST_F(Shapes, EnrootLxcAndApptainerNeedNoRuntime) {
  const std::vector<std::string> env{"LD_LIBRARY_PATH=/usr/lib/lxd/"};
  Program configure = worker;
  configure.env = env;
  for (const char* script : {"/etc/enroot/hooks.d/98-nvidia.sh", "/usr/share/lxc/hooks/nvidia"}) {
    stream.exec(stream.run(shell, {"/usr/bin/bash", "hook", env, script, true}), configure);
  }
  const Pid starter =
      stream.run(shell, {"/apps/1.3/libexec/apptainer/bin/starter-suid", "Apptainer runtime parent", env});
  stream.run(starter, configure);
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.exec(stream.run(shell, {"/usr/bin/bash",
                                 "hook",
                                 {},
                                 "/home/me/enroot/hooks.d/98-nvidia.sh",
                                 true,
                                 Place::host,
                                 "/home/me belongs to uid 1000"}),
              worker);
  EXPECT_THAT(stream.alerts(), ElementsAre("high toolkit.unusual-invoker"));
}

TEST_F(Shapes, DockerdsEnvironmentReachesHooksThatAreNotItsDescendants) {
  const Program hook{"/usr/bin/nvidia-container-runtime-hook",
                     "nvidia-container-runtime-hook prestart",
                     {"LD_LIBRARY_PATH=/opt/site/lib"}};
  stream.found({"/usr/bin/dockerd", "dockerd", hook.env});
  stream.run(stream.run(daemon, create), hook);
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.run(stream.run(daemon, create), {hook.exe, hook.command, {"LD_LIBRARY_PATH=/opt/other/lib"}});
  EXPECT_THAT(stream.alerts(), ElementsAre("high toolkit.linker-env"));
}

TEST_F(Shapes, AKindNodeHasItsOwnRuntimeAndToolkit) {
  const auto inside = [](Program program) {
    program.place = Place::container;
    program.own_root = true;
    return program;
  };
  const Pid runc =
      stream.run(stream.run(daemon, inside({"/usr/local/bin/containerd", "containerd"})), inside(create));
  stream.move(stream.fork(runc), "/kubepods/inner");
  stream.run(stream.run(runc, inside(cdi_hook)), inside({"/usr/sbin/ldconfig", "ldconfig -r /rootfs"}));
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.run(runc, inside({"/tmp/nvidia-cdi-hook", cdi_hook.command}));
  EXPECT_THAT(stream.alerts(), ElementsAre("high toolkit.foreign-binary"));
}

TEST_F(Shapes, SystemdRefreshesTheSpec) {
  stream.run(stream.run(shell, {"/usr/bin/dash", "sh -c refresh"}),
             {"/usr/bin/nvidia-ctk", "nvidia-ctk --debug cdi generate --disable-hook hook"});
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.run(shell, {"/usr/bin/nvidia-ctk", "nvidia-ctk --debug hook chmod --path cdi"});
  EXPECT_THAT(stream.alerts(), ElementsAre("high toolkit.unusual-invoker"));
}

TEST_F(Shapes, UnknownIsNotAbuse) {
  stream.run(stream.found({}, Discovery::after_loss), cdi_hook);
  stream.run(stream.found({.exe = "/", .command = "runc init", .place = Place::memory}), cdi_hook);
  EXPECT_THAT(stream.alerts(), ElementsAre("low toolkit.unusual-invoker"));
}

TEST_F(Shapes, AChildIsALingererOnlyIfNoExitCanHaveBeenLost) {
  const Pid hook = stream.run(runc_init(), cdi_hook);
  stream.fork(hook);
  stream.pass(minute);  // the hook itself may take its time
  stream.exit(hook);
  stream.emit({.data = EventsLost{"process", "overrun", 1}});
  stream.pass(minute);
  EXPECT_THAT(stream.alerts(), IsEmpty());

  const Pid next = stream.run(runc_init(), cdi_hook);
  const Pid child = stream.fork(next);
  stream.exit(next);
  stream.pass(second);
  EXPECT_THAT(stream.alerts(), IsEmpty());
  stream.pass(2 * second);
  EXPECT_THAT(stream.alerts(), ElementsAre("high toolkit.escape"));
  EXPECT_EQ(stream.revisions.back().process->pid, child);
}

TEST_F(Shapes, AnEscapeeStaysWithItsContainerWhereverItGoes) {
  const Pid child = stream.fork(stream.run(runc_init(), cdi_hook));
  stream.workload = std::make_shared<const Workload>(Workload{.unit = "cron.service"});
  stream.move(child, "/system.slice/cron.service");
  stream.run(child, {"/usr/bin/id", "id"});
  EXPECT_THAT(stream.alerts(), ElementsAre("critical toolkit.escape"));
  EXPECT_EQ(stream.revisions.back().workload->container_id, "c1");
}

}  // namespace
}  // namespace ww::test
