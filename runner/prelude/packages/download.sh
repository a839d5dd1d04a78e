# Fetches packages, and what they need, into `needed`. Runs in a sandbox, with no privilege: download.sh STEP SPEC...
step=$1
shift
mkdir -p asked needed
export PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_INPUT=1 PIP_RETRIES=2
# A source may be on the host's loopback. Nothing here serves on the sandbox's own.
unset no_proxy NO_PROXY

# With --quiet, pip would say neither which package failed nor which versions conflict.
pip() { /opt/tools/bin/python3 -I -m pip "$@" --progress-bar off --prefer-binary --use-pep517; }

# The run's earlier packages stay at their versions. A source archive is built apart from the image's packages,
# with the tools that it asks for, so a version that is named for one of the usual tools holds there too.
constrain() {
    export PIP_CONSTRAINT="$PWD/constraints.txt"
    for earlier in /opt/packages/asked/*; do
        [ ! -f "$earlier" ] || printf '%s\n' "$@" | cut -d= -f1 | grep -qxF "${earlier##*/}" || cat "$earlier"
    done >constraints.txt
    printf '%s\n' "$@" | grep -E '^(setuptools|wheel|cython)==' >>constraints.txt || true
}

# An old setup.py often uses what setuptools has since removed. If that is not why, the first failure is told.
pip_or_with_older_setuptools() {
    pip "$@" >log 2>&1 && return
    if grep -q subprocess-exited-with-error log && ! grep -q ^setuptools== constraints.txt; then
        echo 'setuptools<67' >>constraints.txt
        pip "$@" >/dev/null 2>&1 && return
    fi
    cat log >&2
    return 1
}

case $step in
defaults)
    . /etc/os-release
    apt-get indextargets --no-release-info --format '$(REPO_URI)' | /opt/tools/bin/python3 -I -c '
import json, sys
from pip._internal.models.index import PyPI
print(json.dumps({
    "index": PyPI.simple_url, "files": f"https://{PyPI.file_storage_domain}",
    "distribution": sys.argv[1], "release": sys.argv[2], "apt": sorted(set(sys.stdin.read().split())),
}))' "$ID" "$VERSION_CODENAME"
    ;;
pypi)
    constrain "$@"
    pip_or_with_older_setuptools download --dest needed "$@"
    ;;
build)
    constrain "$@"
    pip_or_with_older_setuptools wheel --no-deps --wheel-dir needed asked/*
    ;;
apt)
    export APT_CONFIG="$PWD/apt.conf"
    mkdir -p lists/partial empty
    cat >>apt.conf <<END
Dir::State::lists "$PWD/lists";
Dir::Cache "$PWD";
Dir::Cache::archives "$PWD/needed";
Debug::NoLocking "true";
Acquire::https::CaInfo "$SSL_CERT_FILE";
Acquire::Languages "none";
Acquire::Retries "2";
// Or a name with a dot in it is a regular expression, and matches packages that no one approved.
APT::Cmd::Pattern-Only "true";
END
    if [ -e sources.list ]; then
        echo "Dir::Etc::sourcelist \"$PWD/sources.list\"; Dir::Etc::sourceparts \"$PWD/empty\";" >>apt.conf
    fi
    # One source may fail. Whether the rest suffice shows in the next step.
    apt-get -qq update || true
    (cd asked && apt-get -qq download "$@")
    apt-get -qy install --download-only --no-install-recommends --no-remove ./asked/*.deb >&2
    mv asked/*.deb needed
    ;;
esac
