# Node.js, to install packages and run them. No file: add `edit` for the project.
version: 1
# Not `node-project`: what the user has fetched may be private, and a lock that names this preset
# does not cover it.
presets: [node, project]
exec:
  allow: [pnpm, pnpx, yarn, yarnpkg, bun, bunx, corepack]
registries: [npm, pnpm, yarn, bun]   # read-only, and learnt from the user's own; only a preset has this key
packages: [node_modules]   # writable; only a preset has this key too
