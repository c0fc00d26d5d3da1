// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// A file's path as a process sees it. Tracepoints may not call bpf_d_path().
#pragma once

#include "scratch.h"

#define PATH_BUDGET 1536
#define MAX_PATH_STEPS 128

enum walk { WALK_ON, WALK_DONE, WALK_CUT };

// Goes up by one name or one mount.
__noinline int walk_up(__u32 kind) {
  struct scratch* s = scratch_of(kind);
  if (!s || s->size > s->budget) return WALK_CUT;
  if (s->at == s->end && s->mount == s->end_mount) return WALK_DONE;
  struct dentry* dentry = (void*)s->at;
  struct mount* mount = (void*)s->mount;

  if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
    struct mount* outer = BPF_CORE_READ(mount, mnt_parent);
    if (outer == mount) return WALK_DONE;
    s->at = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
    s->mount = (__u64)outer;
    return WALK_ON;
  }
  if (!append_string(s, BPF_CORE_READ(dentry, d_name.name), 256)) return WALK_CUT;
  struct dentry* parent = BPF_CORE_READ(dentry, d_parent);
  s->at = (__u64)parent;
  return parent == dentry ? WALK_DONE : WALK_ON;  // a memfd is its own parent
}

static __always_inline __u64 mount_of(struct vfsmount* vfsmount) {
  return (__u64)vfsmount - bpf_core_field_offset(struct mount, mnt);
}

// Returns whether the whole path fitted.
__noinline int append_path(__u32 kind, __u64 path_address, __u64 root_address) {
  const struct path* path = (void*)path_address;
  const struct path* root = (void*)root_address;
  struct scratch* s = scratch_of(kind);
  if (!s) return false;
  s->at = (__u64)BPF_CORE_READ(path, dentry);
  s->mount = mount_of(BPF_CORE_READ(path, mnt));
  s->end = (__u64)BPF_CORE_READ(root, dentry);
  s->end_mount = mount_of(BPF_CORE_READ(root, mnt));
  s->budget = s->size + PATH_BUDGET;
  for (int i = 0; i < MAX_PATH_STEPS; i++) {
    const int step = walk_up(kind);
    if (step != WALK_ON) return step == WALK_DONE;
  }
  return false;
}
