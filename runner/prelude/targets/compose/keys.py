"""Judges the keys that Prelude does not act on. Each is harmless to leave out, or is refused by name."""

from collections.abc import Iterator
from typing import Any

from prelude.errors import UsageError
from prelude.targets.compose import model
from prelude.text import one_line

# These tune a container, or serve a tool other than the engine. Prelude's own limits hold in their place.
_TUNING = """
    annotations attach blkio_config cap_drop cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period
    cpu_rt_runtime cpu_shares cpus cpuset develop dns dns_opt dns_search domainname extra_hosts group_add init
    isolation label_file labels logging mac_address mem_limit mem_reservation mem_swappiness memswap_limit
    oom_kill_disable oom_score_adj pids_limit platform pre_stop pull_policy pull_refresh_after read_only
    shm_size stop_grace_period stop_signal storage_opt sysctls tty ulimits
"""
IGNORED: dict[type[model.Keys], str] = {
    model.Document: "version",
    model.Service: _TUNING,
    model.Mount: "read_only consistency bind tmpfs",
    model.VolumeOptions: "labels",
    model.Grant: "uid gid mode",
    model.Port: "host_ip mode name app_protocol",
    model.Dependency: "restart",
    model.HealthCheck: "start_interval",
    model.Attachment: "ipv4_address ipv6_address link_local_ips mac_address priority gw_priority "
    "driver_opts interface_name",
    model.Deploy: "mode endpoint_mode labels placement resources rollback_config update_config",
    model.Content: "name labels",
}
VOLUME = "name labels"
NETWORK = "name labels driver driver_opts ipam external internal attachable enable_ipv4 enable_ipv6"

# These reach for the host, or for something else that no service gets.
REFUSED = """
    privileged cap_add devices device_cgroup_rules gpus security_opt pid ipc uts cgroup cgroup_parent
    userns_mode runtime volumes_from external_links use_api_socket credential_spec provider models post_start
    external driver driver_opts template_driver subpath
""".split()  # noqa: SIM905
# The values with which one of those asks for nothing.
HARMLESS: dict[str, tuple[Any, ...]] = {
    "ipc": ("private", "shareable"),
    "cgroup": ("private",),
    "driver": ("local",),
    "security_opt": tuple([f"no-new-privileges{end}"] for end in ("", ":true", "=true")),
}


def require_known(given: model.Keys, where: str, ignored: str | None = None) -> None:
    """Also of all that it holds, unless it is a whole document."""
    harmless = (IGNORED.get(type(given), "") if ignored is None else ignored).split()
    for key, value in (given.model_extra or {}).items():
        if key in harmless or key.startswith("x-"):
            continue
        if key not in REFUSED:
            raise UsageError(f"Prelude does not know the key {one_line(f'{where}{key}')}.")
        if value and value not in ("false", *HARMLESS.get(key, ())):
            raise refusal(f"{where}{key}")
    if not isinstance(given, model.Document):
        for key in type(given).model_fields:
            for each in _parts(getattr(given, key)):
                require_known(each, f"{where}{key}.")


def require_confined(service: model.Service, where: str, document: model.Document) -> None:
    require_known(service, where)
    mode = service.network_mode
    if mode not in ("", "bridge", "default", "none") and not mode.startswith("service:"):
        raise refusal(f"{where}network_mode: {mode}")
    for name in service.networks or ["default"]:
        network = document.networks.get(name, model.Keys())
        require_known(network, f"networks.{name}.", NETWORK)
        keys = network.model_dump()
        if keys.get("driver") in ("host", "macvlan", "ipvlan"):
            raise refusal(f"networks.{name}.driver: {keys['driver']}")
        is_external = keys.get("external", "false") != "false"
        if (keys.get("name") or (is_external and name)) == "host" or keys.get("external") == {"name": "host"}:
            raise refusal(f"the host network in networks.{name}")
    resources = service.deploy.model_dump().get("resources")
    reserved = resources.get("reservations") if isinstance(resources, dict) else None
    if isinstance(reserved, dict) and reserved.get("devices"):
        raise refusal(f"{where}deploy.resources.reservations.devices")


def refusal(what: str) -> UsageError:
    return UsageError(f"Prelude refuses {one_line(what)}, since it asks for more than a sandbox gives.")


def _parts(value: object) -> Iterator[model.Keys]:
    held = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return (each for each in held if isinstance(each, model.Keys))
