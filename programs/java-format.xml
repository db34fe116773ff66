<?xml version="1.0" encoding="UTF-8"?>
<!-- The format of every package's Java sources. Spotless reads only below its POM's folder. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>acp-interop</groupId>
  <artifactId>java-format</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <build>
    <directory>../.cache/lint/java</directory>
    <plugins>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <version>3.11.0</version>
        <configuration>
          <java>
            <includes>
              <include>*/src/**/*.java</include>
            </includes>
            <googleJavaFormat>
              <version>1.28.0</version>
            </googleJavaFormat>
          </java>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
