//! The program's entry, in place of Rust's own.
//!
//! That one reads /proc/self/maps and gives each thread a second stack, only to name a stack
//! overflow, and each hook and both ends of a launch would pay for that. The rest of what it does
//! is done here.

use std::io::Write;
use std::process::ExitCode;

// SAFETY: with `no_main` nothing else has this name. glibc gives std the arguments by itself.
#[unsafe(no_mangle)]
extern "C" fn main() -> libc::c_int {
    for stream in 0..=2 {
        // SAFETY: this opens the lowest free number, which is that of the closed stream, for good.
        unsafe {
            if libc::fcntl(stream, libc::F_GETFD) == -1
                && libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) != stream
            {
                libc::abort();
            }
        }
    }
    // SAFETY: ignoring a signal runs no code. `Command` gives a new program the default again.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    let status = crate::cli::main();
    let _ = std::io::stdout().flush();
    (0..=u8::MAX).find(|code| ExitCode::from(*code) == status).map_or(1, Into::into)
}
