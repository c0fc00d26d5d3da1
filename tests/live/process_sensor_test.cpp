#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/file.hpp"
#include "event/json.hpp"
#include "live/node.hpp"
#include "support/must.hpp"
#include "support/places.hpp"

namespace ww::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ProcessSensor : public Node {
 protected:
  template <class T>
  Event wait_for(Pid pid) {
    return agent->output().wait_for("such event", [&](const Event& event) {
      return event.as<T>() != nullptr && event.process->pid == pid;
    });
  }
};

TEST_F(ProcessSensor, AnExecHasItsPathsFileUserAndVariables) {
  temporary.write("dir/job.sh", "#!/bin/sh -e\nexit 7\n", 0755);
  std::filesystem::create_symlink("job.sh", temporary / "dir/link");
  start_agent();
  const Nanos before = unix_now();
  run({.argv = {"./link", "two words", "", "caf\xc3\xa9\xff"},
       .env = {"LD_AUDIT=a", "OTHER=1", "LD_LIBRARY_PATH=/x", "LD_AUDIT=b"},
       .cgroup = scope.child("train.service"),
       .cwd = temporary / "dir",
       .uid = nobody});

  const Event event = wait_for_exec("two words");
  const ProcessExec& exec = *event.as<ProcessExec>();
  struct stat shell{};
  struct stat user_ns{};
  must(::stat("/bin/sh", &shell) == 0 && ::stat("/proc/self/ns/user", &user_ns) == 0, "stat");
  EXPECT_THAT(exec.argv, ElementsAre("/bin/sh", "-e", "./link", "two words", "", "café\\xff"));
  EXPECT_EQ(exec.path, "./link");
  EXPECT_EQ(exec.interpreter, "/bin/sh");
  EXPECT_EQ(event.process->exe, std::filesystem::canonical("/bin/sh"));
  EXPECT_EQ(exec.file.inode, shell.st_ino);
  EXPECT_EQ(exec.cwd, temporary / "dir");
  EXPECT_THAT(exec.env, ElementsAre("LD_AUDIT=a", "LD_LIBRARY_PATH=/x", "LD_AUDIT=b"));
  EXPECT_EQ(event.process->uid, nobody);
  EXPECT_EQ(exec.user, "nobody");
  EXPECT_EQ(exec.user_ns, user_ns.st_ino);
  EXPECT_FALSE(exec.host_root || exec.own_root || exec.env_truncated || exec.argv_truncated);
  EXPECT_EQ(event.workload->unit, "train.service");
  EXPECT_LT(std::abs(event.ts - before), minute);
  EXPECT_EQ(wait_for<ProcessExit>(event.process->pid).as<ProcessExit>()->code, 7);
}

TEST_F(ProcessSensor, ForksRenamesMovesAndSignals) {
  start_agent();
  const std::string job = scope.child("slurmstepd.scope/job_42/step_0");
  run(shell("sh -c 'printf renamed >/proc/self/comm; echo $$ >" + job +
            "/cgroup.procs; kill -9 $$' inner; true"));
  const Pid outer = wait_for_exec("inner; true").process->pid;
  const Event fork =
      agent->output().wait_for("fork", [](const Event& event) { return event.as<ProcessFork>() != nullptr; });
  EXPECT_EQ(fork.process->ppid, outer);
  const Pid pid = fork.process->pid;
  EXPECT_EQ(wait_for<ProcessExec>(pid).as<ProcessExec>()->parent->pid, outer);
  const Event rename = wait_for<ProcessRename>(pid);
  EXPECT_EQ(rename.process->name, "renamed");
  EXPECT_EQ(rename.as<ProcessRename>()->old_name, "sh");
  const Event move = wait_for<ProcessCgroupMove>(pid);
  EXPECT_EQ(move.as<ProcessCgroupMove>()->to, scope.path() + "/slurmstepd.scope/job_42/step_0");
  EXPECT_EQ(move.workload->slurm_job, "42");
  EXPECT_EQ(wait_for<ProcessExit>(pid).as<ProcessExit>()->signal, SIGKILL);
}

