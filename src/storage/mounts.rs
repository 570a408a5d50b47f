//! Telling a network mount from a local disk.

use std::path::Path;

/// Whether other machines may have the folder open too, so that they can share no memory with us.
#[cfg(target_os = "linux")]
pub fn is_on_network(folder: &Path) -> bool {
    /// From statfs(2). FUSE counts because sshfs and containers' shared folders use it.
    const NETWORK_TYPES: [u32; 10] = [
        0x6969,      // NFS
        0x517b,      // SMB
        0xfe53_4d42, // SMB2
        0xff53_4d42, // CIFS
        0x0102_1997, // 9P, which WSL uses for Windows' drives
        0x6573_5546, // FUSE
        0x5346_414f, // AFS
        0x00c3_6400, // Ceph
        0x0bd0_0bd0, // Lustre
        0x786f_4256, // VirtualBox
    ];
    rustix::fs::statfs(folder).is_ok_and(|found| NETWORK_TYPES.contains(&(found.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub fn is_on_network(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|found| found.f_flags & MNT_LOCAL == 0)
}

/// Windows gives a share, and a drive that is mapped to one, a path that starts with `\\?\UNC\`.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn is_on_network(folder: &Path) -> bool {
    dunce::canonicalize(folder).is_ok_and(|real| real.to_string_lossy().starts_with(r"\\?\UNC\"))
}
