"""The runtime for an engine that speaks Docker's API. Only what starts a job may name it."""

from prelude.sandbox.docker.runtime import DockerRuntime

__all__ = ["DockerRuntime"]
