# Rust, to fetch crates, build and test. No file: add `edit` for the project.
version: 1
presets: [rust-project]
registries: [cargo]   # read-only, and learnt from the user's own; only a preset has this key
