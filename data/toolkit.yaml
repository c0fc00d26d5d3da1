# What warpwatch knows of the NVIDIA Container Toolkit and of the programs around it. The sensor, the
# detectors and `doctor` all read this file. In a path, `*` matches within one name.

# `NAME.real` (GPU Operator) and `.NAME-wrapped` (Nix) count as NAME. Where `hook_commands` is given, a run is
# hook work only if it has one of them, and none of `other_commands` well before it;
# otherwise every subcommand is.
binaries:
  nvidia-cdi-hook:
    role: cdi-hook
  nvidia-ctk:
    role: cdi-hook
    hook_commands: [hook]
    other_commands: [cdi, config, runtime, system, info]
  nvidia-container-runtime-hook:
    role: legacy-hook
    hook_commands: [prestart]
  nvidia-container-toolkit:
    role: legacy-hook
    hook_commands: [prestart]
  nvidia-container-cli:
    role: legacy-worker
    hook_commands: [configure]
  nvidia-container-runtime: {role: other}
  nvidia-container-runtime.cdi: {role: other}
  nvidia-container-runtime.legacy: {role: other}
  nvidia-ctk-installer: {role: other}

# Where the toolkit is installed. `toolkit.extra_dirs` in the configuration adds to these.
folders:
  - /usr/bin
  - /usr/local/bin
  - /usr/local/nvidia/toolkit
  - /var/lib/kubelet/plugins/gpu.nvidia.com
  - /var/lib/kubelet/plugins/compute-domain.nvidia.com
  - /home/kubernetes/bin/nvidia/toolkit
  - /home/kubernetes/bin/nvidia/bin
  - /*-bottlerocket-linux-gnu/sys-root/usr/bin
  - /snap/docker/*/usr/bin
  - /snap/lxd/*/bin
  - /snap/microk8s/*/bin
  - /var/snap/microk8s/*/bin
  - /opt/incus/bin
  - /nix/store/*-nvidia-container-toolkit-*/bin
  - /nix/store/*-libnvidia-container-*/bin

# A runtime is one of these names, in one of these folders, in a file that only root can change.
# `toolkit.extra_runtimes` adds whole paths.
runtimes: [runc, runc.amd64, runc.arm64, docker-runc, buildkit-runc, crun, runsc, youki, sysbox-runc]
runtime_folders:
  - /bin
  - /sbin
  - /usr/bin
  - /usr/sbin
  - /usr/local/bin
  - /usr/local/sbin
  - /usr/lib/cri-o-runc/sbin
  - /usr/libexec/*
  - /opt/bin
  - /opt/containerd/bin
  - /home/containerd/usr/local/sbin
  - /home/kubernetes/bin
  - /var/lib/k0s/bin
  - /var/lib/rancher/*/data/*/bin
  - /*-bottlerocket-linux-gnu/sys-root/usr/bin
  - /snap/*/*/bin
  - /snap/*/*/sbin
  - /snap/*/*/usr/sbin
  - /nix/store/*/bin

# The last three names in the paths of scripts and starters that run `nvidia-container-cli configure` with no OCI runtime. Sites
# install these under any prefix; the file must be root's alone.
launchers:
  - enroot/hooks.d/*nvidia.sh
  - lxc/hooks/nvidia
  - apptainer/bin/starter*
  - singularity/bin/starter*

# Hooks may inherit the environment of these without being their descendants.
daemons: [dockerd, containerd, crio, podman, buildkitd]

# All that a hook starts, apart from toolkit programs.
ldconfig: [ldconfig]
module_loaders: [modprobe, nvidia-modprobe]
module_programs: [modprobe, nvidia-modprobe, kmod, busybox]  # what those names may be links to
# And if it is a wrapper script, these, as long as they read no file but /proc/modules.
wrapper_readers: [cat, grep]
wrapper_helpers: [basename, dirname, readlink]

# Nothing that runs as a hook, or is loaded into one, belongs below these.
temporary_folders: [/tmp, /var/tmp, /dev/shm, /run/user, /run/lock]
container_folders:
  - /var/lib/docker
  - /var/lib/containerd
  - /var/lib/containers
  - /var/lib/kubelet/pods
  - /run/containerd
  - /run/containers
  - /run/k3s/containerd
  - /var/lib/rancher/k3s/agent/containerd
  - /var/lib/rancher/rke2/agent/containerd
