//! Step 1 for sockets: copies the address, and takes a copy of the socket.

use rustix::fs::AtFlags;
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::Operation::{Listen, NewPair, NewStream};
use super::Request::AsAsked;
use super::address::{Address, Place};
use super::{Request, SocketFile, Taken};
use crate::jail::linux::broker::caller::{Caller, PathArg};
use crate::jail::linux::broker::locate::identity;
use crate::jail::linux::broker::request::{self, New};
use crate::jail::linux::broker::{Broker, decode};

impl Broker {
    pub(in super::super) fn decode_socket_call(
        &mut self,
        caller: &Caller,
        call: &str,
    ) -> Result<request::Request, Errno> {
        let [a, b, c, d, ..] = caller.arguments;
        let flags = SocketFlags::from_bits_truncate(b as u32)
            & (SocketFlags::NONBLOCK | SocketFlags::CLOEXEC);
        let request = match call {
            "socket" => AsAsked(NewStream { family: AddressFamily::from_raw(a as u16), flags }),
            "socketpair" => AsAsked(NewPair { flags, numbers_at: d }),
            "listen" => {
                let socket = self.take_socket(caller, a as i32)?;
                AsAsked(Listen { socket, backlog: b as i32 })
            }
            _ => {
                let socket = self.take_socket(caller, a as i32);
                if let Err(errno @ (Errno::BADF | Errno::NOTSOCK)) = socket {
                    return Err(errno);
                }
                let length = Some(c as u32 as usize).filter(|it| *it <= 128).ok_or(Errno::INVAL)?;
                let to = Address::parse(caller.bytes(b, length)?)?;
                let path = match &to.place {
                    Place::File(text) => {
                        Some(PathArg { folder: libc::AT_FDCWD, text: text.clone() })
                    }
                    _ => None,
                };
                match (call, path) {
                    ("connect", path) => {
                        let find = |it| (caller.file(&it, AtFlags::empty()), caller.absolute(&it));
                        Request::Connect { socket, to, file: path.map(find) }
                    }
                    (_, None) => Request::Bind { socket, to },
                    (_, Some(path)) => {
                        let folder = caller.descriptor(libc::AT_FDCWD)?;
                        let socket = SocketFile { socket: socket?, address: to, folder };
                        return decode::make(caller, Ok(path), New::Socket(socket));
                    }
                }
            }
        };
        Ok(request::Request::Socket(request))
    }

    fn take_socket(&mut self, caller: &Caller, fd: i32) -> Taken {
        if self.plan.kernel.lends_descriptors {
            let open =
                |pid| pidfd_open(Pid::from_raw(pid).ok_or(Errno::SRCH)?, PidfdFlags::empty());
            let process = open(caller.thread).or_else(|_| open(caller.status()?.process()?))?;
            let socket = pidfd_getfd(process, fd, PidfdGetfdFlags::empty())?;
            return rustix::net::sockopt::socket_type(&socket).and(Ok(socket));
        }
        let inode = |fd: &_| rustix::fs::fstat(fd).map(|stat| identity(&stat));
        let (wanted, unused) = (inode(&caller.descriptor(fd)?), &mut self.sockets.unused);
        // One that its maker has closed must not keep its port.
        unused.retain(|(thread, number, socket)| {
            let theirs = rustix::fs::stat(format!("/proc/{thread}/fd/{number}"));
            inode(socket) == wanted || inode(socket) == theirs.map(|stat| identity(&stat))
        });
        let (.., socket) =
            unused.iter().find(|(.., it)| inode(it) == wanted).ok_or(Errno::ISCONN)?;
        rustix::io::fcntl_dupfd_cloexec(socket, 0)
    }
}
