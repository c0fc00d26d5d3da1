#include "workload/attribution/cgroup_path.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/path.hpp"
#include "base/text.hpp"

namespace ww::workload {
namespace {

using Kind = Layer::Kind;
constexpr auto npos = std::string_view::npos;
constexpr std::size_t max_path = 1024;
/// Each layer can cost a look at the disk, and a tenant can nest cgroups as deep as it likes.
constexpr std::size_t max_layers = 12;

bool made_of(std::string_view text, std::string_view alphabet) {
  return !text.empty() && text.find_first_not_of(alphabet) == npos;
}

bool is_digits(std::string_view text) {
  return made_of(text, "0123456789");
}

/// What stands between `prefix` and `suffix`; empty if they are not both there.
std::string_view between(std::string_view text, std::string_view prefix, std::string_view suffix = "") {
  if (text.size() < prefix.size() + suffix.size() || !text.starts_with(prefix) || !text.ends_with(suffix)) {
    return {};
  }
  return text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
}

std::optional<Layer> container(std::string_view runtime, std::string_view id) {
  return Layer{.kind = Kind::container, .id = tame(id), .runtime = std::string(runtime)};
}

std::optional<Layer> as_pod(std::string_view name) {
  std::string uid(between(name, "pod"));
  if (const std::size_t at = name.rfind("-pod"); at != npos && name.find("kubepods") < at) {
    uid = between(name.substr(at), "-pod", ".slice");
    std::replace(uid.begin(), uid.end(), '_', '-');  // in a slice's name a dash would mean nesting
  }
  // A static pod has a hash of its manifest in place of a UUID.
  if ((uid.size() != 36 && uid.size() != 32) || !made_of(uid, "0123456789abcdef-")) return std::nullopt;
  return Layer{.kind = Kind::pod, .id = std::move(uid)};
}

std::optional<Layer> as_engine_container(std::string_view name, std::string_view parent) {
  struct Scheme {
    std::string_view mark;
    std::string_view runtime;
  };
  // The monitors, `crio-conmon-` and `libpod-conmon-`, are not in the container and match none of these.
  static constexpr std::array<Scheme, 8> prefixes{{{"docker", "docker"},
                                                   {"cri-containerd", "containerd"},
                                                   {"containerd", "containerd"},
                                                   {"nerdctl", "containerd"},
                                                   {"crio", "cri-o"},
                                                   {"libpod", "podman"},
                                                   {"libpod-payload", "podman"},
                                                   {"kata", "kata"}}};
  static constexpr std::array<Scheme, 4> parents{
      {{"docker", "docker"}, {"k8s.io", "containerd"}, {"kata_overhead", "kata"}, {"vc", "kata"}}};

  if (name.ends_with(".scope")) name = between(name, "", ".scope");
  const std::size_t separator = name.find_last_of("-_:");
  const std::string_view id = name.substr(separator + 1);
  if (!is_engine_id(id)) return std::nullopt;
  if (separator != npos) {
    for (const Scheme& scheme : prefixes) {
      if (name.substr(0, separator) == scheme.mark) return container(scheme.runtime, id);
    }
    return std::nullopt;
  }
  if (parent == "libpod_parent") return std::nullopt;  // a Podman pod, whose containers lie below
  for (const Scheme& scheme : parents) {
    if (parent == scheme.mark) return container(scheme.runtime, id);
  }
  return container("unknown", id);
}

std::optional<Layer> as_lxc(std::string_view name, std::string_view parent) {
  const std::string_view id =
      parent == "lxc" || parent == "lxc.payload" ? name : between(name, "lxc.payload.");
  return id.empty() ? std::nullopt : container("lxc", id);
}

std::optional<Layer> as_job(std::string_view name, std::string_view parent, std::string_view grandparent) {
  const auto uid = parse_number<std::uint32_t>(between(parent, "uid_"));
  const bool v1 = uid && (grandparent == "slurm" || grandparent.starts_with("slurm_"));
  if (!v1 && parent != "slurmstepd.scope" && !parent.ends_with("_slurmstepd.scope")) return std::nullopt;
  const bool sluid = name.size() == 14 && made_of(between(name, "s"), "0123456789ABCDEFGHJKMNPQRSTVWXYZ");
  const std::string_view id = sluid ? name : between(name, "job_");
  if (!sluid && !is_digits(id)) return std::nullopt;
  return Layer{.kind = Kind::job, .id = std::string(id), .uid = uid};
}

/// Undoes systemd's `\x2d`.
std::string unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto byte = text.size() >= 4 && text.starts_with("\\x")
                          ? parse_number<unsigned char>(text.substr(2, 2), 16)
                          : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[0];
    text.remove_prefix(byte ? 4 : 1);
  }
  return plain;
}

/// libvirt calls a machine `DRIVER-NUMBER-NAME`; old releases left the number out.
std::optional<Layer> as_libvirt(std::string_view name) {
  const std::string machine = unescape(between(name, "machine-", ".scope"));
  for (const std::string driver : {"qemu", "lxc"}) {
    const std::string prefix = driver + "-";
    std::string_view domain = between(machine, prefix);
    if (const std::string_view plain = between(name, "", ".libvirt-" + driver); !plain.empty()) {
      domain = plain.starts_with(prefix) ? between(plain, prefix) : plain;
    }
    const std::size_t dash = domain.find('-');
    const std::string number(dash != npos && is_digits(domain.substr(0, dash)) ? domain.substr(0, dash) : "");
    if (!number.empty()) domain.remove_prefix(dash + 1);
    if (domain.empty()) continue;
    return driver == "lxc" ? container("lxc", domain)
                           : Layer{.kind = Kind::vm, .id = tame(domain), .number = number};
  }
  return std::nullopt;
}

