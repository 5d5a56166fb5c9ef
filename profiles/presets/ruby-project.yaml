# Ruby, to run the project's gems and its tests offline. No file: add `edit` for the project.
version: 1
presets: [ruby, c-project]   # gems compile their extensions
exec:
  allow: [rspec, rubocop, standardrb, rails]
fetched: [gem]   # what the user has already fetched, read-only; only a preset has this key
