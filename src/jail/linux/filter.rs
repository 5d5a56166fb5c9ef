//! Assembles `profiles/seccomp.yaml` into a BPF program.

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter,
};
use syscalls::Sysno;

use crate::error::{Error, Result};
use crate::profiles;
use crate::yaml::Node;

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;

// Offsets in `struct seccomp_data`. Both architectures keep an argument's low half first.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const ARGUMENTS: u32 = 16;

/// `has` says whether the jail has a trait that a rule depends on.
pub fn assemble(has: impl Fn(&str) -> bool) -> Vec<sock_filter> {
    profiles::load!("seccomp.yaml", |file| {
        let mut program = vec![
            load(ARCH),
            jump(BPF_JEQ, ARCHITECTURE, 1, 0),
            exit(libc::SECCOMP_RET_KILL_PROCESS),
        ];
        program.extend(rule(&numbers(file, "known-newer")?, &[], libc::SECCOMP_RET_ALLOW));
        // This also takes the x32 calls, whose numbers have a high bit set.
        let newest = file.require("newest")?;
        let newest = number(newest.text()?).ok_or_else(|| newest.expected("a system call"))?;
        program.extend([load(NUMBER), jump(BPF_JGT, newest, 0, 1), exit(error(libc::ENOSYS))]);
        for node in file.require("rules")?.list()? {
            node.only_keys(&["calls", "args", "if", "do"])?;
            if node.texts("if")?.iter().all(|name| has(name)) {
                let arguments = node.get("args").map_or(Ok(&[][..]), Node::list)?;
                let arguments: Vec<_> = arguments.iter().map(condition).collect::<Result<_>>()?;
                program.extend(rule(
                    &numbers(node, "calls")?,
                    &arguments,
                    action(node.require("do")?)?,
                ));
            }
        }
        program.push(exit(libc::SECCOMP_RET_ALLOW));
        Ok(program)
    })
}

/// Returns `action` for one of `calls` whose arguments match, and else falls through.
fn rule(calls: &[u32], arguments: &[[u32; 3]], action: u32) -> Vec<sock_filter> {
    // From the end, so that each jump's distance is known.
    let mut code = vec![exit(action)];
    for [index, mask, value] in arguments.iter().rev() {
        code.push(jump(BPF_JEQ, *value, 0, code.len()));
        code.extend((*mask != u32::MAX).then(|| instruction(BPF_ALU | BPF_AND, *mask)));
        code.push(load(ARGUMENTS + index * 8));
    }
    let Some((last, others)) = calls.split_last() else { return Vec::new() };
    code.push(jump(BPF_JEQ, *last, 0, code.len()));
    code.extend(others.iter().rev().zip(1..).map(|(call, rest)| jump(BPF_JEQ, *call, rest, 0)));
    code.push(load(NUMBER));
    code.reverse();
    code
}

/// Every call that the profile names exists on x86-64, so there a misspelt name is an error.
fn numbers(node: &Node, key: &str) -> Result<Vec<u32>> {
    let known = |name: &String| match number(name) {
        None if cfg!(target_arch = "x86_64") => {
            Some(Err(Error::new(format!("unknown system call `{name}`"))))
        }
        number => number.map(Ok),
    };
    node.texts(key)?.iter().filter_map(known).collect()
}

fn number(name: &str) -> Option<u32> {
    name.parse::<Sysno>().ok().map(|call| call.id() as u32)
}

fn condition(node: &Node) -> Result<[u32; 3]> {
    let parse = |part: &Node| match part.text().ok()? {
        text if text.starts_with("0x") => u32::from_str_radix(&text[2..], 16).ok(),
        text => text.parse().ok(),
    };
    let parts: Option<Vec<u32>> = node.list()?.iter().map(parse).collect();
    parts
        .and_then(|parts| parts.try_into().ok())
        .ok_or_else(|| node.expected("[index, mask, value]"))
}

fn action(node: &Node) -> Result<u32> {
    Ok(match node.text()? {
        "allow" => libc::SECCOMP_RET_ALLOW,
        "ask" => libc::SECCOMP_RET_USER_NOTIF,
        "nothing" => error(0),
        "EPERM" => error(libc::EPERM),
        "ENOSYS" => error(libc::ENOSYS),
        "EOPNOTSUPP" => error(libc::EOPNOTSUPP),
        "EAFNOSUPPORT" => error(libc::EAFNOSUPPORT),
        _ => return Err(node.expected("an action")),
    })
}

fn error(number: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | number as u32
}

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn exit(action: u32) -> sock_filter {
    instruction(BPF_RET, action)
}

fn jump(test: u32, value: u32, if_true: usize, if_false: usize) -> sock_filter {
    let short = |distance| u8::try_from(distance).expect("a rule of under 256 instructions");
    sock_filter { jt: short(if_true), jf: short(if_false), ..instruction(BPF_JMP | test, value) }
}
