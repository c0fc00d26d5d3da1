#include "workload/attribution/job_image.hpp"

#include <array>

#include "base/path.hpp"
#include "workload/attribution/cgroup_path.hpp"
#include "workload/attribution/words.hpp"

namespace ww::workload {
namespace {

using Words = std::span<const std::string>;

// The options that take the next word as their value.
constexpr std::string_view enroot_options =
    "-c --conf -e --env -m --mount --rc -a --arch -o --output -n --name";
constexpr std::string_view apptainer_options =
    "-B --bind --mount -H --home -o --overlay -S --scratch -W --workdir --pwd --cwd --env --env-file --app "
    "--hostname --network --network-args --dns --security --add-caps --drop-caps --apply-cgroups --fusemount "
    "--no-mount --pem-path --authfile --docker-host --docker-username --docker-password --netns-path "
    "--device "
    "--cdi-dirs --cpus --cpu-shares --cpuset-cpus --cpuset-mems --memory --memory-reservation --memory-swap "
    "--pids-limit --blkio-weight --blkio-weight-device --pid-file --runscript-timeout --tmpdir --shell "
    "--arch "
    "--config";

/// Skips options, and takes the next word off `words`.
std::string_view next_operand(Words& words, std::string_view valued_options) {
  while (!words.empty()) {
    const std::string& word = words.front();
    words = words.subspan(1);
    if (!word.starts_with('-')) return word;
    if (!words.empty() && is_one_of(word, valued_options)) words = words.subspan(1);
  }
  return {};
}

/// A reference can carry `user:password@` before its registry; `@sha256:` after the name is a digest.
std::optional<JobImage> job_image(std::string_view runtime, std::string_view reference) {
  if (reference.empty()) return std::nullopt;
  std::string image(reference);
  const std::size_t scheme = image.find("://");
  const std::size_t start = scheme == std::string::npos ? 0 : scheme + 3;
  const std::size_t at = reference.substr(0, reference.rfind("@sha256:")).rfind('@');
  if (at != std::string::npos && at >= start && !image.starts_with('/')) image.erase(start, at + 1 - start);
  if (scheme != std::string::npos) image = image.substr(0, image.find('?'));  // a signed address
  return JobImage{std::string(runtime), tame(image, 512)};
}

std::optional<JobImage> from_enroot(Words words) {
  if (next_operand(words, enroot_options) != "start") return std::nullopt;
  const std::string_view name = next_operand(words, enroot_options);
  // pyxis unpacks the image under a name of its own; the step's environment has the real one.
  return name.starts_with("pyxis_") ? std::nullopt : job_image("enroot", name);
}

std::optional<JobImage> from_apptainer(std::string_view program, Words words) {
  std::string_view verb = next_operand(words, "-c --config");
  if (verb == "instance") verb = next_operand(words, "-c --config");
  if (!is_one_of(verb, "exec run shell start test")) return std::nullopt;
  const std::string_view image = next_operand(words, apptainer_options);
  // After an option that we do not know, this could be its value, and so a secret.
  const bool plausible = image.find('=') >= image.find('?') &&
                         (image.find('/') != std::string_view::npos || image.ends_with(".sif") ||
                          image.ends_with(".simg") || image.ends_with(".img") || image.ends_with(".sqsh"));
  return plausible && !image.starts_with("instance://") ? job_image(program, image) : std::nullopt;
}

}  // namespace

std::optional<JobImage> find_job_image(Words argv, Words env) {
  // Apptainer sets Singularity's variable too, so its own comes first.
  static constexpr std::array<std::array<std::string_view, 2>, 4> variables{
      {{"APPTAINER_CONTAINER=", "apptainer"},
       {"SINGULARITY_CONTAINER=", "singularity"},
       {"SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_image=", "enroot"},
       {"PYXIS_CONTAINER_IMAGE=", "enroot"}}};
  for (const auto& [prefix, runtime] : variables) {
    for (const std::string_view variable : env) {
      if (variable.size() > prefix.size() && variable.starts_with(prefix)) {
        return job_image(runtime, variable.substr(prefix.size()));
      }
    }
  }
  // enroot is a script, so its interpreter may come first.
  while (!argv.empty() && is_one_of(base_name(argv[0]), "env bash")) argv = argv.subspan(1);
  if (argv.empty()) return std::nullopt;
  const std::string_view program = base_name(argv[0]);
  if (program == "enroot") return from_enroot(argv.subspan(1));
  if (program == "apptainer" || program == "singularity") return from_apptainer(program, argv.subspan(1));
  return std::nullopt;
}

}  // namespace ww::workload
