# Folders that a tool can make again, so the journal lists them and keeps nothing in them.
#
# That holds only where git ignored the folder before the jail and tracks nothing in it. A name with
# `plain: true` is also one that people give to their own folders. Any other needs no word from git
# if the step itself has made the folder.

remade:
  - about: installed packages
    advice: install them again
    runs-later: true
    plain: false
    names: [node_modules, .venv, site-packages, .tox, .nox, .pnpm-store, bower_components, __pypackages__]
  - about: installed packages
    advice: install them again
    runs-later: true
    plain: true
    names: [venv, vendor, Pods]
  - about: build output
    advice: build it again
    runs-later: false
    plain: false
    names: [.next, .nuxt, .svelte-kit, .astro, .docusaurus, .angular, .turbo, .gradle, .dart_tool,
            .zig-cache, zig-out, CMakeFiles, cmake-build-debug, cmake-build-release, .stack-work, dist-newstyle]
  - about: build output
    advice: build it again
    runs-later: false
    plain: true
    names: [target, build, _build, .build, dist]
  - about: a cache
    advice: its tool makes it again
    runs-later: false
    plain: false
    names: [__pycache__, .pytest_cache, .mypy_cache, .ruff_cache, .parcel-cache, .nyc_output, htmlcov,
            .vite, .vite-temp, .vitest]
