# Go, to fetch modules, build and test. No file: add `edit` for the project.
version: 1
presets: [go-project]
registries: [go]   # read-only, and learnt from the user's own; only a preset has this key
