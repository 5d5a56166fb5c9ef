# Java, to fetch dependencies, build and test. No file: add `edit` for the project.
version: 1
presets: [java-project]
registries: [maven]   # read-only, and learnt from the user's own; only a preset has this key
