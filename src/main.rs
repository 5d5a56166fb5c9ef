//! SkillJail runs an agent skill in a kernel jail compiled from what the skill declares.
//!
//! Data flows one way: skill, manifest, policy, plan, process, audit.

// Some shared code serves only the Linux jail. What serves neither is found on Linux.
#![cfg_attr(target_os = "macos", allow(dead_code))]
// There the entry is in `sys`.
#![cfg_attr(all(target_os = "linux", target_env = "gnu", not(test)), no_main)]

mod audit;
mod authoring;
mod cli;
mod error;
mod harness;
mod infer;
mod jail;
mod manifest;
mod offer;
mod policy;
mod proxy;
mod run;
mod skill;
mod state;
#[allow(unsafe_code)]
mod sys;
mod text;
mod textfile;
mod trust;
mod wire;
mod yaml;

#[cfg(not(all(target_os = "linux", target_env = "gnu", not(test))))]
fn main() -> std::process::ExitCode {
    cli::main()
}
