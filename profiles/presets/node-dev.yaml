# Node.js, to install packages and run them. No file: add `edit` for the project.
version: 1
presets: [node-project]
registries: [npm, yarn, bun]   # read-only, and learnt from the user's own; only a preset has this key
packages: [node_modules]   # writable; only a preset has this key too
