# What the baseline is offered, beside `edit`, in a project that has one of these files.
#
#   marks:  names of files or folders, at the project's top or in a sub-package; each may hold a `*`.
#           One with a `/` is a path from the top.
#   words:  what the preset allows, as it follows "may"
#
# A preset is left out if one that is offered before it includes it.

kinds:
  - preset: node-project
    marks: [package.json]
    words: run Node.js, the installed packages and what it builds, offline
  - preset: python-project
    marks: [pyproject.toml, requirements.txt, setup.py]
    words: run Python, the venv's tools and what it builds, offline
  - preset: rust-project
    marks: [Cargo.toml]
    words: build Rust offline with the crates that you have fetched, and run what it builds
  - preset: go-project
    marks: [go.mod]
    words: build Go offline with the modules that you have fetched, and run what it builds
  - preset: java-project
    marks: [pom.xml, build.gradle, build.gradle.kts, settings.gradle, settings.gradle.kts]
    words: build Java offline with the dependencies that you have fetched, and run what it builds
  - preset: ruby-project
    marks: [Gemfile, gems.rb, "*.gemspec"]
    words: run Ruby, your installed gems and what it builds, offline
  - preset: c-project
    marks: [Makefile, GNUmakefile, CMakeLists.txt]
    words: run make, CMake and the C compilers, and what they build
  - preset: project
    marks: [.husky, .githooks, .git/hooks/pre-commit, .git/hooks/commit-msg, .git/hooks/prepare-commit-msg,
            .git/hooks/post-commit, .git/hooks/post-checkout, .git/hooks/post-merge, .git/hooks/pre-push]
    words: run the project's git hooks and scripts, and what it writes

# Sub-packages are looked for so many folders down, in so many folders, and in none of these.
depth: 3
most-folders: 2000
skipped: [".*", node_modules, venv, site-packages, vendor, third_party, target, build, dist, fixtures,
          testdata]
