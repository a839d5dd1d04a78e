"""`python -m prelude.daemon HOME`, which commands start for themselves."""

import contextlib
import gc
import logging
import os
import resource
import sys
from pathlib import Path

from prelude import locks
from prelude.daemon import address


def main(home: Path) -> None:
    os.chdir(address.folder(home))
    with open("lock", "ab") as lock:
        if not locks.take(lock):
            return
        build = address.build()
        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        # Each connection from a sandbox needs a descriptor, and a shell's default is as low as 256.
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (10_240 if hard < 0 else min(hard, 65_536), hard))

        # Imported only by the one process that holds the lock.
        import uvloop

        from prelude.daemon.server import Daemon

        # What is imported stays for good, so the collector need not walk it again.
        gc.freeze()

        async def serve() -> None:
            await Daemon(build).serve()
            # A thread may still be building an image, and nobody waits for it any more.
            os._exit(0)

        uvloop.run(serve())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
