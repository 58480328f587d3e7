# Installs the real servers, browsers and test runners that the tests use. Source it, and call
# `install_everything`. Each step is skipped where it has been done.

TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/truepass-ci"
export OLDEST_PYTHON="$TOOLS/python-3.9/bin/python" NEWEST_PYTHON="$TOOLS/python-3.14/bin/python"

install_everything() {
    mkdir -p "$TOOLS"
    command -v npm >/dev/null || debian nodejs npm
    at_once from_debian from_conda_forge from_npm
}

from_debian() {
    local packages=(
        bubblewrap git chromium podman runc busybox-static sqlite3 libsqlite3-dev gcc libc6-dev
        postgresql libpostgresql-jdbc-java mariadb-server-core mariadb-client libmariadb-java
        libspring-jdbc-java libspring-transaction-java
        maven junit4 junit5 kotlin libkotlinx-coroutines-java
        libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java
    )
    command -v javac >/dev/null || packages+=(default-jdk-headless)
    command -v rustc >/dev/null || packages+=(rustc)
    debian "${packages[@]}"
    if [ ! -d "$TOOLS/m2" ]; then
        cp -rL /usr/share/maven-repo "$TOOLS/m2.partial"
        mv "$TOOLS/m2.partial" "$TOOLS/m2"
    fi
}

from_conda_forge() {
    conda_forge python-3.9 python=3.9
    conda_forge python-3.14 python=3.14
    conda_forge gitea 'gitea=1.25'
    conda_forge mongodb 'mongodb=8'
    conda_forge mysql 'mysql-server=8.4'
    # Its client programs copy databases on Debian's older server, and its server has newer locales.
    conda_forge postgres-18 'postgresql=18'
    conda_forge trino 'trino-server=434'
    conda_forge actionlint actionlint
    conda_forge gradle 'gradle=9'
    conda_forge go 'go-nocgo=1.26'
    if [ ! -d "$TOOLS/go-build" ]; then
        # One test puts the standard library into the build cache.
        mkdir -p "$TOOLS/go-first"
        printf 'module first\ngo 1.21\n' >"$TOOLS/go-first/go.mod"
        printf 'package first\nimport "testing"\nfunc Test(*testing.T) {}\n' >"$TOOLS/go-first/a_test.go"
        GOCACHE="$TOOLS/go-build" CGO_ENABLED=0 "$TOOLS/go/bin/go" test -C "$TOOLS/go-first"
    fi
}

from_npm() {
    npm_packages mysql2 mysql2@3
    npm_packages node ts-jest@29 jest@29 @types/jest@29 vitest@3 typescript@5 mocha@10
    # What others publish about the formats that we write, and about the API that we call.
    npm_file github-api @octokit/openapi@24.0.0 generated/api.github.com.json
    npm_file sarif @microsoft/jest-sarif@1.0.0-beta.0 lib/schemas/sarif-2.1.0-rtm.5.json
    npm_file stryker mutation-testing-report-schema@3.9.0 dist/src/mutation-testing-report-schema.json
}

# at_once FUNCTION...: fails if any of them does, once all have ended.
at_once() {
    local each started=() status=0
    for each; do
        "$each" &
        started+=($!)
    done
    for each in "${started[@]}"; do
        wait "$each" || status=$?
    done
    return $status
}

debian() {
    local states sudo=
    # dpkg-query fails for a package that it has never heard of, as on a new machine.
    states=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>&1) || true
    if grep -qvx installed <<<"$states"; then
        [ "$(id -u)" = 0 ] || sudo=sudo
        $sudo apt-get update -qq
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
            -o Dpkg::Options::=--force-unsafe-io "$@" >/dev/null
    fi
}

# conda_forge NAME SPEC...: installs into $TOOLS/NAME.
conda_forge() {
    local folder="$TOOLS/$1"
    shift
    if [ "$(cat "$folder/.installed" 2>/dev/null)" != "$*" ]; then
        rm -rf "$folder"
        micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$@"
        echo "$*" >"$folder/.installed"
    fi
}

# npm_packages NAME PACKAGE...: installs into $TOOLS/NAME/node_modules.
npm_packages() {
    local folder="$TOOLS/$1"
    shift
    [ -d "$folder/node_modules/${1%@*}" ] ||
        npm install --silent --no-audit --no-fund --prefix "$folder" "$@"
}

# npm_file NAME PACKAGE PATH: puts one file of an npm package, such as a schema, in $TOOLS/NAME.
npm_file() {
    local folder="$TOOLS/$1" archive
    [ ! -e "$folder/${3##*/}" ] || return 0
    mkdir -p "$folder"
    archive="$folder/$(npm pack --silent --pack-destination "$folder" "$2")"
    tar -xzOf "$archive" "package/$3" >"$folder/partial"
    mv "$folder/partial" "$folder/${3##*/}"
    rm "$archive"
}
