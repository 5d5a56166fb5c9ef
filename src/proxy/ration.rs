//! Bounds the memory that hyper's buffers take together.
//!
//! hyper doubles a connection's buffer whenever a read fills it, and keeps it while the connection
//! is idle. So only a few connections get such reads.

use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::{Semaphore, SemaphorePermit};

/// Less than hyper's smallest buffer.
const SMALL_READ: usize = 8 * 1024 - 1;

static LARGE_BUFFERS: Semaphore = Semaphore::const_new(16);

/// Keeps the reads of a stream small, until it has use for large ones and a permit is free.
pub fn rationed(stream: impl AsyncRead + AsyncWrite) -> impl AsyncRead + AsyncWrite + Unpin {
    let (reader, writer) = tokio::io::split(stream);
    tokio::io::join(Rationed { reader, permit: None }, writer)
}

struct Rationed<R> {
    reader: R,
    permit: Option<SemaphorePermit<'static>>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Rationed<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.permit.is_some() || buffer.remaining() <= SMALL_READ {
            return Pin::new(&mut self.reader).poll_read(cx, buffer);
        }
        let mut space = [MaybeUninit::uninit(); SMALL_READ];
        let mut small = ReadBuf::uninit(&mut space);
        ready!(Pin::new(&mut self.reader).poll_read(cx, &mut small))?;
        buffer.put_slice(small.filled());
        if small.remaining() == 0 {
            self.permit = LARGE_BUFFERS.try_acquire().ok();
        }
        Poll::Ready(Ok(()))
    }
}
