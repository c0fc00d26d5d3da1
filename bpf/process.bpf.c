// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The process sensor: fork, exec, exit, rename and cgroup moves.
#include "environment.h"
#include "rings.h"
#include "tasks.h"

#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

// File names of runtimes and toolkit programs, from the catalog. A name only chooses a ring, and only for
// root on the host's file system; trust is decided later, by inode.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 256);
  __type(key, char[WATCHED_NAME_SIZE]);
  __type(value, __u8);
} watched_names SEC(".maps");

// Those programs and their descendants, up to the exec that enters a container.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 8192);
  __type(key, __u32);
  __type(value, __u8);
} watched_pids SEC(".maps");

static __always_inline bool is_watched(__u32 pid) {
  return bpf_map_lookup_elem(&watched_pids, &pid) != NULL;
}

static __always_inline void watch(__u32 pid) {
  const __u8 yes = 1;
  bpf_map_update_elem(&watched_pids, &pid, &yes, BPF_ANY);
}

static __always_inline void unwatch(__u32 pid) {
  bpf_map_delete_elem(&watched_pids, &pid);
}

static __always_inline bool has_watched_name(struct task_struct* task) {
  char name[WATCHED_NAME_SIZE] = {};
  bpf_probe_read_kernel_str(name, sizeof name, BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
  return bpf_map_lookup_elem(&watched_names, name) != NULL;
}

static __always_inline void append_argv(struct scratch* s, struct mm_struct* mm) {
  const __u64 start = BPF_CORE_READ(mm, arg_start);
  const __u64 whole = BPF_CORE_READ(mm, arg_end) - start;
  __u64 size = whole;
  CLAMP(size, MAX_ARGV_BYTES);
  char* tail = text_tail(s);
  if (!tail || bpf_probe_read_user(tail, size, (void*)start)) size = 0;
  if (size != whole) s->record.flags |= FLAG_ARGV_CUT;
  s->size += size;
  end_text(s, TEXT_ARGV);
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct* task, int old_pid, struct linux_binprm* binprm) {
  struct scratch* s = begin_record(RECORD_EXEC, task);
  if (!s) return 0;
  describe_program(s, RECORD_EXEC, task);
  append_string(s, binprm->filename, 1024);
  end_text(s, TEXT_PATH);
  if (binprm->interp != binprm->filename) append_string(s, binprm->interp, 256);
  end_text(s, TEXT_INTERPRETER);
  append_argv(s, task->mm);
  append_environment(s, task->mm);

  const bool root_on_host = (s->record.flags & (FLAG_HOST_ROOT | FLAG_OWN_ROOT)) == FLAG_HOST_ROOT;
  bool watched = is_watched(s->record.pid);
  if (watched && !root_on_host) {
    unwatch(s->record.pid);
  } else if (!watched && root_on_host && has_watched_name(task)) {
    watch(s->record.pid);
    watched = true;
  }
  submit(RECORD_EXEC, watched);
  return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct* parent, struct task_struct* child) {
  if (child->pid != child->tgid) return 0;  // a thread
  struct scratch* s = begin_record(RECORD_FORK, child);
  if (!s) return 0;
  s->record.ppid = parent->tgid;  // the caller, also under CLONE_PARENT
  if (BPF_CORE_READ(child, cgroups) != BPF_CORE_READ(parent, cgroups)) {
    s->record.flags |= FLAG_NEW_CGROUP;
    describe_program(s, RECORD_FORK, child);  // the parent may be outside the scope
  }
  const bool watched = is_watched(s->record.ppid);
  if (watched) watch(s->record.pid);
  submit(RECORD_FORK, watched);
  return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct* task) {
  if (task->signal->live.counter != 0) return 0;  // other threads remain
  const bool watched = is_watched(task->tgid);
  if (watched) unwatch(task->tgid);
  struct scratch* s = begin_record(RECORD_EXIT, task);
  if (!s) return 0;
  s->record.wait_status = task->exit_code;
  submit(RECORD_EXIT, watched);
  return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct* task, const char* comm) {
  if (task->pid != task->tgid || BPF_CORE_READ_BITFIELD_PROBED(task, in_execve)) return 0;
  struct scratch* s = begin_record(RECORD_RENAME, task);
  if (!s) return 0;
  __builtin_memcpy(s->record.old_comm, s->record.comm, COMM_SIZE);  // the task still has its old name
  bpf_probe_read_kernel_str(s->record.comm, COMM_SIZE, comm);
  submit(RECORD_RENAME, is_watched(s->record.pid));
  return 0;
}

// Fires after the move, once for each hierarchy.
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_move, struct cgroup* destination, const char* path, struct task_struct* task) {
  if (task->pid != task->tgid) return 0;
  struct scratch* s = begin_record(RECORD_MOVE, task);
  if (!s) return 0;
  describe_program(s, RECORD_MOVE, task);  // it may have come from outside the scope
  submit(RECORD_MOVE, is_watched(s->record.pid));
  return 0;
}
