//! The rules for what a running jail has of its own: private mounts, temporary names and sockets.
//!
//! Only the broker's copy of a policy has any of this, and the broker keeps it up to date.

use std::collections::{BTreeMap, HashSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Denial;
use super::files::{Files, Kind, name_matches};
use super::net::LOOPBACK;
use crate::paths::within;
use crate::profiles;

profiles::embed!(static TEMPORARY: Vec<String> = "temporary.yaml");

#[derive(Clone, Debug, Default)]
pub struct JailState {
    /// Whether the jail has namespaces, and so a network of its own.
    pub is_isolated: bool,
    /// Each mount point, and whether the file system there is the jail's alone.
    pub mounts: BTreeMap<PathBuf, bool>,
    /// Folders of the host that stand in for such mounts. Any free name in them may be claimed.
    pub shared: Vec<PathBuf>,
    /// The folders of the files that are granted for writing by name.
    pub beside_granted: HashSet<PathBuf>,
    /// Names in the host's folders that were free, and are the jail's until it ends.
    pub claimed: HashSet<PathBuf>,
    /// The Unix sockets that the jail has bound.
    pub sockets: HashSet<SocketName>,
    /// The ports that it has bound in a network of its own.
    pub ports: HashSet<u16>,
    /// Its listening TCP sockets in the host's network, by inode.
    pub servers: HashSet<u64>,
    /// Ports of the host's loopback that the proxy sends to, even while nothing listens there.
    pub host_ports: Vec<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SocketName {
    /// By device and inode.
    File(u64, u64),
    Abstract(Vec<u8>),
    /// A file that another command of the same standing jail has bound.
    OfAnotherCommand,
}

/// What a new name is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// A regular file, opened as `mkstemp` does: exclusively, and for its owner alone.
    Mkstemp,
    File,
    Other,
}

/// The listening TCP sockets of the network, with their inodes.
pub type Listening<'a> = &'a [(SocketAddr, u64)];

type Verdict = Result<(), Denial>;

fn allow_if(condition: bool) -> Verdict {
    if condition { Ok(()) } else { Err(Denial::NotGranted) }
}

impl JailState {
    /// Whether a path is the jail's own, and so no file of the host.
    pub fn owns(&self, path: &Path) -> bool {
        path.ancestors().find_map(|part| self.mounts.get(part)) == Some(&true)
            || path.ancestors().any(|part| self.claimed.contains(part))
    }

    pub fn is_shared(&self, path: &Path) -> bool {
        self.shared.iter().any(|shared| path.parent() == Some(shared))
    }

    pub(super) fn claim(&self, files: &Files, path: &Path, purpose: Purpose) -> Verdict {
        match files.write(path) {
            Err(Denial::NotGranted) | Ok(()) => {
                allow_if(self.is_shared(path) || self.is_temporary(files, path, purpose))
            }
            denied => denied,
        }
    }

    /// Whether this is a temporary name beside a file that is granted by name or by glob.
    fn is_temporary(&self, files: &Files, path: &Path, purpose: Purpose) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
        let mut globs = files.of_kind(Kind::Write).filter(|grant| grant.glob.is_some());
        let is_beside =
            self.beside_granted.contains(folder) || globs.any(|it| within(folder, &it.root));
        let is_numbered = || {
            let stem = path.with_extension("");
            path.extension().is_some_and(|end| end.as_bytes().iter().all(u8::is_ascii_digit))
                && (files.write(&stem).is_ok() || self.is_temporary(files, &stem, purpose))
        };
        let is_known = || TEMPORARY.iter().any(|pattern| name_matches(pattern, name));
        is_beside
            && match purpose {
                Purpose::Mkstemp => true,
                Purpose::File => is_known() || is_numbered(),
                Purpose::Other => false,
            }
    }

    /// A folder moves whole only within the jail's own files, or within the host's.
    pub(super) fn move_folder(&self, files: &Files, from: &Path, to: &Path) -> Verdict {
        let is_claim = self.is_shared(to) && files.write(to) == Err(Denial::NotGranted);
        match (self.owns(from), self.owns(to) || is_claim) {
            (true, true) => Ok(()),
            (false, false) => files.move_folder(from, to),
            _ => Err(Denial::Unjudged),
        }
    }

    pub(super) fn connect_unix(&self, name: &SocketName) -> Verdict {
        let is_in_own_network = self.is_isolated && !matches!(name, SocketName::File(..));
        allow_if(is_in_own_network || self.sockets.contains(name))
    }

    /// In the host's network, a port is the jail's only while its own socket listens there.
    pub(super) fn connect_directly(&self, to: SocketAddr, listening: Listening) -> Verdict {
        let ip = to.ip().to_canonical();
        if self.is_isolated {
            let is_served = listening.iter().any(|(at, _)| at.port() == to.port());
            return allow_if(ip.is_loopback() && (is_served || self.ports.contains(&to.port())));
        }
        let ip = if ip == Ipv4Addr::UNSPECIFIED { Ipv4Addr::LOCALHOST.into() } else { ip };
        allow_if(listening.iter().any(|(at, inode)| {
            at.ip().to_canonical() == ip && at.port() == to.port() && self.servers.contains(inode)
        }))
    }

    /// In the host's network, a server on any other address would be open to other machines.
    pub(super) fn bind(&self, address: IpAddr) -> Verdict {
        allow_if(self.is_isolated || address.to_canonical().is_loopback())
    }

    /// On a port of the host's, a server of the jail would get its callers and the secrets they send.
    pub(super) fn listen(&self, port: u16, listening: Listening) -> Verdict {
        let is_the_hosts = |(at, inode): &(SocketAddr, u64)| {
            is_localhost(at.ip()) && at.port() == port && !self.servers.contains(inode)
        };
        allow_if(!self.host_ports.contains(&port) && !listening.iter().any(is_the_hosts))
    }
}

/// Whether a connection to this address, or a server on it, is one for `localhost`.
pub fn is_localhost(address: IpAddr) -> bool {
    LOOPBACK.contains(&address.to_canonical()) || address.to_canonical().is_unspecified()
}
