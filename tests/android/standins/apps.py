"""Simulated apps. A screen is a list of views, one under another, and `data` is what `pm clear` wipes."""

import os

TYPIST = "dev.prelude.typist"
STORE = "/system/etc/security/cacerts"


class Thrown(Exception):
    """An uncaught Java exception, as it is logged."""


def text(words):
    return {"class": "TextView", "text": words}


def button(words, tap):
    return {"class": "Button", "text": words, "tap": tap}


class App:
    def __init__(self, data, log):
        self.data, self.log = data, log

    def start(self):
        self.data["screen"] = None

    def field(self, name):
        return {"class": "EditText", "id": name, "text": self.data.get(name, "")}

    def setting(self, **values):
        return lambda: self.data.update(values)


class Probe(App):
    def views(self):
        echo = self.setting(said=f"echo: {self.data.get('input', '')}")
        return [
            self.field("input"),
            button("ECHO", echo),
            button("CRASH", self.crash),
            text(self.data.get("said", "")),
        ]

    def crash(self):
        raise Thrown(
            "java.lang.IllegalStateException: Crash was pressed\n\tat dev.prelude.probe.Probe.onClick(:1)"
        )


class Notes(App):
    """Consent, a home screen, and an editor that crashes on a title in Chinese. It first calls home."""

    def start(self):
        super().start()
        for url in os.environ.get("BACKENDS", "").split():
            self.log("I", "Notes", f"{url} gave {fetch(url)}")

    def views(self):
        if not self.data.get("agreed"):
            return [text("Privacy"), button("Accept", self.setting(agreed=True))]
        if self.data["screen"] == "editor":
            return [text("New note"), self.field("title"), button("Save", self.save)]
        icon = {"class": "ImageButton", "id": "star", "height": 60, "tap": self.setting()}
        return [text("Notes"), button("Write", self.setting(screen="editor")), icon]

    def save(self):
        if "中" in self.data.get("title", ""):
            raise Thrown(
                f"java.lang.ArrayIndexOutOfBoundsException: length=128; index={os.getpid()}\n"
                "\tat example.notes.Index.add(Index.java:31)"
            )


class Shy(App):
    """Ends at once, as an app does that will not run on an emulator."""

    def start(self):
        raise SystemExit


class Broken(App):
    """Crashes as it starts, as an app does that needs a service which the device lacks."""

    def start(self):
        raise Thrown("java.lang.IllegalStateException: No maps\n\tat example.broken.Main.onCreate(:9)")


def fetch(url):
    """Through the proxy in Android's settings, trusting only the system's store."""
    import ssl
    import subprocess
    import urllib.request

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for name in os.listdir(STORE) if url.startswith("https:") else ():
        hashed = subprocess.run(
            ["openssl", "x509", "-noout", "-subject_hash_old", "-in", f"{STORE}/{name}"], capture_output=True
        )
        if name == f"{hashed.stdout.decode().strip()}.0":
            context.load_verify_locations(f"{STORE}/{name}")
    with open("/tmp/setting-global-http_proxy") as file:
        proxies = dict.fromkeys(("http", "https"), file.read().strip())
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler(proxies), urllib.request.HTTPSHandler(context=context)
    )
    try:
        return opener.open(url).status
    except OSError as error:
        return error


APPS = {"dev.prelude.probe": Probe, "example.notes": Notes, "example.shy": Shy, "example.broken": Broken}