TEST_F(ProcessSensor, LongArgumentsAndPathsAreMarkedAsCut) {
  std::string deep = "d";
  for (int i = 0; i < 12; ++i) deep += "/" + std::string(200, 'd');
  start_agent();
  succeed({.argv = {"true", "marker", std::string(20000, 'a')},
           .cgroup = scope.dir(),
           .cwd = temporary.make_folder(deep)});
  const Event event = wait_for_exec("marker");
  EXPECT_TRUE(event.as<ProcessExec>()->argv_truncated);
  EXPECT_TRUE(event.as<ProcessExec>()->cwd.starts_with("…/ddd"));
  Words many(4000);
  many[0] = "true";
  many[1] = "countless";
  succeed({.argv = many, .cgroup = scope.dir()});
  const Event crowded = wait_for_exec("countless");
  EXPECT_TRUE(crowded.as<ProcessExec>()->argv_truncated);
  EXPECT_EQ(crowded.as<ProcessExec>()->argv.size(), 512U);
}

TEST_F(ProcessSensor, NothingOutsideTheScopeIsSeen) {
  const Scope elsewhere;
  const Child older({.argv = {"sleep", "62"}, .cgroup = elsewhere.dir()});
  start_agent();
  succeed({.argv = {"sh", "-c", "true outside; /bin/true"}, .cgroup = elsewhere.dir()});
  EXPECT_THAT(agent->stop().all([](const Event& event) { return event.process != nullptr; }), IsEmpty());
}

TEST_F(ProcessSensor, OlderProcessesComeFromProcWithTheirContainers) {
  const Container container =
      containers.prepare({.command = {"sh", "-c", "echo up; sleep 63; true"}, .pod = "old-0"});
  const Child running(container.launch);
  ASSERT_TRUE(eventually([&] { return !running.out().empty(); }));
  start_agent();
  const Event event = agent->output().wait_for("older shell", [](const Event& at) {
    return at.as<ProcessFound>() != nullptr && at.process->exe == "/bin/busybox";
  });
  const ProcessFound& found = *event.as<ProcessFound>();
  EXPECT_EQ(found.reason, Discovery::older_than_agent);
  EXPECT_TRUE(found.program.own_root);
  EXPECT_THAT(found.program.parent.value().exe, HasSubstr("runc"));
  EXPECT_EQ(event.workload->container_id, container.id);
  EXPECT_EQ(event.workload->pod, "old-0");
  EXPECT_EQ(final_alerts(), "");
}

TEST_F(ProcessSensor, LineageOutlivesTheParentAndItsPid) {
  start_agent();
  // The first shell leaves an orphan, which runs a hook once another program has been given the shell's pid.
  const std::string go = temporary / "go";
  must(::mkfifo(go.c_str(), 0600) == 0, "mkfifo");
  Child first(shell("(read go <" + go + "; " + package + "/nvidia-cdi-hook noop; true) & # the first"));
  first.wait();
  std::optional<Child> second;
  ASSERT_TRUE(eventually([&] {
    second.reset();
    const Fd last(::open("/proc/sys/kernel/ns_last_pid", O_WRONLY | O_CLOEXEC));
    must(write_all(last.get(), std::to_string(first.pid() - 1)));
    return second.emplace(Launch{.argv = {"sleep", "64"}, .cgroup = scope.dir()}).pid() == first.pid();
  }));
  const Event reused = wait_for_exec("sleep 64");
  temporary.write("go", "\n");

  const Event alert = wait_for_alert("toolkit.unusual-invoker");
  const Ancestor& ancestor = alert.as<Alert>()->lineage.at(2);
  EXPECT_EQ(ancestor.pid, static_cast<Pid>(first.pid()));
  EXPECT_THAT(ancestor.argv, Contains(HasSubstr("the first")));
  EXPECT_NE(wait_for_exec("the first").process->start, reused.process->start);
}

