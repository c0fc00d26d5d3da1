#include "agent/config.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include <bit>
#include <functional>

#include "base/path.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"

namespace ww::agent {
namespace {

using Reader = std::function<Result<>(const Yaml&)>;
using Keys = std::vector<std::pair<std::string_view, Reader>>;

Reader section(Keys keys) {
  return [keys = std::move(keys)](const Yaml& node) -> Result<> {
    std::vector<std::string_view> names;
    names.reserve(keys.size());
    for (const auto& [name, read] : keys) names.push_back(name);
    WW_TRY(node.expect_keys(names));
    for (const auto& [name, read] : keys) {
      const Yaml* value = node.find(name);
      if (value != nullptr && value->kind != Yaml::Kind::null) WW_TRY(read(*value));
    }
    return {};
  };
}

/// `parse` gives nothing for text that is not `expected`.
template <class T, class Parse>
Reader scalar(T& target, std::string expected, Parse parse) {
  return [&target, expected = std::move(expected), parse](const Yaml& node) -> Result<> {
    WW_LET(text, node.as_text());
    auto value = parse(text);
    if (!value) return node.error(fmt::format("'{}' must be {}, not '{}'", node.key, expected, text));
    target = std::move(*value);
    return {};
  };
}

template <class T>
std::optional<T> only_if(bool valid, T value) {
  return valid ? std::optional(std::move(value)) : std::nullopt;
}

Reader text(std::string& target) {
  return scalar(target, "some text", [](const std::string& value) { return only_if(!value.empty(), value); });
}

Reader flag(bool& target) {
  return [&target](const Yaml& node) { return node.as_flag().map([&](bool value) { target = value; }); };
}

Reader duration(Nanos& target, std::string_view least) {
  return scalar(target, fmt::format("a duration such as 30s, 10m, 12h or 7d, and at least {}", least),
                [least](const std::string& value) {
                  const auto parsed = parse_duration(value);
                  return parsed && *parsed >= *parse_duration(least) ? parsed : std::nullopt;
                });
}

Reader count(std::uint32_t& target) {
  return scalar(target, "a whole number from 1", [](const std::string& value) {
    const auto number = parse_number<std::uint32_t>(value).value_or(0);
    return only_if(number > 0, number);
  });
}

Reader mebibytes(std::uint64_t& target, std::uint32_t least, std::uint32_t most, bool power_of_two) {
  return scalar(
      target, fmt::format("a {} from {} to {}", power_of_two ? "power of two" : "whole number", least, most),
      [=](const std::string& value) {
        const auto number = parse_number<std::uint64_t>(value).value_or(0);
        return only_if(number >= least && number <= most && (!power_of_two || std::has_single_bit(number)),
                       number << 20);
      });
}

Reader existing_folder(std::string& target) {
  return scalar(target, "an existing folder", [](const std::string& value) {
    struct stat status{};
    return only_if(::stat(value.c_str(), &status) == 0 && S_ISDIR(status.st_mode), value);
  });
}

std::string from_folder(std::string_view folder, const std::string& path) {
  return folder.empty() ? path : absolute_from(folder, path);
}

Reader path(std::string& target, std::string_view folder) {
  return scalar(target, "a path", [folder](const std::string& value) {
    return only_if(!value.empty(), from_folder(folder, value));
  });
}

Reader paths(std::vector<std::string>& target, std::string_view folder) {
  return [&target, folder](const Yaml& node) -> Result<> {
    WW_LET(values, node.as_texts());
    for (const std::string& value : values) target.push_back(from_folder(folder, value));
    return {};
  };
}

Reader host_paths(std::vector<std::string>& target) {
  return [&target](const Yaml& node) -> Result<> {
    WW_LET(values, node.as_texts());
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::string& value = values[i];
      if (!value.starts_with('/')) {
        return (node.items.empty() ? node : node.items[i])
            .error(fmt::format("'{}' must hold absolute paths, not '{}'", node.key, value));
      }
      while (value.size() > 1 && value.back() == '/') value.pop_back();
    }
    target = std::move(values);
    return {};
  };
}

Reader whole_file(Config& config, std::string_view folder) {
  ToolkitSettings& toolkit = config.detection.toolkit;
  const Reader tenants = [&config](const Yaml& node) {
    return workload::read_tenants(node).map(
        [&](workload::TenantMap map) { config.tenants = std::move(map); });
  };
  const Reader libraries = [&toolkit](const Yaml& node) {
    return node.as_texts().map(
        [&](std::vector<std::string> names) { toolkit.allowed_libraries = std::move(names); });
  };
  return section({
      {"node", text(config.node)},
      {"host_root", existing_folder(config.host_root)},
      {"rules", paths(config.rules, folder)},
      {"tenants", tenants},
      {"alerts", section({{"fold_window", duration(config.detection.fold_window, "1s")}})},
      {"toolkit", section({{"extra_dirs", host_paths(toolkit.extra_dirs)},
                           {"extra_runtimes", host_paths(toolkit.extra_runtimes)},
                           {"allowed_libraries", libraries},
                           {"cdi_starts", count(toolkit.cdi_starts)},
                           {"linger", duration(toolkit.linger, "100ms")}})},
      {"sensors",
       section({{"process", section({{"ring_mib", mebibytes(config.ring_bytes, 1, 1024, true)}})}})},
      {"gpu", section({{"enabled", flag(config.gpu.enabled)},
                       {"interval", duration(config.gpu.interval, "100ms")},
                       {"deadline", duration(config.gpu.deadline, "100ms")},
                       {"library", path(config.gpu.library, folder)}})},
      {"server",
       section({{"listen", text(config.server.listen)}, {"data_dir", path(config.server.data_dir, folder)}})},
      {"retention", section({{"events", duration(config.server.event_age, "1s")},
                             {"alerts", duration(config.server.alert_age, "1s")},
                             {"max_mib", mebibytes(config.server.max_bytes, 16, 1 << 24, false)}})},
  });
}

}  // namespace

Result<Config> parse_config(std::string_view text, const std::string& path) {
  WW_LET(documents, parse_yaml(text, path));
  if (documents.size() > 1) return documents[1].error("the configuration must be one YAML document");
  utsname system{};
  ::uname(&system);
  Config config{.node = valid_utf8(system.nodename)};
  if (!documents.empty()) WW_TRY(whole_file(config, folder_of(path))(documents[0]));
  return config;
}

Result<Config> load_config(const std::optional<std::string>& path) {
  if (!path) return parse_config("", "");
  WW_LET(text, read_file(*path));
  return parse_config(text, *path);
}

}  // namespace ww::agent
