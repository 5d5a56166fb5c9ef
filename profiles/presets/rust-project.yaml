# Rust, to build and test offline. No file: add `edit` for the project.
version: 1
presets: [rust, c-project]   # build scripts run make and CMake
exec:
  allow: [cargo-nextest]
fetched: [cargo]   # what the user has already fetched, read-only; only a preset has this key
