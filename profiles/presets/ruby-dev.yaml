# Ruby, to install gems and run them. No file: add `edit` for the project.
version: 1
presets: [ruby-project]
registries: [gem]   # read-only, and learnt from the user's own; only a preset has this key
