# Python, to install packages and run them. No file: add `edit` for the project.
version: 1
# Not `python-project`: what the user has fetched may be private, and a lock that names this preset
# does not cover it.
presets: [python, project]
exec:
  allow: [uv, uvx, poetry, pytest]
registries: [pip, uv]   # read-only, and learnt from the user's own; only a preset has this key
packages: [.venv, site-packages]   # writable, and any other venv with them; only a preset has this key too
