# Ruby, with RubyGems and Bundler. No host and no writable code, so nothing installs.
version: 1
exec:
  allow: [ruby, gem, bundle, bundler, rake, sh]
