# Python, to install packages and run them. No file: add `edit` for the project.
version: 1
presets: [python-project]
registries: [pip, uv]   # read-only, and learnt from the user's own; only a preset has this key
packages: [.venv, site-packages]   # writable, and any other venv with them; only a preset has this key too
