"""Adds packages to a job's tools image: decides whether one may be installed, and writes it down."""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator

from prelude.egress import Egress, Exchange, Gate, RateLimiter, Refusal
from prelude.errors import UsageError
from prelude.images.recipes import pinned_versions
from prelude.job.job import Job
from prelude.job.spec import SandboxSpec
from prelude.packages import Downloader, Installer, Ledger
from prelude.packages.access import Access
from prelude.project.records import InstalledPackage
from prelude.role import Role
from prelude.sandbox import File, Sandbox
from prelude.scope import Package, parse_package
from prelude.text import one_line

# Each is a layer, and an engine stacks about 120.
MAX_PACKAGES = 50
SOURCES = {"pypi": "PyPI", "apt": "Debian"}


class Installs:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._installed: dict[str, InstalledPackage] = {}
        self._downloader: Downloader | None = None
        # Each install builds on the image that the one before it left.
        self._turn = asyncio.Lock()

    @property
    def installed(self) -> list[InstalledPackage]:
        return list(self._installed.values())

    async def add(self, package: str, *, named_by_user: bool) -> InstalledPackage:
        """Sandboxes that start from now on have it. Raises `UsageError` with the cause."""
        wanted = _parse(package)
        subject = str(dataclasses.replace(wanted, version=None))
        if (present := self._installed.get(subject)) and wanted.version in (None, present.version):
            return present
        try:
            wanted, by = (wanted, "the user") if named_by_user else await self._permit(wanted, subject)
            async with self._turn:
                self._installed[subject] = await self._install(wanted, subject, by)
        except UsageError as error:
            self._job.journal.audit("install-failed", package=str(wanted), cause=one_line(str(error), 2000))
            raise
        return self._installed[subject]

    async def _permit(self, wanted: Package, subject: str) -> tuple[Package, str]:
        """The package as it may be installed, and on whose word."""
        for listed in self._job.scope.packages:
            same = (listed.source, listed.name) == (wanted.source, wanted.name)
            if same and (listed.version is None or wanted.version in (None, listed.version)):
                return listed if listed.version else wanted, "the scope"
        if known := Ledger(self._job.settings.home, wanted).recall(approved=True):
            return dataclasses.replace(wanted, version=known[0]), "an earlier approval"
        # The answer holds for the whole run, so the question names no version.
        if await self._job.approvals.ask(subject, f"Installing {wanted.name} from {SOURCES[wanted.source]}"):
            return wanted, "approval"
        raise UsageError(
            f"No person approved installing {wanted}. A person can allow it with `--with {wanted}`, "
            f'`--approve {subject}`, or "packages" in the scope.'
        )

    async def _install(self, wanted: Package, subject: str, by: str) -> InstalledPackage:
        job = self._job
        if subject not in self._installed and len(self._installed) >= MAX_PACKAGES:
            raise UsageError(
                f"A run can add {MAX_PACKAGES} packages. For more, use a tools image of your own."
            )
        parent = await job.images.ensure("tools")
        self._downloader = self._downloader or Downloader(self._sandbox, job.settings, parent)
        ledger, installer = Ledger(job.settings.home, wanted), Installer(job.runtime.images, job.settings)
        image, files = None, None
        if known := ledger.recall():
            found, sha256 = dataclasses.replace(wanted, version=known[0]), known[1].sha256
            image = await installer.find(parent, found, sha256)
        if image is None:
            job.events.build(f"Downloading {wanted}")
            download = await self._downloader.fetch(parent, wanted, ledger.check)
            found, sha256, files = download.package, download.sha256, sorted(download.files)
            job.events.build(f"Installing {found}")
            image = await installer.find(parent, found, sha256) or await installer.build(parent, download)
        installed = InstalledPackage(package=subject, version=found.version or "", sha256=sha256)
        # Recorded first: if the log cannot be written, nothing was installed.
        job.journal.audit("install", **installed.model_dump(), by=by, image=image, downloaded=files)
        ledger.remember(installed.version, sha256, approved=by == "approval")
        job.images.use("tools", image)
        self._warn_if_hidden(found)
        return installed

    @contextlib.asynccontextmanager
    async def _sandbox(self, image: str, access: Access | None) -> AsyncIterator[tuple[Sandbox, Gate]]:
        """It has none of the job's credentials, and nothing of its scope."""

        async def never() -> bool:
            return False

        async with contextlib.AsyncExitStack() as stack:
            spec, way_out = SandboxSpec(Role.INSTALLER, "scope" if access else "nothing", image=image), None
            if access:
                way_out = Egress(
                    access.scope,
                    dialer=access.dialer(),
                    vault=access.vault,
                    limiter=RateLimiter(),
                    approve_production=never,
                    observe=self._observe,
                )
                stack.callback(way_out.close)
                files = {name: File(text.encode()) for name, text in access.files.items()}
                spec = spec.adding(env=access.env, files=files)
            yield await stack.enter_async_context(self._job.sandbox(spec, way_out))

    def _warn_if_hidden(self, package: Package) -> None:
        shipped = pinned_versions("tools").get(package.name) if package.source == "pypi" else None
        if shipped not in (None, package.version):
            self._job.events.note(
                f"`python3` imports the {package.name} {shipped} that Prelude's tools need. "
                f"/opt/packages/bin/python3 and the package's own commands have {package.version}.",
            )

    def _observe(self, exchange: Exchange) -> None:
        # Not the run's traffic: that is the measure of what was tested, and drafts entries for its scope.
        if isinstance(exchange.denied, Refusal):
            self._job.journal.audit(
                "refusal",
                sandbox=exchange.role,
                method=exchange.method,
                url=one_line(str(exchange.url or ""), 2000),
                code=exchange.denied.code,
            )


def _parse(text: str) -> Package:
    try:
        return parse_package(text)
    except ValueError as error:
        raise UsageError(f"Cannot install '{one_line(text, 80)}': {error}.") from error
