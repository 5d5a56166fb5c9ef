//! A jail leaves nothing in a project that a program outside would run unasked.

#[cfg(target_os = "linux")]
mod bytecode;
mod names;
