//! The files that stay writable and run later with no jail, from `profiles/flagged.yaml`.

use std::path::Path;

use miniserde::Deserialize;

use super::fold;
use crate::profiles;
use crate::text::wildcard_matches;

profiles::embed!(static GROUPS: Vec<Group> = "flagged.yaml");

#[derive(Deserialize)]
struct Group {
    why: String,
    names: Vec<String>,
}

/// Why a file runs when the user next builds, tests or installs, if it does. `relative` is its path
/// from the top of a granted tree.
pub fn runs_later(relative: &Path) -> Option<&'static str> {
    let folded = fold::path(relative);
    let path = folded.to_string_lossy();
    let parts: Vec<&str> = path.split('/').collect();
    let is_in_path = |name: &String| {
        let name = name.to_ascii_lowercase();
        parts.windows(name.split('/').count()).any(|run| {
            name.split('/').zip(run).all(|(pattern, part)| wildcard_matches(pattern, part))
        })
    };
    GROUPS.iter().find(|group| group.names.iter().any(is_in_path)).map(|group| &*group.why)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_build_or_a_test_runs_is_flagged_at_any_depth_and_in_any_case() {
        for (path, why) in [
            ("package.json", "npm runs its scripts"),
            ("apps/web/PACKAGE.JSON", "npm runs its scripts"),
            ("tests/conftest.py", "the tests run it"),
            ("app.abi3.so", "it is compiled code, which can load in place of a source"),
            ("lib/a.pth", "an interpreter loads it as it starts"),
            ("makefile", "make runs it"),
            ("requirements-dev.txt", "it picks what gets installed"),
            ("android/gradle/wrapper/gradle-wrapper.jar", "the build runs it"),
            ("eslint.config.mjs", "a linter or formatter loads it"),
        ] {
            assert_eq!(runs_later(path.as_ref()), Some(why), "{path}");
        }
    }

    #[test]
    fn sources_and_prose_are_not_flagged() {
        for path in ["", "README.md", "src/main.rs", "src/conf.py", "wrapper/a", "build/a.o"] {
            assert_eq!(runs_later(path.as_ref()), None, "{path}");
        }
    }
}
