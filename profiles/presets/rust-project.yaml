# Rust, to build and test offline. No file: add `edit` for the project.
version: 1
presets: [rust, project]
