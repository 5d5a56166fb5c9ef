# C and C++, with make and CMake. No host and no writable code, so nothing built can run.
version: 1
exec:
  allow: [
    # Compilers, which bring the assembler and the linker.
    cc, c++, gcc, g++, cpp, clang, clang++,
    # Other linkers, and what works on object files.
    ld.gold, ld.lld, mold, ar, ranlib, gcc-ar, gcc-ranlib, nm, objcopy, objdump, readelf, size, strip,
    # Build tools. make runs each line through sh.
    make, gmake, cmake, ctest, ninja, pkg-config, sh,
  ]
