#include <gtest/gtest.h>

#include <random>

#include "base/text.hpp"
#include "support/must.hpp"
#include "workload/attribution/cgroup_path.hpp"
#include "workload/attribution/cgroups.hpp"
#include "workload/attribution/job_image.hpp"
#include "workload/attribution/runtime_call.hpp"
#include "workload/attribution/tenants.hpp"

namespace ww::workload {
namespace {

using test::error_of;
using test::must;

const std::string a(64, 'a');
const std::string b(64, 'b');
const std::string uid = "11111111-2222-3333-4444-555555555555";
const std::string pod_slice = "kubepods-burstable-pod11111111_2222_3333_4444_555555555555.slice";

std::vector<std::string> words(std::string_view line) {
  const auto parts = split(line, " ");
  return {parts.begin(), parts.end()};
}

TEST(Identify, KnowsEachNamingScheme) {
  const std::vector<std::pair<std::string, Workload>> cases{
      {"/docker/" + a + "/", {.runtime = "docker", .container_id = a}},
      {"/system.slice/nerdctl-" + a + ".scope", {.runtime = "containerd", .container_id = a}},
      {"/k8s.io/" + a, {.runtime = "containerd", .container_id = a}},
      {"/system.slice:docker:" + a, {.runtime = "docker", .container_id = a}},
      {"/" + pod_slice + ":cri-containerd:" + a,
       {.runtime = "containerd", .container_id = a, .pod_uid = uid}},
      {"/kubepods.slice/" + pod_slice + "/crio-" + a + ".scope/container",
       {.runtime = "cri-o", .container_id = a, .pod_uid = uid}},
      {"/kubepods.slice/" + pod_slice + "/crio-conmon-" + a + ".scope", {.pod_uid = uid}},
      {"/../../pod" + uid + "/" + a, {.runtime = "unknown", .container_id = a, .pod_uid = uid}},
      {"/kubepods/pod" + uid + "/kata_" + a, {.runtime = "kata", .container_id = a, .pod_uid = uid}},
      {"/libpod_parent/" + b + "/libpod-" + a, {.runtime = "podman", .container_id = a}},
      {"/libpod_parent/" + b + "/conmon", {}},
      {"/system.slice/db.service/libpod-payload-" + a, {.runtime = "podman", .container_id = a}},
      {"/docker/" + b + "/docker/" + a, {.runtime = "docker", .container_id = a}},
      {"/docker/" + a.substr(1), {}},
      {"/lxc.payload.proj_web/system.slice/ssh.service", {.runtime = "lxc", .container_id = "proj_web"}},
      {"/lxc.payload/web", {.runtime = "lxc", .container_id = "web"}},
      {"/lxc.monitor.web", {}},
      {"/slurm_n1/uid_1001/job_7/step_0", {.slurm_job = "7"}},
      {"/system.slice/n1_slurmstepd.scope/job_7/step_0", {.slurm_job = "7"}},
      {"/system.slice/slurmstepd.scope/s0123456789ABC/step_0", {.slurm_job = "s0123456789ABC"}},
      {"/system.slice/slurmstepd.scope/system", {.unit = "slurmstepd.scope"}},
      {"/docker/" + a + "/slurm/uid_0/job_7", {.runtime = "docker", .container_id = a}},
      {R"(/machine.slice/machine-qemu\x2d12\x2dgpu\x2d1.scope/libvirt/vcpu0)", {.vm = "gpu-1"}},
      {"/machine/qemu-3-gpu-1.libvirt-qemu/emulator", {.vm = "gpu-1"}},
      {"/machine/old.libvirt-qemu", {.vm = "old"}},
      {R"(/machine.slice/machine-lxc\x2d812\x2dweb.scope)", {.runtime = "lxc", .container_id = "web"}},
      {"/user.slice/user-7.slice/user@7.service/sshd.service", {.unit = "user@7.service"}},
      {"", {}}};
  for (const auto& [path, expected] : cases) {
    Workload found = identify(path);
    found.cgroup.clear();
    EXPECT_TRUE(found == expected) << path << " is " << found.runtime << " " << workload_label(&found);
  }
  EXPECT_EQ(identify("/docker/" + a + "/init.scope").cgroup, "/docker/" + a);
  EXPECT_EQ(identify("/system.slice/x.service/worker").cgroup, "/system.slice/x.service");
}

TEST(Identify, AnyPathGivesShortValidText) {
  const auto pieces = words(
      "/ / / : - \xff \\x \\xc3 pod lxc lxc.payload. machine-qemu .scope .slice: .service .libvirt-qemu "
      "kubepods -pod job_ slurmstepd.scope user@ 1 .. " +
      a + " " + std::string(300, 'n'));
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string path;
    for (auto left = random() % 12; left > 0; --left) path += pieces[random() % pieces.size()];
    const Workload found = identify(path);
    for (const std::string& text : {found.container_id, found.vm, found.unit, found.cgroup}) {
      ASSERT_EQ(valid_utf8(text), text);
      ASSERT_LT(text.size(), 1030U);
    }
    ASSERT_EQ(expand_cgroups_path("/" + path).find("/../"), std::string::npos);
  }
}

TEST(Cgroups, ProcFileGivesBothHierarchies) {
  EXPECT_EQ(parse_proc_cgroup("0::/a:b:c (deleted)\n"), (Cgroups{.v2 = "/a:b:c"}));
  EXPECT_EQ(
      parse_proc_cgroup("5:pids:/p\n4:freezer:/\n3:cpu,devices:/d\n2:memory:/m\n1:name=systemd:/s\n0::/u\n"),
      (Cgroups{"/u", "/d"}));
  EXPECT_EQ(parse_proc_cgroup("2:cpu:/c\n1:name=systemd:/s\nnonsense\n"), (Cgroups{.v1 = "/s"}));
}

TEST(Cgroups, FoldersAndBundlePathsBecomePaths) {
  EXPECT_EQ(within_hierarchy("/sys/fs/cgroup/cpu,cpuacct/docker/x"), "/docker/x");
  EXPECT_EQ(within_hierarchy("/sys/fs/cgroup/system.slice"), "/system.slice");
  EXPECT_EQ(within_hierarchy("/sys/fs/cgroup/unified"), "/");
  EXPECT_EQ(within_hierarchy("/memory/x"), "/memory/x");
  EXPECT_EQ(expand_cgroups_path("a-b.slice:crio:x"), "/a.slice/a-b.slice/crio-x.scope");
  EXPECT_EQ(expand_cgroups_path(":docker:x"), "/system.slice/docker-x.scope");
  EXPECT_EQ(expand_cgroups_path("/a//b/../../.."), "/");
  EXPECT_EQ(expand_cgroups_path("a/./b/"), "a/b");
}

std::string call_of(std::string_view line) {
  const auto argv = words(line);
  const auto call = parse_runtime_call(argv[0], argv, "/cwd");
  return call ? fmt::format("{} {} {} {} {}", call->runtime, call->verb, call->id, call->bundle,
                            call->state_root)
              : "none";
}

TEST(RuntimeCall, FindsVerbIdAndBundle) {
  EXPECT_EQ(call_of("runc --root /run/r --log run --systemd-cgroup create --bundle /b --pid-file /p c1"),
            "runc create c1 /b /run/r");
  EXPECT_EQ(call_of("runc run -d c1"), "runc run c1 /cwd ");
  EXPECT_EQ(call_of("runc.amd64 -root=r run c1 -b sub"), "runc run c1 /cwd/sub /cwd/r");
  EXPECT_EQ(call_of("crun --cgroup-manager systemd create -b/b c1"), "crun create c1 /b ");
  EXPECT_EQ(call_of("runsc --platform kvm --nvproxy create --bundle=/b c1"), "runsc create c1 /b ");
  EXPECT_EQ(call_of("youki -r /r restore --image-path /i c1"), "youki restore c1 /cwd /r");
  EXPECT_EQ(call_of("runc exec -t -e A=b -u 7 c1 ls --help"), "runc exec c1  ");
  EXPECT_EQ(call_of("/opt/renamed --debug start c1"), "renamed start c1  ");
  EXPECT_EQ(call_of("runc delete -f c1"), "runc delete c1  ");
  EXPECT_EQ(call_of("runc kill --all c1 9"), "runc kill c1  ");
  EXPECT_EQ(call_of("runc update --memory 1G c1"), "runc update c1  ");
}

TEST(RuntimeCall, IgnoresAllElse) {
  for (const char* line : {"runc init", "runc list -q", "runc create --bundle", "runc run --help c1",
                           "runc run ../x", "ls -l c1", "git log run c1", "runsc --debug do run c1"}) {
    EXPECT_EQ(call_of(line), "none") << line;
  }
}

std::string image_of(std::string_view line, std::string_view env = "") {
  const auto found = find_job_image(words(line), words(env));
  return found ? found->runtime + " " + found->image : "none";
}

TEST(JobImage, ComesFromArgumentsOrEnvironment) {
  EXPECT_EQ(image_of("/usr/bin/env bash /usr/bin/enroot start -w -m /a:/b torch python"), "enroot torch");
  EXPECT_EQ(image_of("apptainer -s exec --nv -B /data /img/t.sif python"), "apptainer /img/t.sif");
  EXPECT_EQ(image_of("singularity instance start t.sif one"), "singularity t.sif");
  EXPECT_EQ(image_of("python", "SINGULARITY_CONTAINER=/t.sif APPTAINER_CONTAINER=/t.sif"),
            "apptainer /t.sif");
  EXPECT_EQ(image_of("python", "SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_image=reg#t:1"),
            "enroot reg#t:1");
  for (const char* line :
       {"enroot start pyxis_7.0 sh", "enroot list", "apptainer build t.sif t.def", "bash", "python t.sif"}) {
    EXPECT_EQ(image_of(line, "APPTAINER_CONTAINER="), "none") << line;
  }
}

TEST(JobImage, KeepsNoCredentials) {
  EXPECT_EQ(image_of("apptainer run docker://me:hunter2@reg/t@sha256:12"),
            "apptainer docker://reg/t@sha256:12");
  EXPECT_EQ(image_of("apptainer run https://store/t.sif?sig=hunter2"), "apptainer https://store/t.sif");
  EXPECT_EQ(image_of("apptainer run --new-option hunter2 t.sif"), "none");
}

Result<TenantMap> tenants_of(std::string_view text) {
  return read_tenants(must(parse_yaml(text, "f"))[0]);
}

TEST(Tenants, TheFirstMatchWinsAndThenTheDefault) {
  const TenantMap map = must(tenants_of(
      "a: {namespaces: ml-*, users: [alice, 7]}\nb: {namespaces: ['*'], vms: ['b?']}\nc: {default: true}"));
  EXPECT_EQ(map.of_namespace("ml-1"), "a");
  EXPECT_EQ(map.of_namespace("web"), "b");
  EXPECT_EQ(map.of_vm("b1"), "b");
  EXPECT_EQ(map.of_vm("ml-1"), "c");
  EXPECT_EQ(map.of_user(7, ""), "a");
  EXPECT_EQ(map.of_user(8, "alice"), "a");
  EXPECT_EQ(must(tenants_of("a: {users: [7]}")).of_user(8, "7"), "");
}

TEST(Tenants, FaultsHaveAPosition) {
  EXPECT_TRUE(error_of(tenants_of("[a]")).starts_with("f:1:1: 'tenants' must be a map"));
  EXPECT_TRUE(error_of(tenants_of("a:\n  pods: [x]")).starts_with("f:2:3: unknown key 'pods'"));
  EXPECT_EQ(error_of(tenants_of("a: {users: [x]}\nb: {users: [y, x]}")),
            "f:2:16: 'x' is already among the users of tenant 'a'");
  EXPECT_EQ(error_of(tenants_of("a: {users: [-1]}")), "f:1:13: -1 is not a uid");
  EXPECT_EQ(error_of(tenants_of("a: {users: [x*]}")),
            "f:1:13: 'x*' is a pattern; users are given by name or uid");
  EXPECT_EQ(error_of(tenants_of("a: {default: 1}")), "f:1:5: 'default' must be true or false");
  EXPECT_EQ(error_of(tenants_of("a: {default: true}\nb: {default: true}")),
            "f:2:5: tenant 'a' is already the default");
}

}  // namespace
}  // namespace ww::workload
