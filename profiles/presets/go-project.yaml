# Go, to build and test offline. No file: add `edit` for the project.
version: 1
presets: [go, c-project]   # cgo, and the Makefile in front of many a Go project
fetched: [go]   # what the user has already fetched, read-only; only a preset has this key
