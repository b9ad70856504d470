<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ksim.conformance</groupId>
  <artifactId>adoption</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <description>Builds the jar and runs the recipes on it, with one start of Maven and without installing it.</description>

  <modules>
    <module>../../java</module>
    <module>../../recipes/junit</module>
    <module>../../recipes/spring</module>
  </modules>
</project>
