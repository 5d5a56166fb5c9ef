# What cargo needs to build the binary, and `more`. A change to any other file rebuilds nothing.
lib: more:
lib.fileset.toSource {
  root = ../.;
  fileset = lib.fileset.unions (
    [
      ../Cargo.lock
      ../Cargo.toml
      ../build.rs
      ../profiles
      ../src
      # Cargo reads every member of the workspace.
      ../eval/Cargo.toml
      ../eval/src
    ]
    ++ more
  );
}
