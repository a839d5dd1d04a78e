# Installs the files in this folder. Runs as root, with no network: install.sh SOURCE NAME==VERSION...
source=$1
shift
venv=/opt/packages
mkdir -p $venv/asked $venv/commands

if [ "$source" = apt ]; then
    mkdir -p lists/partial archives/partial empty
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends --no-remove \
        -o Dir::State::lists="$PWD/lists" -o Dir::Cache="$PWD" -o Dir::Cache::archives="$PWD/archives" \
        -o Dir::Log="$PWD" -o APT::Sandbox::User=root -o Dpkg::Use-Pty=false ./*.deb
else
    # An environment of its own, so that no version which a shipped tool relies on changes.
    [ -e $venv/pyvenv.cfg ] || /usr/bin/python3 -m venv $venv
    for spec; do echo "$spec" >"$venv/asked/${spec%%=*}"; done
    cat $venv/asked/* >asked.txt
    $venv/bin/python3 -I -m pip --isolated --disable-pip-version-check --no-cache-dir \
        install --no-index --find-links . --requirement asked.txt
    # Their own commands come before the shipped ones of the same name. Those of what they need come after.
    $venv/bin/python3 -I - "$@" <<'END'
import importlib.metadata, pathlib, sys

for file in (file for spec in sys.argv[1:] for file in importlib.metadata.files(spec.partition("=")[0]) or ()):
    path = file.locate().resolve()
    if path.parent == pathlib.Path(sys.prefix, "bin") and not path.name.startswith("python3"):
        link = pathlib.Path(sys.prefix, "commands", path.name)
        link.unlink(missing_ok=True)
        link.symlink_to(path)
END
fi

# `python3` looks in these last.
site() { "$1" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }
{
    [ ! -e $venv/pyvenv.cfg ] || site $venv/bin/python3
    echo /usr/lib/python3/dist-packages
} >"$(site python3)/zz-prelude-packages.pth"
