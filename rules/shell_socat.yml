title: Shell served by socat
name: shell.socat
id: 2e98c5a7-d013-4f7d-b64e-91a08c3f5d26
status: stable
description: >
  socat joined a shell to a network connection. Find out what started it, and treat the workload's
  credentials as stolen.
tags:
  - attack.execution
  - attack.t1059.004
logsource:
  product: linux
  category: process_creation
detection:
  tool:
    Image|endswith: [/socat, /socat1]
  network:
    CommandLine|re|i: '\s(tcp|udp|openssl|ssl)[46]?(-[a-z]+)?:'
  # The shell's address ends at a comma, at the next address or at the end: no script follows it.
  bare_shell:
    CommandLine|re|i: '\s(exec|system):["'']?(\S*/)?(ba|da|a|k|z)?sh(\s+-[il]+)*["'']?(,|$|\s+[a-z0-9-]+:)'
  condition: tool and network and bare_shell
falsepositives:
  - An administrator's own remote shell
level: high
