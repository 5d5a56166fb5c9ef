//! Adapters for the connections that hyper and rustls read.

use std::io::{self, Cursor, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep};

/// A connection, with or without TLS.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin + 'static> Stream for S {}

/// Puts bytes that were read from a stream back in front of it.
pub fn rewound(stream: impl Stream, read: Vec<u8>) -> Box<dyn Stream> {
    let (reader, writer) = tokio::io::split(stream);
    Box::new(tokio::io::join(Cursor::new(read.into_boxed_slice()).chain(reader), writer))
}

/// A server's connection, which fails once no byte has moved either way for too long.
pub struct IdleTimeout<S> {
    stream: S,
    limit: Duration,
    timer: Pin<Box<Sleep>>,
}

impl<S: Stream> IdleTimeout<S> {
    pub fn new(stream: S, limit: Duration) -> Self {
        Self { stream, limit, timer: Box::pin(tokio::time::sleep(limit)) }
    }

    fn watch<T>(&mut self, cx: &mut Context, step: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if step.is_pending() {
            return self.timer.as_mut().poll(cx).map(|()| Err(io::ErrorKind::TimedOut.into()));
        }
        self.timer.as_mut().reset(Instant::now() + self.limit);
        step
    }
}

impl<S: Stream> AsyncRead for IdleTimeout<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        // Many servers end TLS by just closing. hyper still sees a body short of its stated length.
        let step = Pin::new(&mut self.stream).poll_read(cx, buffer).map(|read| match read {
            Err(fault) if fault.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
            read => read,
        });
        self.watch(cx, step)
    }
}

impl<S: Stream> AsyncWrite for IdleTimeout<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let step = Pin::new(&mut self.stream).poll_write_vectored(cx, parts);
        self.watch(cx, step)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_peer_that_neither_sends_nor_takes_is_given_up() {
        let (near, mut far) = tokio::io::duplex(1);
        let mut near = IdleTimeout::new(near, Duration::from_millis(5));
        far.write_u8(7).await.unwrap();
        assert_eq!(near.read_u8().await.unwrap(), 7);
        assert_eq!(near.read_u8().await.unwrap_err().kind(), io::ErrorKind::TimedOut);
        assert_eq!(near.write_all(b"ab").await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }

    #[tokio::test]
    async fn an_upload_postpones_the_timeout_of_a_read_that_waits() {
        let (near, _far) = tokio::io::duplex(1);
        let mut near = IdleTimeout::new(near, Duration::from_secs(3600));
        let first = near.timer.deadline();
        tokio::time::timeout(Duration::from_millis(2), near.read_u8()).await.unwrap_err();
        assert_eq!(near.timer.deadline(), first);
        near.write_u8(7).await.unwrap();
        assert!(near.timer.deadline() > first);
    }
}
