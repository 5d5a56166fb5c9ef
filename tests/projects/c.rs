//! C, with CMake and make.

use super::project;
use crate::presets::DENIED;

#[test]
fn cmake_builds_and_tests() {
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nenable_testing()\n\
                 add_library(tiny tiny.c)\nadd_executable(app app.c)\n\
                 target_link_libraries(app tiny)\nadd_test(NAME app COMMAND app)\n";
    let world = project(&[
        ("CMakeLists.txt", lists),
        ("tiny.c", "int answer(void) { return 42; }\n"),
        ("app.c", "int answer(void);\nint main(void) { return answer() != 42; }\n"),
    ]);
    world.install_with_defaults().stdout_has("c-project");
    let script = "cmake -B build && make -C build && cd build && ctest";
    world.works_inside_and_after(script, "100% tests passed", |job| job);
    world.as_skill(script).run().succeeds().lacks(DENIED);
}
