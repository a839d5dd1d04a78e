"""Package sources on loopback, and the packages in them."""

import hashlib
import io
import tarfile
import zipfile

# A build backend that needs nothing installed. It runs `probe.py`, and ships what that printed.
BACKEND = """
import subprocess, sys, zipfile

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    seen = subprocess.run([sys.executable, "probe.py"], stdout=subprocess.PIPE, text=True, check=True).stdout
    with zipfile.ZipFile(f"{wheel_directory}/built-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("built.py", f"print({seen!r})")
        wheel.writestr("built-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: built\\nVersion: 1.0")
        wheel.writestr("built-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("built-1.0.dist-info/RECORD", "")
    return "built-1.0-py3-none-any.whl"
"""


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", format=tarfile.GNU_FORMAT) as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


class Source:
    """Answers as a PyPI index under /simple, and as a flat apt repository under /debian."""

    def __init__(self):
        self.files, self.stanzas = {}, []
        self.files_at = ""
        self.authorization = None

    def __call__(self, request):
        if self.authorization and request.headers["Authorization"] != self.authorization:
            return 401, "", {"WWW-Authenticate": 'Basic realm="packages"'}
        folder, _, name = request.path.strip("/").rpartition("/")
        if name in self.files:
            return 200, self.files[name]
        if name == "Packages":
            return 200, "\n".join(self.stanzas)
        links = [
            f'<a href="{self.files_at}/files/{f}">{f}</a>' for f in self.files if f.startswith(f"{name}-")
        ]
        return (
            (200, "".join(links), {"Content-Type": "text/html"})
            if folder == "simple" and links
            else (404, "")
        )

    def wheel(self, name, version, *, needs=(), says="hello", zeros=0, commands=()):
        """Its module and its command, both of that name, print `says` and the version."""
        info, buffer = f"{name}-{version}.dist-info", io.BytesIO()
        files = {
            f"{name}.py": f"def main():\n    print({says!r}, {version!r})\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            + "".join(f"Requires-Dist: {each}\n" for each in needs),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": "[console_scripts]\n"
            + "".join(f"{each} = {name}:main\n" for each in (name, *commands)),
            f"{info}/RECORD": "",
            f"{name}.data.bin": bytes(zeros),
        }
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as wheel:
            for path, text in files.items():
                wheel.writestr(path, text)
        return self._add(f"{name}-{version}-py3-none-any.whl", buffer.getvalue())

    def source_archive(self, probe, requires=()):
        """`built`, whose module prints what the script `probe` printed while it was being built."""
        project = f'[build-system]\nrequires = {[*requires]}\nbuild-backend = "backend"\nbackend-path = ["."]'
        files = {"pyproject.toml": project, "backend.py": BACKEND, "probe.py": probe}
        return self._add("built-1.0.tar.gz", tar({f"built-1.0/{name}": text for name, text in files.items()}))

    def deb(self, name, version, *, postinst, needs=None):
        control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: t\nDescription: t\n"
        control += f"Depends: {needs}\n" if needs else ""
        parts = {
            "debian-binary": b"2.0\n",
            "control.tar.gz": tar({"./control": control, "./postinst": postinst}),
            "data.tar.gz": tar({f"./usr/bin/{name}": f"#!/bin/sh\necho {name} {version}\n"}),
        }
        content = b"!<arch>\n" + b"".join(
            f"{part:<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode()
            + data
            + b"\n" * (len(data) % 2)
            for part, data in parts.items()
        )
        digest = self._add(f"{name}.deb", content)
        self.stanzas.append(f"{control}Filename: {name}.deb\nSize: {len(content)}\nSHA256: {digest}\n")
        return digest

    def _add(self, name, content):
        self.files[name] = content
        return hashlib.sha256(content).hexdigest()
