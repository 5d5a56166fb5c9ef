//! Moves bytes from one socket to another. An idle connection holds no buffer.

use std::io::{self, ErrorKind};

use rustix::net::{Shutdown, shutdown};
use tokio::net::TcpStream;
use tokio::task::coop::consume_budget;

const CHUNK: usize = 16 * 1024;

/// Relays one direction to its end, and passes the end on. The other direction stays open.
///
/// That `to` has gone is no error here: the other direction still delivers its last words, such as
/// an early refusal of an upload, and then ends by itself.
pub async fn pump(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
    loop {
        let mut chunk = Vec::new();
        if receive(from, &mut chunk).await? == 0 {
            let _ = shutdown(to, Shutdown::Write);
            return Ok(());
        }
        if send(to, &chunk).await.is_err() {
            return Ok(());
        }
        #[cfg(target_os = "linux")]
        if chunk.len() == CHUNK && splice::burst(from, to).await?.is_break() {
            return Ok(());
        }
    }
}

/// Appends what arrives next, and returns its length: 0 at the end of the stream.
pub async fn receive(from: &TcpStream, bytes: &mut Vec<u8>) -> io::Result<usize> {
    consume_budget().await;
    loop {
        from.readable().await?;
        bytes.reserve_exact(CHUNK);
        match from.try_read_buf(bytes) {
            Err(fault) if fault.kind() == ErrorKind::WouldBlock => bytes.shrink_to_fit(),
            outcome => return outcome,
        }
    }
}

pub async fn send(to: &TcpStream, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        to.writable().await?;
        match to.try_write(bytes) {
            Err(fault) if fault.kind() == ErrorKind::WouldBlock => {}
            outcome => bytes = &bytes[outcome?..],
        }
    }
    Ok(())
}

/// Bulk data goes through a pipe, and is never copied into this process.
#[cfg(target_os = "linux")]
mod splice {
    use std::io::{self, ErrorKind};
    use std::ops::ControlFlow::{self, Break, Continue};
    use std::os::fd::{AsFd, OwnedFd};
    use std::time::Duration;

    use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
    use tokio::io::Interest;
    use tokio::net::TcpStream;
    use tokio::sync::Semaphore;

    const PIPE_SIZE: usize = 1024 * 1024;
    /// A stream that is silent for this long gives its pipe up.
    const PAUSE: Duration = Duration::from_millis(50);

    /// Pipes count against a quota that all of the user's programs share. Other streams copy.
    static PIPES: Semaphore = Semaphore::const_new(8);

    /// Relays until `from` pauses or ends, and breaks if `to` has gone.
    /// Does nothing if no pipe is to be had.
    pub async fn burst(from: &TcpStream, to: &TcpStream) -> io::Result<ControlFlow<()>> {
        let Ok(_permit) = PIPES.try_acquire() else { return Ok(Continue(())) };
        let Ok((outlet, inlet)) = pipe_with(PipeFlags::CLOEXEC) else { return Ok(Continue(())) };
        let _ = fcntl_setpipe_size(&inlet, PIPE_SIZE);
        while let Ok(ready) = tokio::time::timeout(PAUSE, from.readable()).await {
            ready?;
            match from.try_io(Interest::READABLE, || shift(from, &inlet, PIPE_SIZE)) {
                Ok(0) => break,
                Ok(count) => {
                    if drain(&outlet, to, count).await.is_err() {
                        return Ok(Break(()));
                    }
                }
                Err(fault) if fault.kind() == ErrorKind::WouldBlock => {}
                Err(fault) => return Err(fault),
            }
            super::consume_budget().await;
        }
        Ok(Continue(()))
    }

    async fn drain(outlet: &OwnedFd, to: &TcpStream, mut left: usize) -> io::Result<()> {
        while left > 0 {
            left -= to.async_io(Interest::WRITABLE, || shift(outlet, to, left)).await?;
        }
        Ok(())
    }

    fn shift(from: impl AsFd, to: impl AsFd, most: usize) -> io::Result<usize> {
        Ok(splice(from, None, to, None, most, SpliceFlags::MOVE | SpliceFlags::NONBLOCK)?)
    }
}
