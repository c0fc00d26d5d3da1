#include "rules.hpp"

#include <fmt/core.h>

#include <array>

namespace ww::bench {

std::string generated_rules(int count) {
  const std::array programs{"cat", "grep",    "sed",  "find", "tar",     "curl",      "wget",   "chmod",
                            "dd",  "python3", "perl", "ssh",  "crontab", "systemctl", "base64", "ls",
                            "cp",  "rm",      "dash", "bash", "awk",     "openssl",   "mount"};
  const std::array texts{"/etc/shadow", " -perm -4000", "/dev/shm/", "--decode",    "/var/log/", " -exec ",
                         "history -c",  ".ssh/",        "http://",   "/proc/self/", " +x ",      "of=/dev/",
                         "--no-check",  "socket.",      "/tmp/.",    " -rf /",      "cron.d"};
  const std::array forms{
      "  image: {{Image|endswith: ['/{0}', '/{1}']}}\n  text: {{CommandLine|contains: ['{2}', '{3}{4}']}}\n  "
      "condition: image and text\n",
      "  s: {{Image|endswith: '/{0}', CommandLine|contains|all: ['{2}', '{3}']}}\n  condition: s\n",
      "  s1: {{CommandLine|contains: ['{0}{2}', '{1}{3}', 'tool{4} ']}}\n  s2: {{CommandLine|startswith: "
      "'{0} -{4}'}}\n  condition: 1 of s*\n",
      "  s: {{ParentImage|endswith: '/{1}{4}', Image|endswith: '/{0}'}}\n  filter: {{CommandLine|contains: "
      "'{2}'}}\n  condition: s and not filter\n",
      "  s: {{CommandLine|contains: '{0}*{2}*{3}'}}\n  condition: s\n",
      "  s: {{Image|endswith: '/{0}', CommandLine|re: '\\s-[a-z]{{{4}}}\\s.*\\d+'}}\n  condition: s\n"};
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += fmt::format(
        "---\ntitle: Generated {0}\nname: bench.{0}\nlevel: medium\nlogsource: {{product: linux, category: "
        "process_creation}}\ndetection:\n",
        i);
    text += fmt::format(fmt::runtime(forms[i % forms.size()]), programs[i % programs.size()],
                        programs[i * 7 % programs.size()], texts[i % texts.size()],
                        texts[(i * 5 + 1) % texts.size()], i + 3);
  }
  return text;
}

}  // namespace ww::bench
