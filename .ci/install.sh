# How the scripts in services/ install things. Each step is skipped where it has been done.

TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/truepass-ci"

debian() {
    local states
    # dpkg-query fails for a package that it has never heard of, as on a new machine.
    states=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>&1) || true
    if grep -qvx installed <<<"$states"; then
        local sudo=
        [ "$(id -u)" = 0 ] || sudo=sudo
        [ -n "${apt_is_fresh:-}" ] || $sudo apt-get update -qq
        apt_is_fresh=1
        $sudo env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "$@" >/dev/null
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
