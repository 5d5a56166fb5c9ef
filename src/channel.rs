//! Typed messages between SkillJail's own processes, over a Unix socket.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use musli::alloc::Global;
use musli::mode::Binary;
use musli::{Decode, Encode};
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

/// The encoding is private to one build. Unlike JSON, it keeps any file name whole.
pub fn encode(value: &impl Encode<Binary>) -> Vec<u8> {
    musli::storage::to_vec(value).expect("writing to memory cannot fail")
}

pub fn decode<T: for<'a> Decode<'a, Binary, Global>>(bytes: &[u8]) -> Option<T> {
    musli::storage::from_slice(bytes).ok()
}

/// Each message is short and leaves in one call, so threads and processes may share a channel.
pub struct Channel(UnixStream);

impl Channel {
    pub fn pair() -> io::Result<(Self, Self)> {
        UnixStream::pair().map(|(one, other)| (Self(one), Self(other)))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    pub fn send(&self, message: &impl Encode<Binary>) -> io::Result<()> {
        (&self.0).write_all(&frame(message))
    }

    pub fn send_with(&self, message: &impl Encode<Binary>, fd: BorrowedFd) -> io::Result<()> {
        let (fds, mut space) = ([fd], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut extra = SendAncillaryBuffer::new(&mut space);
        extra.push(SendAncillaryMessage::ScmRights(&fds));
        rustix::net::sendmsg(
            &self.0,
            &[IoSlice::new(&frame(message))],
            &mut extra,
            SendFlags::empty(),
        )?;
        Ok(())
    }

    /// The next message, with the descriptor that came with it. None once the other side has gone.
    pub fn receive<T: for<'a> Decode<'a, Binary, Global>>(&self) -> Option<(T, Option<OwnedFd>)> {
        let (mut length, mut space) =
            ([0; 4], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
        let mut extra = RecvAncillaryBuffer::new(&mut space);
        let head = retry_on_intr(|| {
            rustix::net::recvmsg(
                &self.0,
                &mut [IoSliceMut::new(&mut length)],
                &mut extra,
                RecvFlags::WAITALL,
            )
        });
        head.ok().filter(|head| head.bytes == length.len())?;
        let fd = extra.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
            _ => None,
        });
        let fd = fd.filter(|fd| fcntl_setfd(fd, FdFlags::CLOEXEC).is_ok());
        let mut body = vec![0; u32::from_le_bytes(length) as usize];
        (&self.0).read_exact(&mut body).ok()?;
        Some((decode(&body)?, fd))
    }
}

fn frame(message: &impl Encode<Binary>) -> Vec<u8> {
    let body = encode(message);
    [&(body.len() as u32).to_le_bytes(), &body[..]].concat()
}

impl From<OwnedFd> for Channel {
    fn from(fd: OwnedFd) -> Self {
        Self(fd.into())
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
