//! Reads what the sandbox refused from the system log. That is a hint: the log drops lines under
//! load, and only an administrator may follow it.

use miniserde::Deserialize;

use crate::audit::{Access, Attempt};

pub const LOG: &str = "/usr/bin/log";

/// Parts of what dyld, libSystem and Core Foundation try in every process, and do without.
const NOISE: [&str; 7] = [
    "/dev/dtracehelper",
    "/dev/autofs_nowait",
    "/private/var/run/mDNSResponder",
    "/private/var/run/syslog",
    "/Library/Preferences/Logging/",
    "/.GlobalPreferences",
    "/.CFUserTextEncoding",
];

/// The arguments of [`LOG`]. Process 0 is the kernel, whose lines no jail can forge.
pub fn arguments(tag: &str) -> [String; 5] {
    let predicate = format!("processID == 0 AND eventMessage ENDSWITH \"{tag}\"");
    ["stream", "--style", "ndjson", "--predicate", &predicate].map(str::to_owned)
}

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "eventMessage")]
    message: String,
}

/// A line of JSON, whose message is `Sandbox: NAME(PID) deny(1) OPERATION TARGET` and then the tag.
pub fn parse(line: &str, tag: &str) -> Option<Attempt> {
    let Entry { message } = miniserde::json::from_str(line).ok()?;
    let text = message.strip_suffix(tag)?;
    let (_, text) = text.strip_suffix(['\n', ' ']).unwrap_or(text).split_once("Sandbox: ")?;
    // A path may hold either mark, so the first one counts.
    let marks = [") deny(", ") allow"].into_iter().filter_map(|mark| text.find(mark));
    let (process, rest) = text.split_at(marks.min()?);
    let (verdict, rest) = rest.strip_prefix(") ")?.split_once(' ')?;
    let (operation, target) = rest.split_once(' ')?;
    let access = match operation.trim_end_matches('*') {
        "process-exec" | "process-exec-interpreter" => Access::Exec,
        // Of what is allowed, `--learn` needs only the programs.
        _ if verdict.starts_with("allow") => return None,
        "file-map-executable" => Access::Map,
        "file-read-metadata" | "file-test-existence" => Access::LookUp,
        "file-read-data" => Access::Read,
        "file-link" | "file-clone" => Access::Write,
        other if other.starts_with("file-write") => Access::Write,
        "network-outbound" if target.starts_with('/') => Access::Socket,
        "network-outbound" => Access::Connect,
        _ => return None,
    };
    let target =
        if access == Access::Connect { target.trim_start_matches("remote:") } else { target };
    // Newer releases hide the address, and a port alone suggests no rule.
    let is_known = !target.starts_with('*') && !NOISE.iter().any(|it| target.contains(it));
    let (program, _) = process.rsplit_once('(')?;
    is_known.then(|| Attempt { access, target: target.into(), program: program.to_owned() })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn read(message: &str) -> Option<(Access, String, String)> {
        let message = miniserde::json::to_string(message);
        let line = format!("{{\"processID\":0,\"source\":null,\"eventMessage\":{message}}}");
        parse(&line, "tag").map(|it| (it.access, it.target.display().to_string(), it.program))
    }

    #[test]
    fn each_operation_becomes_its_deed() {
        for (rest, access, target) in [
            ("deny(1) file-read-data /Users/a/My Notes.txt", Access::Read, "/Users/a/My Notes.txt"),
            ("deny(1) file-write-create /a) allow b\nc ", Access::Write, "/a) allow b\nc "),
            ("deny(1) file-read-metadata /a", Access::LookUp, "/a"),
            ("deny(1) file-write-unlink /a", Access::Write, "/a"),
            ("deny(1) process-exec* /usr/bin/curl", Access::Exec, "/usr/bin/curl"),
            ("allow process-exec* /bin/ls", Access::Exec, "/bin/ls"),
            ("deny(1) file-map-executable /a.dylib", Access::Map, "/a.dylib"),
            ("deny(1) network-outbound /private/tmp/s", Access::Socket, "/private/tmp/s"),
            ("deny(1) network-outbound 192.0.2.1:443", Access::Connect, "192.0.2.1:443"),
            ("deny(1) network-outbound remote:localhost:80", Access::Connect, "localhost:80"),
        ] {
            for start in ["", "3 duplicate reports for "] {
                let found = read(&format!("{start}Sandbox: a (b)(12) {rest}\ntag"));
                assert_eq!(found, Some((access, target.to_owned(), "a (b)".to_owned())), "{rest}");
            }
        }
    }

    #[test]
    fn noise_and_other_runs_are_left_out() {
        for rest in [
            "deny(1) file-read-data /a\nanother",
            "deny(1) file-read-xattr /a\ntag",
            "deny(1) file-write-data /dev/dtracehelper\ntag",
            "deny(1) file-read-data /Users/a/.CFUserTextEncoding\ntag",
            "deny(1) mach-lookup com.apple.diagnosticd\ntag",
            "deny(1) network-outbound remote:*:443\ntag",
            "allow file-read-data /a\ntag",
            "deny(1)\ntag",
            "tag",
        ] {
            assert_eq!(read(&format!("Sandbox: cat(12) {rest}")), None, "{rest}");
        }
        assert_eq!(parse("Filtering the log data using \"tag\"", "tag"), None);
    }

    #[test]
    fn only_the_kernels_lines_for_this_run_are_asked_for() {
        assert!(Path::new(LOG).is_absolute());
        assert_eq!(arguments("tag")[4], "processID == 0 AND eventMessage ENDSWITH \"tag\"");
    }
}
