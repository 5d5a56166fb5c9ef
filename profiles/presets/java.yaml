# Java's toolchain, with Maven and Gradle. No host and no writable code, so nothing is fetched.
version: 1
exec:
  allow: [java, javac, jar, javadoc, javap, mvn, gradle]
