// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What a record says of a task. Pids and uids are the host's.
#pragma once

#include "cgroups.h"
#include "paths.h"

const volatile __u64 host_root_inode = 0;
const volatile __u32 host_root_dev = 0;

// Returns nothing for kernel threads and for tasks outside the scope, of which nothing more is read.
static __always_inline struct scratch* begin_record(__u32 kind, struct task_struct* task) {
  if ((task->flags & PF_KTHREAD) || !in_scope(task)) return NULL;
  struct scratch* s = scratch_of(kind);
  if (!s) return NULL;
  struct record* record = &s->record;
  __builtin_memset(record, 0, sizeof *record);
  s->size = 0;
  record->kind = kind;
  record->pid = task->tgid;
  record->ppid = task->real_parent->tgid;
  record->start = task->group_leader->start_boottime;
  record->uid = task->real_cred->uid.val;
  bpf_core_read(record->comm, COMM_SIZE, &task->group_leader->comm);
  struct inode* exe = BPF_CORE_READ(task, mm, exe_file, f_inode);
  record->exe_inode = BPF_CORE_READ(exe, i_ino);
  record->exe_dev = BPF_CORE_READ(exe, i_sb, s_dev);
  append_cgroups(s, kind, task);
  return s;
}

static __always_inline void describe_credentials(struct record* record, struct task_struct* task) {
  const struct cred* cred = BPF_CORE_READ(task, real_cred);
  record->euid = BPF_CORE_READ(cred, euid.val);
  record->user_ns = BPF_CORE_READ(cred, user_ns, ns.inum);
  if (BPF_CORE_READ(cred, user_ns, level) != 0) return;
  if (record->euid == 0) record->flags |= FLAG_HOST_ROOT;
  __u32 capabilities = 0;  // the low word, whichever way this kernel declares the set
  bpf_core_read(&capabilities, sizeof capabilities, &cred->cap_effective);
  if (capabilities & (1U << CAP_SYS_ADMIN)) record->flags |= FLAG_PRIVILEGED;
}

static __always_inline __u32 pid_in_own_namespace(struct task_struct* task) {
  struct pid* pid = BPF_CORE_READ(task, group_leader, thread_pid);
  struct upid* innermost = (void*)pid + bpf_core_field_offset(pid->numbers) +
                           BPF_CORE_READ(pid, level) * bpf_core_type_size(struct upid);
  return BPF_CORE_READ(innermost, nr);
}

// The program that the task is running, and where.
static __always_inline void describe_program(struct scratch* s, __u32 kind, struct task_struct* task) {
  struct record* record = &s->record;
  struct file* exe = BPF_CORE_READ(task, mm, exe_file);
  struct fs_struct* fs = BPF_CORE_READ(task, fs);
  if (!exe || !fs) return;
  record->flags |= FLAG_PROGRAM;
  describe_credentials(record, task);
  record->mount_ns = BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum);
  record->ns_pid = pid_in_own_namespace(task);

  struct inode* inode = BPF_CORE_READ(exe, f_inode);
  record->file_uid = BPF_CORE_READ(inode, i_uid.val);
  record->file_mode = BPF_CORE_READ(inode, i_mode) & 07777;
  if (BPF_CORE_READ(inode, i_nlink) == 0) record->flags |= FLAG_DELETED;

  inode = BPF_CORE_READ(fs, root.dentry, d_inode);
  record->root_inode = BPF_CORE_READ(inode, i_ino);
  record->root_dev = BPF_CORE_READ(inode, i_sb, s_dev);
  if (record->root_inode != host_root_inode || record->root_dev != host_root_dev)
    record->flags |= FLAG_OWN_ROOT;

  if (!append_path(kind, (__u64)&exe->f_path, (__u64)&fs->root)) record->flags |= FLAG_EXE_CUT;
  end_text(s, TEXT_EXE);
  if (!append_path(kind, (__u64)&fs->pwd, (__u64)&fs->root)) record->flags |= FLAG_CWD_CUT;
  end_text(s, TEXT_CWD);
}