TEST_F(ProcessSensor, ALegacyHookBelongsToTheContainerThatItStarts) {
  start_agent("", {.config = "tenants:\n  vision: {namespaces: [ml]}\n"});
  const std::string pod = containers.run({.hooks = {legacy_hook(package)}, .pod = "train-0"});
  const std::string bare =
      containers.run({.hooks = {legacy_hook(package)}, .command = {"true", "bare"}, .bare = true});
  const Event hook = wait_for_exec("prestart");
  EXPECT_EQ(hook.workload->container_id, pod);
  EXPECT_EQ(hook.workload->runtime, "containerd");
  EXPECT_EQ(hook.workload->pod, "train-0");
  EXPECT_EQ(hook.workload->image, "registry.example/trainer:1");
  EXPECT_EQ(hook.workload->tenant, "vision");
  EXPECT_EQ(wait_for_exec("true bare").workload->container_id, bare);
  for (const Event& event : agent->stop().all([](const Event& at) { return at.process != nullptr; })) {
    EXPECT_NE(event.workload, nullptr) << to_json(event);
  }
}

TEST_F(ProcessSensor, AFloodIsChargedToItsWorkloadAndHidesNoAlarm) {
  start_agent("", {.config = "sensors: {process: {ring_mib: 1}}\n"});
  const std::string id(64, 'f');
  for (int round = 1; round <= 3; ++round) {
    ::kill(agent->process().pid(), SIGSTOP);
    // Each round from another child cgroup, which must not earn the container a new share.
    succeed({.argv = {"sh", "-c", "for i in $(seq 300); do /bin/true $0; done", std::string(7000, 'x')},
             .cgroup = scope.child(fmt::format("docker-{}.scope/child{}", id, round))});
    succeed(shell("/bin/true neighbour" + std::to_string(round)));
    if (round == 1)
      succeed(containers
                  .prepare({.hooks = {{package + "/nvidia-cdi-hook", {"noop"}, Words{"LD_PRELOAD=./x.so"}}}})
                  .launch);
    ::kill(agent->process().pid(), SIGCONT);
    wait_for_exec("neighbour" + std::to_string(round));
    ASSERT_TRUE(eventually([&] {
      return std::ssize(agent->output().all(
                 [](const Event& event) { return event.as<EventsLost>() != nullptr; })) >= round;
    }));
  }
  wait_for_alert("toolkit.linker-env");
  EXPECT_EQ(wait_for_alert("agent.events-lost").workload->container_id, id);
  for (const Event& lost :
       agent->stop().all([](const Event& event) { return event.as<EventsLost>() != nullptr; })) {
    EXPECT_EQ(lost.workload->container_id, id);
  }
}

TEST_F(ProcessSensor, WorksFromAContainerWithTheHostsPids) {
  const std::string config = temporary.write("config.yaml", "toolkit: {extra_dirs: [" + package + "]}\n");
  const std::string output = temporary / "output.jsonl";
  const Scope agents_scope;
  Containers agents_containers(agents_scope);
  // It has the host's libraries, but neither the toolkit nor the bundles.
  ContainerSpec spec{.command = {"/warpwatch", "agent", "--events", "--scope", "/scope", "--config", config,
                                 "--output", output},
                     .privileged = true,
                     .host_pids = true,
                     .mounts = {{build_path("warpwatch"), "/warpwatch"},
                                {"/usr/lib", "/usr/lib"},
                                {"/lib", "/lib"},
                                {"/lib64", "/lib64"},
                                {"/sys/kernel/btf", "/sys/kernel/btf"},
                                {scope.dir(), "/scope"},
                                {temporary.path(), temporary.path()}}};
  Child contained(agents_containers.prepare(spec).launch);
  Recording recording(output);
  ASSERT_TRUE(eventually([&] { return !recording.events().empty(); })) << contained.err();

  containers.run({.hooks = cdi_hooks(package)});
  const std::string id = containers.run(
      {.hooks = {{package + "/nvidia-cdi-hook", {"noop"}, Words{"LD_PRELOAD=./x.so"}}}, .pod = "bad-0"});
  EXPECT_EQ(contained.stop().status, 0);
  const std::vector<Event> alerts = recording.alerts();
  ASSERT_EQ(alerts.size(), 1U) << describe(alerts);
  EXPECT_EQ(alerts[0].workload->container_id, id);
  EXPECT_EQ(alerts[0].workload->pod, "bad-0");

  spec.host_pids = false;
  const Finished refused = run(agents_containers.prepare(spec).launch);
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("--pid=host"));
}

}  // namespace
}  // namespace ww::test
