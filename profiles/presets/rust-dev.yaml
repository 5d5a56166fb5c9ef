# Rust, to fetch crates, build and test. No file: add `edit` for the project.
version: 1
# Not `rust-project`: what the user has fetched may be private, and a lock that names this preset
# does not cover it.
presets: [rust, project]
registries: [cargo]   # read-only, and learnt from the user's own; only a preset has this key
