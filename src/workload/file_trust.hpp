// Looks at paths on the host, and says who could change what they name.
#pragma once

#include <string>

#include "base/host_files.hpp"
#include "workload/file_status.hpp"

namespace ww::workload {

struct InspectedFile {
  FileTrust trust;
  FileStatus status;  ///< for a missing file, that of the last folder reached, with inode 0
};

/// Follows an absolute path name by name. Each folder and link on the way, and the file, must belong to root
/// and have no group or other write bit; a sticky folder such as /tmp protects what root has put in it.
/// The walk stops, with `missing`, at a folder that fails this, and at /proc, which differs for each process.
[[nodiscard]] InspectedFile inspect_file(const HostFiles& host, const std::string& path);

/// The host's `/`, as the kernel's records give it.
[[nodiscard]] FileId root_id(const HostFiles& host);

/// The weakness of a file with this owner and mode, or nothing.
[[nodiscard]] std::string weakness_of(const std::string& path, std::uint32_t uid, std::uint32_t mode);

}  // namespace ww::workload
