title: Shell served by netcat
name: shell.netcat
id: b7a1d3f2-8c64-4e0b-a2c9-6e35f49d7c08
status: stable
description: >
  netcat was told to run a shell for the other end of its connection. Find out what started it, and treat the
  workload's credentials as stolen.
tags:
  - attack.execution
  - attack.t1059.004
logsource:
  product: linux
  category: process_creation
detection:
  tool_netcat:
    Image|endswith: [/nc, /ncat, /netcat, /nc.traditional, /nc.openbsd]
  tool_busybox:
    Image|endswith: /busybox
    CommandLine|re: '^(\S*busybox\s+)?(\S*/)?nc\s'
  # A shell with a script after it is a small server, such as a health check, and takes no commands.
  bare_shell:
    CommandLine|re: '\s(-[a-zA-Z]*[ec]\s*|--(sh-)?exec[\s=])(\S*/)?(ba|da|a|k|z)?sh(\s+-[il]+)*(\s+-[abd-zA-Z-].*|\s+\S+\s+\d+|\s*)$'
  condition: 1 of tool_* and bare_shell
falsepositives:
  - An administrator's own remote shell
level: high
