#include "workload/attribution/engine_formats.hpp"

#include "base/path.hpp"
#include "base/text.hpp"
#include "workload/attribution/cgroup_path.hpp"
#include "workload/attribution/cgroups.hpp"
#include "workload/attribution/json_file.hpp"

namespace ww::workload {
namespace {

constexpr std::size_t max_image = 512;

std::string annotation(const Bundle& bundle, const std::string& name) {
  const auto found = bundle.annotations.find(name);
  return found == bundle.annotations.end() ? "" : found->second;
}

}  // namespace

ContainerRecord from_containerd_annotations(const Bundle& bundle) {
  ContainerRecord record{.name = annotation(bundle, "io.kubernetes.cri.container-name"),
                         .image = annotation(bundle, "io.kubernetes.cri.image-name"),
                         .pod = {annotation(bundle, "io.kubernetes.cri.sandbox-uid"),
                                 annotation(bundle, "io.kubernetes.cri.sandbox-name"),
                                 annotation(bundle, "io.kubernetes.cri.sandbox-namespace")}};
  // The name that the other engines give the container that holds a pod's namespaces.
  if (annotation(bundle, "io.kubernetes.cri.container-type") == "sandbox") record.name = "POD";
  if (record.name.empty()) record.name = annotation(bundle, "nerdctl/name");
  return record;
}

ContainerRecord from_crio_annotations(const Bundle& bundle) {
  return {.name = annotation(bundle, "io.kubernetes.container.name"),
          .image = annotation(bundle, "io.kubernetes.cri-o.ImageName"),
          .pod = {annotation(bundle, "io.kubernetes.pod.uid"), annotation(bundle, "io.kubernetes.pod.name"),
                  annotation(bundle, "io.kubernetes.pod.namespace")}};
}

ContainerRecord from_docker(const HostFiles& host, const std::string& data_root, const std::string& id) {
  const auto config = read_json(host, fmt::format("{}/containers/{}/config.v2.json", data_root, id));
  if (!config) return {};
  const std::string_view user = text_at(*config, {"Config", "User"});
  ContainerRecord record{.engine = "docker",
                         .name = tame(base_name(text_at(*config, {"Name"}))),
                         .image = tame(text_at(*config, {"Config", "Image"}), max_image),
                         .uid = parse_number<std::uint32_t>(user.substr(0, user.find(':')))};

  // Docker merges the image's labels with the container's. They are the kubelet's only if the container's
  // name, which no image can set, says the same: k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT.
  const auto label = [&](std::string_view name) {
    return tame(text_at(*config, {"Config", "Labels", name}));
  };
  const std::string name = label("io.kubernetes.container.name");
  PodNames pod{label("io.kubernetes.pod.uid"), label("io.kubernetes.pod.name"),
               label("io.kubernetes.pod.namespace")};
  const std::string expected = fmt::format("/k8s_{}_{}_{}_{}_", name, pod.name, pod.namespace_, pod.uid);
  if (text_at(*config, {"Name"}).starts_with(expected)) {
    record.name = name;
    record.pod = std::move(pod);
  }
  return record;
}

ContainerRecord from_store(const HostFiles& host, const std::string& store, const std::string& id) {
  // Containers that need not survive a reboot, as with `--rm`, are listed apart.
  for (const char* file : {"/containers.json", "/volatile-containers.json"}) {
    const auto containers = read_json(host, store + file);
    if (!containers) continue;
    for (const Json& container : list_at(*containers)) {
      if (text_at(container, {"id"}) != id) continue;
      const Json metadata = parse_json(text_at(container, {"metadata"}), store).value_or(Json());
      const auto names = list_at(container, {"names"});
      const bool crio = !text_at(metadata, {"pod-id"}).empty();
      const std::string_view name = crio            ? text_at(metadata, {"metadata-name"})
                                    : names.empty() ? text_at(metadata, {"name"})
                                                    : text_at(names[0]);
      return {.engine = crio ? "cri-o" : "podman",
              .name = tame(name),
              .image = tame(text_at(metadata, {"image-name"}), max_image)};
    }
  }
  return {};
}

std::optional<RuncState> read_runc_state(const HostFiles& host, const std::string& dir) {
  const auto state = read_json(host, dir + "/state.json");
  if (!state) return std::nullopt;
  RuncState found{.id = tame(base_name(dir))};
  for (const Json& label : list_at(*state, {"config", "labels"})) {
    constexpr std::string_view prefix = "bundle=";
    if (text_at(label).starts_with(prefix)) found.bundle = text_at(label).substr(prefix.size());
  }
  for (const char* controller : {"", "freezer", "devices", "memory", "pids"}) {
    const std::string_view folder = text_at(*state, {"cgroup_paths", controller});
    if (!folder.empty()) found.cgroups.emplace_back(within_hierarchy(folder));
  }
  return found;
}

std::string configured_docker_root(const HostFiles& host, const std::string& file) {
  const auto config = read_json(host, file);
  if (!config) return {};
  const std::string_view root = text_at(*config, {"data-root"});
  return std::string(root.empty() ? text_at(*config, {"graph"}) : root);
}

std::string configured_store_root(const HostFiles& host, const std::string& file) {
  const std::string text = host.read(file, 1 << 20).value_or("");
  for (const std::string_view line : split(text, "\n")) {
    const auto quoted = split(line, "\"'");
    if (quoted.size() >= 3 && trim(line.substr(0, line.find('='))) == "graphroot")
      return std::string(quoted[1]);
  }
  return {};
}

}  // namespace ww::workload
