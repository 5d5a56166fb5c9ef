# The project's own scripts, git hooks and installed tools, and what it builds. No file: add `edit`.
version: 1
presets: [basics]
declare:
  # In a preset this class leaves installed packages read-only, but for those that `packages` names.
  - { class: run-written-code, why: "runs the project's scripts and tools, and what it builds" }
