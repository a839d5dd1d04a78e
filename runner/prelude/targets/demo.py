"""The practice shop, with the defects that were asked for, and two of its customers to test as."""

import asyncio
import json
import secrets

from prelude import shipped
from prelude.channel import Kind
from prelude.errors import UsageError
from prelude.scope import Scope
from prelude.targets.service import Instance, Service

HOST, PORT = "shop.prelude.test", 8000
URL = f"http://{HOST}"
SPARES = 2
CUSTOMERS = ("ALICE", "BOB")


class Demo(Service):
    is_demo = True

    def __init__(self, defects: list[str]) -> None:
        values = {name: secrets.token_hex(16) for name in CUSTOMERS}
        self.secrets = {f"PRELUDE_SECRET_{name}": value for name, value in values.items()}
        env = {f"SHOP_SECRET_{name}": value for name, value in values.items()}
        self._env = env | {"SHOP_DEFECTS": ",".join(defects), "PORT": str(PORT)}
        super().__init__(URL, [HOST], PORT)

    async def _launch(self, instance: Instance) -> None:
        async def keep(_: Kind, printed: bytes) -> None:
            instance.keep(printed)

        runtime, image = self._job.runtime, await self._job.image("range")
        instance.guest = await instance.enter_async_context(await runtime.start(image, "target"))
        runtime.expect(image, SPARES)
        serving = instance.guest.run(["shop"], keep, timeout=None, env=self._env, max_output=None)
        instance.ended = asyncio.ensure_future(serving)
        instance.callback(instance.ended.cancel)

    def default_scope(self) -> Scope:
        allowed = ["functional", "destructive", "security-check", "load"]
        credentials = [
            {
                "name": name,
                "host": URL,
                "header": "X-API-Key",
                "login": {"url": f"{URL}/login", "user": name.lower(), "field": "password"},
                "allow_http": True,
            }
            for name in CUSTOMERS
        ]
        return Scope.model_validate(
            {
                "targets": [{"host": URL, "allowed": allowed, "graphql": "/graphql"}],
                "limits": {"max_rps": 500, "load": {"max_rps": 1000}},
                "credentials": credentials,
            }
        )


def demo(defects: str) -> Demo:
    seeded = json.loads((shipped.IMAGES / "range" / "defects.json").read_bytes())
    known = [name for name, defect in seeded.items() if defect["part"] == "shop"]
    names = [name.strip().lower() for name in defects.split(",")]
    if names not in (["all"], ["none"]) and not set(names) <= set(known):
        raise UsageError(f"--defects takes all, none, or some of: {', '.join(known)}.")
    return Demo(names)
