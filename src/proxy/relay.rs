//! Moves bytes from one socket to another. An idle connection holds no buffer.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};

const CHUNK: usize = 16 * 1024;

/// Relays one direction to its end, and passes the end on. The other direction stays open.
///
/// It is no error if `to` has closed: the other direction still delivers what it sent last, such as
/// an early refusal of an upload, and then ends by itself.
pub async fn pump(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>) -> io::Result<()> {
    loop {
        let mut chunk = Vec::new();
        if receive(&mut from, &mut chunk).await? == 0 {
            let _ = to.shutdown().await;
            return Ok(());
        }
        if to.write_all(&chunk).await.is_err() {
            return Ok(());
        }
        #[cfg(target_os = "linux")]
        if chunk.len() == CHUNK && splice::burst(from.as_ref(), to.as_ref()).await?.is_break() {
            return Ok(());
        }
    }
}

/// Appends what arrives next, and returns its length: 0 at the end of the stream.
pub async fn receive(from: &mut ReadHalf<'_>, bytes: &mut Vec<u8>) -> io::Result<usize> {
    // Waits for the first byte before it allocates.
    from.peek(&mut [0]).await?;
    bytes.reserve_exact(CHUNK);
    from.read_buf(bytes).await
}

/// Bulk data goes through a pipe, and is never copied into this process.
#[cfg(target_os = "linux")]
mod splice {
    use std::io;
    use std::ops::ControlFlow::{self, Break, Continue};
    use std::os::fd::AsFd;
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
        let fill = || from.async_io(Interest::READABLE, || shift(from, &inlet, PIPE_SIZE));
        // A pause counts as no bytes, as the end does.
        while let mut left @ 1.. = tokio::time::timeout(PAUSE, fill()).await.unwrap_or(Ok(0))? {
            while left > 0 {
                match to.async_io(Interest::WRITABLE, || shift(&outlet, to, left)).await {
                    Ok(count) => left -= count,
                    Err(_) => return Ok(Break(())),
                }
            }
        }
        Ok(Continue(()))
    }

    fn shift(from: impl AsFd, to: impl AsFd, most: usize) -> io::Result<usize> {
        Ok(splice(from, None, to, None, most, SpliceFlags::MOVE | SpliceFlags::NONBLOCK)?)
    }
}
