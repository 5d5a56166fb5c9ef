//! Java. Debian's repository stands for what the user's Maven has fetched.

use super::project;
use crate::common::{CANARY, in_own_network};
use crate::presets::DENIED;

const POM: &str = "<project><modelVersion>4.0.0</modelVersion>
    <groupId>test.app</groupId><artifactId>app</artifactId><version>1</version>
    <properties>
      <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
    </properties>
    <dependencies><dependency>
      <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
    </dependency></dependencies></project>";

/// Debian has one version of each plugin, and older numbers only lead to it.
fn pom() -> String {
    let plugin = |name: &str| {
        let folder = format!("/usr/share/maven-repo/org/apache/maven/plugins/maven-{name}-plugin");
        let files = crate::common::tree(folder.as_ref());
        let jar = files.iter().find(|it| it.extension().is_some_and(|it| it == "jar")).unwrap();
        let version = jar.parent().unwrap().file_name().unwrap().display();
        format!(
            "<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
        )
    };
    let plugins = ["resources", "compiler", "surefire"].map(plugin).concat();
    POM.replace("</project>", &format!("<build><plugins>{plugins}</plugins></build></project>"))
}

#[test]
fn maven_tests_offline_with_what_the_user_has_fetched() {
    in_own_network("", || {
        let settings = format!(
            "<settings><servers><server><id>ours</id><username>me</username>\
             <password>{CANARY}</password></server></servers><mirrors><mirror><id>ours</id>\
             <url>https://registry.test/</url><mirrorOf>*</mirrorOf></mirror></mirrors></settings>"
        );
        let world = project(&[
            ("~/.m2/settings.xml", &settings),
            ("pom.xml", &pom()),
            (
                "src/test/java/ATest.java",
                "public class ATest { @org.junit.Test public void it() {} }",
            ),
            ("A.java", "class A { public static void main(String[] a) { System.out.print(42); } }"),
        ]);
        world.unjailed_sh("cp -rL /usr/share/maven-repo ~/.m2/repository").succeeds();
        world.install_with_defaults().stdout_has("java-project");

        let (sh, passed) = (|script| world.as_skill(script).run(), "Tests run: 1, Failures: 0");
        sh("javac A.java && java A").succeeds().prints("42").lacks(DENIED);
        sh("mvn -B test").succeeds().stdout_has(passed).lacks(DENIED).lacks(CANARY);
        world.canary_is_only_in_dotenv();
        // Java takes its home from the user database.
        world
            .unjailed_sh("MAVEN_OPTS=-Duser.home=$HOME mvn -B -o test")
            .succeeds()
            .stdout_has(passed);
        for name in ["a.pom.lastUpdated", "resolver-status.properties", ".git/config", ".env"] {
            let path = format!("~/.m2/repository/more/{name}");
            world.write(&path, format!("error=https\\://me\\:{CANARY}@registry.test/\n"));
            let read = format!("cat {path}");
            world.unjailed_sh(&read).stdout_has(CANARY);
            world.as_skill(&read).run().succeeds().stdout_has("error=").lacks(CANARY);
        }
        sh("cat ~/.m2/settings.xml").fails().lacks(CANARY);
        sh("cd ~/.m2/repository && ls && touch new").fails().stdout_has("junit");
        sh("mvn -B test.more:more:1:more").fails().stderr_has("--here java-dev");
    });
}

#[test]
fn gradle_is_told_of_the_users_caches_and_settings_less_their_secrets() {
    let settings = format!(
        "org.gradle.parallel=true\nourLogin={CANARY}\norg.gradle.jvmargs=-Dhttp.proxyPassword={CANARY}\n"
    );
    let world = project(&[
        ("build.gradle", ""),
        ("~/.gradle/gradle.properties", &settings),
        ("~/.gradle/caches/modules-2/a.jar", "fetched\n"),
        ("~/.gradle/wrapper/dists/gradle-9-bin/0a/gradle-9/b.jar", "unpacked\n"),
        ("~/.gradle/wrapper/dists/gradle-9-bin/0a/gradle-9-bin.zip.lck", ""),
    ]);
    world.install_with_defaults();
    let script =
        "cd $GRADLE_USER_HOME && cat gradle.properties $GRADLE_RO_DEP_CACHE/modules-2/a.jar &&
        cd wrapper/dists/*/0a && cat gradle-9/b.jar && echo > gradle-9-bin.zip.lck";
    let expected = "org.gradle.parallel=true\norg.gradle.daemon=false\nfetched\nunpacked\n";
    world.as_skill(script).run().succeeds().prints(expected);
}
