#!/usr/bin/env bash
# The Maven that builds get as MVNW. IT_M2_REPO, if set, replaces Maven's usual local repository.
exec mvn ${IT_M2_REPO:+"-Dmaven.repo.local=$IT_M2_REPO"} "$@"
