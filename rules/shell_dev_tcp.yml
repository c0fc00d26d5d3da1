title: Reverse shell through /dev/tcp
name: shell.dev-tcp
id: 5d0f6c0e-41b7-4a63-9d58-2f7c1be0a914
status: stable
description: >
  An interactive shell had its input tied to a network connection, which hands it to whoever is at the other
  end. Find out what started it, and treat the workload's credentials as stolen.
tags:
  - attack.execution
  - attack.t1059.004
logsource:
  product: linux
  category: process_creation
detection:
  # Only bash and its kin open /dev/tcp; a grep or an echo that mentions it opens nothing.
  shell:
    Image|endswith: [/bash, /ksh, /ksh93, /busybox]
  # Scripts wait for a port with `</dev/tcp/HOST/PORT` too. They do not give it to a shell.
  redirected:
    CommandLine|contains: [/dev/tcp/, /dev/udp/]
    CommandLine|re:
      - '(^|[\s/;&|(])(ba|da|a|k|z)?sh(\s+-[il]+)*\s*(>&|&>|>)\s*/dev/(tcp|udp)/\S+(\s+2>&1)?\s+(0>&1|0?<&1)'
      - '<>\s*/dev/(tcp|udp)/[^\s;]+\s*(;|&&)\s*(exec\s+)?(\S*/)?(ba|da|a|k|z)?sh(\s+-[il]+)*\s+0?<&\d+\s+1?>&\d'
  condition: shell and redirected
falsepositives:
  - An administrator's own remote shell
level: high