std::optional<Layer> as_user(std::string_view name) {
  const auto uid = parse_number<std::uint32_t>(between(name, "user@", ".service"));
  if (!uid || *uid == 0) return std::nullopt;
  return Layer{.kind = Kind::user, .uid = uid};
}

void add(CgroupPath& path, std::optional<Layer> layer, std::size_t end) {
  if (!layer || path.layers.size() == max_layers) return;
  layer->end = end;
  path.layers.push_back(std::move(*layer));
}

}  // namespace

CgroupPath parse_cgroup_path(std::string_view text) {
  CgroupPath path{.text = std::string(text)};
  std::string_view parent;
  std::string_view grandparent;
  for (const std::string_view name : split(text, "/")) {
    if (name.empty()) continue;
    const auto end = static_cast<std::size_t>(name.end() - text.begin());
    // A runtime on cgroupfs that is handed systemd's `slice:prefix:name` makes one folder of that name.
    const std::size_t colon = name.find(".slice:");
    const std::string_view slice = colon == npos ? name : name.substr(0, colon + 6);
    add(path, as_pod(slice), end);

    std::optional<Layer> layer = as_lxc(name, parent);
    if (!layer) layer = as_engine_container(colon == npos ? name : name.substr(colon + 7), parent);
    if (!layer) layer = as_job(name, parent, grandparent);
    if (!layer) layer = as_libvirt(name);
    if (!layer) layer = as_user(name);
    add(path, std::move(layer), end);

    if (path.unit.empty() && parent == "user.slice") {
      path.login_uid = parse_number<std::uint32_t>(between(name, "user-", ".slice"));
    }
    if (path.unit.empty() && (name.ends_with(".service") || name.ends_with(".scope"))) {
      path.unit = tame(name);
      path.unit_end = end;
    }
    grandparent = std::exchange(parent, name);
  }
  return path;
}

void enter(Workload& workload, const CgroupPath& path, const Layer& layer) {
  switch (layer.kind) {
    case Kind::user:
      return;
    case Kind::pod:
      workload.pod_uid = layer.id;
      if (!workload.container_id.empty()) return;
      break;
    case Kind::container:
      workload.runtime = layer.runtime;
      workload.container_id = layer.id;
      break;
    case Kind::job:
      workload.slurm_job = layer.id;
      break;
    case Kind::vm:
      workload.vm = layer.id;
      break;
  }
  workload.cgroup = tame(std::string_view(path.text).substr(0, layer.end), max_path);
}

void enter_unit(Workload& workload, const CgroupPath& path) {
  workload.unit = path.unit;
  workload.cgroup =
      tame(std::string_view(path.text).substr(0, path.unit.empty() ? npos : path.unit_end), max_path);
}

std::string expand_cgroups_path(std::string_view cgroups_path) {
  const auto parts = split(cgroups_path, ":");
  if (parts.size() != 3 || cgroups_path.starts_with('/')) {
    std::string path;
    for (const std::string_view name : split(cgroups_path, "/")) {
      if (name == "..") path.resize(path.empty() ? 0 : path.rfind('/'));
      if (!name.empty() && name != "." && name != "..") path.append("/").append(name);
    }
    if (cgroups_path.starts_with('/')) return path.empty() ? "/" : path;
    return path.erase(0, 1);
  }
  // The slice `a-b.slice` lies in `a.slice`.
  const std::string_view slice = parts[0].empty() ? "system" : between(parts[0], "", ".slice");
  std::string path;
  if (slice != "-") {
    for (const std::string_view word : split(slice.substr(0, 255), "-")) {
      path.append("/").append(slice.begin(), word.end()).append(".slice");
    }
  }
  if (parts[2].ends_with(".slice")) return path.append("/").append(parts[2]);
  return path.append("/").append(parts[1]).append("-").append(parts[2]).append(".scope");
}

bool is_common_ground(const CgroupPath& path) {
  static constexpr std::array<std::string_view, 14> parents{
      "",    "..",          "docker",        "kubepods", "burstable", "besteffort",    "k8s.io",
      "lxc", "lxc.payload", "libpod_parent", "machine",  "slurm",     "kata_overhead", "init.scope"};
  const std::string_view name = base_name(path.text);
  if (!path.layers.empty() && path.layers.back().end == path.text.size()) {
    return path.layers.back().kind != Kind::container;
  }
  return std::find(parents.begin(), parents.end(), name) != parents.end() || name.ends_with(".slice") ||
         name.ends_with(".service") || name.ends_with("slurmstepd.scope") ||
         !between(name, "session-", ".scope").empty();
}

bool is_engine_id(std::string_view text) {
  return text.size() == 64 && made_of(text, "0123456789abcdef");
}

std::string tame(std::string_view text, std::size_t limit) {
  return shorten(valid_utf8(text.substr(0, limit + 4)), limit);
}

}  // namespace ww::workload
