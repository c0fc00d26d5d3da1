#include "detect/detectors.hpp"

#include <array>

namespace ww::detect {

std::span<const RuleInfo> detector_rules() {
  static const std::array<RuleInfo, 8> rules{{
      {.id = "toolkit.linker-env",
       .title = "Linker variable in a container hook",
       .severity = Severity::critical,
       .advice = "The library may have run as root on the host. Stop the container, keep its image, and "
                 "examine the "
                 "node. Upgrade the Container Toolkit and generate its CDI specs again. If the library is "
                 "your own, add "
                 "it to toolkit.allowed_libraries.",
       .mitre = {"T1611", "T1574.006"},
       .cves = {"CVE-2025-23266"},
       .weight = 20},
      {.id = "toolkit.foreign-binary",
       .title = "Container hook run from an untrusted file",
       .severity = Severity::high,
       .advice = "Find the CDI spec, OCI hook file or config.toml that names this program, and who changed "
                 "it. If the "
                 "toolkit is meant to be there, make the path root's alone and add its folder to "
                 "toolkit.extra_dirs.",
       .mitre = {"T1611", "T1036.005"},
       .weight = 15},
      {.id = "toolkit.unusual-invoker",
       .title = "Container hook run without a container runtime",
       .severity = Severity::high,
       .advice = "See in the lineage who ran the hook. If that is a runtime that warpwatch does not know, "
                 "add its path "
                 "to toolkit.extra_runtimes.",
       .mitre = {"T1611"},
       .weight = 15},
      {.id = "toolkit.legacy-on-cdi",
       .title = "Legacy hook on a CDI node",
       .severity = Severity::low,
       .advice =
           "Harmless alone: `docker run --gpus`, gVisor, enroot and LXC all use the legacy path. But several "
           "escapes work only through it, so check what asked for it.",
       .mitre = {"T1611"},
       .cves = {"CVE-2024-0132", "CVE-2025-23359"},
       .weight = 10},
      {.id = "toolkit.escape",
       .title = "Container hook did what hooks do not",
       .severity = Severity::critical,
       .advice = "Treat the node as compromised: this ran as root outside the container. Cordon it, keep the "
                 "container's image, and change the credentials that the node holds.",
       .mitre = {"T1611"},
       .weight = 20},
      {.id = "toolkit.exposed-spec",
       .title = "Hooks inherit the container's environment",
       .severity = Severity::low,
       .advice = "Any image can load its own code into these hooks. Upgrade the Container Toolkit to 1.17.8 "
                 "or later "
                 "and generate its CDI specs again: an old spec stays exposed after an upgrade.",
       .mitre = {"T1611"},
       .cves = {"CVE-2025-23266"}},
      {.id = "agent.events-lost",
       .title = "Events are being lost",
       .severity = Severity::medium,
       .advice = "What this workload does is only partly seen. If its rate is honest, give the agent more "
                 "CPU or raise "
                 "sensors.process.ring_mib.",
       .mitre = {"T1562.006"}},
      {.id = "agent.sensor-blind",
       .title = "A sensor is blind",
       .severity = Severity::medium,
       .advice = "Run `warpwatch doctor` on the node."},
  }};
  return rules;
}

Signal make_signal(Detection detection, Severity severity, std::string summary) {
  return {.rule = &detector_rules()[static_cast<std::size_t>(detection)],
          .severity = severity,
          .summary = std::move(summary)};
}

}  // namespace ww::detect
