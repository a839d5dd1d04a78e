"""What is under test, behind one interface: someone's server, one that Prelude starts, a command, an app."""

from pathlib import Path

from prelude.errors import UsageError
from prelude.project.records import Options
from prelude.scope import BadUrl, parse_url
from prelude.targets.app import DeviceApp
from prelude.targets.command import Command
from prelude.targets.demo import demo
from prelude.targets.image import ImageService
from prelude.targets.remote import Remote
from prelude.targets.target import Target, TargetLost
from prelude.text import one_line

__all__ = ["Target", "TargetLost", "choose"]


def choose(text: str, options: Options) -> Target:
    """The target that a command line names."""
    target = _named(text, options)
    target.seconds = options.max_time
    return target


def _named(text: str, options: Options) -> Target:
    (kind, _, rest), port = text.strip().partition(":"), options.port
    if port is not None and kind.lower() != "image":
        raise UsageError("--port is only for an image: target. A URL holds its own port.")
    if Path(text).is_absolute():
        return DeviceApp(Path(text), options)
    match kind.lower():
        case "image":
            if port is None:
                raise UsageError("Say on which port the image serves HTTP, as in image:shop --port 8000.")
            return ImageService(rest, port)
        case "demo":
            return demo(rest)
        case "cli":
            return Command(rest)
        case "http" | "https":
            try:
                url = parse_url(text)
            except BadUrl as error:
                raise UsageError(f"The target is not a URL that Prelude can test: {error}.") from error
            return Remote(str(url).removesuffix("/") if url.target == "/" else str(url))
    raise UsageError(
        f"Prelude cannot test {one_line(text)}. Give a URL that starts with http:// or https://, "
        "such as http://localhost:8000, or an app's file, or cli:COMMAND, or image:NAME with --port."
    )
