# Files that run later, with no jail, when the user builds, tests or installs. They stay writable,
# and `changes` lists them first. What starts by itself is protected instead: see classes.yaml.
#
# A name holds at any depth and in any letter case, and covers all that is below it. A `*` stands
# for anything but a `/`. The first group with a match gives the reason.

- why: npm runs its scripts
  names: [package.json, package.json5, package.yaml, binding.gyp]

- why: it picks the toolchain
  names: [.python-version, .python-versions, .yarn/releases, .yarn/plugins, devbox.json, devenv.yaml]

- why: it picks what gets installed
  names: [package-lock.json, npm-shrinkwrap.json, yarn.lock, pnpm-lock.yaml, pnpm-workspace.yaml,
          bun.lock, bun.lockb, deno.lock, "patches/*.patch", .yarn/patches,
          "requirements*.txt", "requirements*.in", "*-requirements.txt", "requirements/*.txt",
          "constraints*.txt", Pipfile, Pipfile.lock, poetry.lock, poetry.toml, pdm.lock, pdm.toml,
          uv.lock, uv.toml, "pylock*.toml", pixi.lock, environment.yml, environment.yaml,
          conda-lock.yml, Cargo.lock, go.mod, go.sum, go.work, go.work.sum, Gemfile.lock,
          gems.locked, .bundle/config, composer.lock, mix.lock, rebar.lock, pubspec.yaml,
          pubspec.lock, Package.resolved, Podfile.lock, Cartfile, Cartfile.resolved,
          gradle.lockfile, "*.versions.toml", packages.lock.json, packages.config, nuget.config,
          dotnet-tools.json, global.json, flake.lock, MODULE.bazel.lock, conan.lock, conanfile.txt,
          vcpkg.json, vcpkg-configuration.json, build.zig.zon, stack.yaml, cabal.project,
          renv.lock, Manifest.toml, .terraform.lock.hcl, Chart.lock]

- why: the package manager runs it
  names: [pyproject.toml, setup.py, setup.cfg, hatch.toml, hatch_build.py, pdm_build.py, pixi.toml,
          deno.json, deno.jsonc, bunfig.toml, yarn.config.cjs, Gemfile, gems.rb, "*.gemspec",
          extconf.rb, composer.json, Podfile, "*.podspec", Package.swift, "Package@swift-*.swift",
          Brewfile, conanfile.py, cpanfile, Makefile.PL, Build.PL, "*.rockspec", "*.nimble",
          PKGBUILD, debian/rules]

- why: make runs it
  names: [Makefile, GNUmakefile, "Makefile.*", "*.mk", "*.mak"]

- why: cargo builds with it
  names: [Cargo.toml, build.rs]

- why: a task runner runs it
  names: [justfile, .justfile, "*.just", "Taskfile*.yml", "Taskfile*.yaml", Rakefile, "*.rake",
          magefile.go, magefiles, tasks.py, fabfile.py, dodo.py, noxfile.py, tox.ini, tox.toml,
          Snakefile, "gulpfile.*", "Gruntfile.*", turbo.json, turbo.jsonc, nx.json, project.json,
          lerna.json, moon.yml, mise-tasks, .mise-tasks, Fastfile, "Procfile*", bb.edn]

- why: the build runs it
  names: [CMakeLists.txt, "*.cmake", CMakePresets.json, CMakeUserPresets.json, configure,
          configure.ac, autogen.sh, meson.build, "*.ninja", SConstruct, SConscript, xmake.lua,
          premake5.lua, BUILD.bazel, WORKSPACE.bazel, MODULE.bazel, "*.bzl", .bazelrc,
          .bazelversion, .bazeliskrc, tools/bazel, .buckconfig, pants.toml, pom.xml, build.xml,
          mvnw, mvnw.cmd, .mvn, "*.gradle", "*.gradle.kts", gradle.properties, gradlew, gradlew.bat,
          gradle/wrapper, buildSrc, "*.sbt", build.mill, project.clj, deps.edn, "*.csproj",
          "*.fsproj", "*.vbproj", "*.vcxproj", "*.props", "*.targets", project.pbxproj,
          "*.xcscheme", mix.exs, rebar.config, build.zig, "*.cabal", Setup.hs, dune, dune-project,
          "*.nix", ".goreleaser.*", "buf.gen.yaml", angular.json, "vite.config.*",
          "webpack.config.*", "webpack.*.js", "rollup.config.*", "rolldown.config.*",
          "rspack.config.*", "esbuild.config.*", "tsup.config.*", "next.config.*", "nuxt.config.*",
          "astro.config.*", "svelte.config.*", "vue.config.*", "remix.config.*", "metro.config.*",
          "gatsby-config.*", "gatsby-node.*", "babel.config.*", ".babelrc*", .swcrc,
          "postcss.config.*", ".postcssrc*", "tailwind.config.*", "docusaurus.config.*",
          "eleventy.config.*", .eleventy.js, .storybook, docs/conf.py, doc/conf.py, source/conf.py,
          mkdocs.yml, mkdocs.yaml, book.toml, latexmkrc, .latexmkrc]

- why: it builds or starts containers and machines
  names: [Dockerfile, "Dockerfile.*", "*.Dockerfile", Containerfile, "docker-compose*.yml",
          "docker-compose*.yaml", compose.yml, compose.yaml, "compose.*.yml", "compose.*.yaml",
          "docker-bake.*", Earthfile, Tiltfile, skaffold.yaml, Vagrantfile]

- why: a deployment runs it
  names: ["*.tf", terragrunt.hcl, Pulumi.yaml, cdk.json, "serverless.y*ml", wrangler.toml,
          "wrangler.json*", firebase.json, fly.toml, ansible.cfg, ".releaserc*", "release.config.*"]

- why: CI may run it
  names: [action.yml, action.yaml, .github/scripts, netlify.toml, vercel.json, "renovate.json*"]

- why: the tests run it
  names: [conftest.py, pytest.ini, .pytest.ini, pytest.toml, .pytest.toml, .coveragerc,
          "jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.workspace.*",
          "vitest.setup.*", ".mocharc*", "ava.config.*", "karma.conf.*", "playwright.config.*",
          "cypress.config.*", "wdio.conf.*", ".nycrc*", .rspec, spec_helper.rb, rails_helper.rb,
          test_helper.rb, test_helper.exs, "phpunit.xml*", nextest.toml]

- why: a linter or formatter loads it
  names: ["eslint.config.*", ".eslintrc*", "prettier.config.*", ".prettierrc*",
          "stylelint.config.*", ".stylelintrc*", biome.json, biome.jsonc, ".markdownlint*",
          ".remarkrc*", .pylintrc, pylintrc, .flake8, mypy.ini, .mypy.ini, ruff.toml, .ruff.toml,
          .rubocop.yml, .standard.yml, ".golangci.*", "phpstan.neon*", "psalm.xml*",
          ".php-cs-fixer*.php", .credo.exs, .formatter.exs, .luacheckrc, .tflint.hcl, treefmt.toml,
          .treefmt.toml]

- why: it is compiled code, which can load in place of a source
  names: ["*.so", "*.so.*", "*.pyd", "*.node", "*.dylib", "*.dll", "*.jnilib"]

- why: an interpreter loads it as it starts
  names: [sitecustomize.py, usercustomize.py, .pdbrc, .Rprofile, .irbrc, .pryrc, .iex.exs, .ghci,
          .pnp.cjs, .pnp.loader.mjs, "*.pth", "*.egg-link"]
