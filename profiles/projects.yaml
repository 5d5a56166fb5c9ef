# What the baseline is offered, beside `edit`, in a project that has one of these files at its top.
- preset: node
  marks: [package.json]
  words: run Node.js                  # an existing node_modules is read-only code, so tests run
- preset: python
  marks: [pyproject.toml, requirements.txt, setup.py]
  words: run Python                   # and so is an existing .venv
- preset: rust-dev
  marks: [Cargo.toml]
  words: fetch crates, and run what it builds    # a test is a program that was just written
- preset: go-dev
  marks: [go.mod]
  words: fetch modules, and run what it builds
