# Node.js, to run the project's installed tools and its tests offline. No file: add `edit`.
version: 1
presets: [node, project]
exec:
  allow: [pnpm, pnpx, yarn, yarnpkg, bun, bunx, corepack]
fetched: [npm, pnpm, corepack]   # with the user's settings, and no login
