//! A server's connection, which fails once no byte has moved on it for too long.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep};

use super::client::Stream;
use super::ration::Ration;

pub struct IdleTimeout<S> {
    stream: S,
    ration: Ration,
    patience: Duration,
    last_moved: Instant,
    timer: Pin<Box<Sleep>>,
}

impl<S: Stream> IdleTimeout<S> {
    pub fn new(stream: S, patience: Duration) -> Self {
        let timer = Box::pin(tokio::time::sleep(patience));
        Self { stream, ration: Ration::default(), patience, last_moved: Instant::now(), timer }
    }

    fn watch<T>(&mut self, cx: &mut Context, step: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if step.is_ready() {
            self.last_moved = Instant::now();
            return step;
        }
        while self.timer.as_mut().poll(cx).is_ready() {
            let deadline = self.last_moved + self.patience;
            if deadline <= self.timer.deadline() {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
            self.timer.as_mut().reset(deadline);
        }
        Poll::Pending
    }
}

impl<S: Stream> AsyncRead for IdleTimeout<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        // Many servers end TLS by just closing. hyper still sees a body short of its stated length.
        let Self { stream, ration, .. } = &mut *self;
        let step = ration.read(Pin::new(stream), cx, buffer).map(|read| match read {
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
}
