"""`doctor`'s check of the sandbox: what works here, and how to fix what does not."""

import contextlib
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from jchatmind_tui.model_check import Finding
from jchatmind_tui.workspace.boundary import Boundary
from jchatmind_tui.workspace.shell.access import Grants
from jchatmind_tui.workspace.shell.bubblewrap import start_problem
from jchatmind_tui.workspace.shell.launcher import Launcher

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_FIRST_SAFE_VERSION = (0, 12)
_APPARMOR_FIX = """\
AppArmor restricts user namespaces here, as Ubuntu does since 24.04. Let bubblewrap have them:
  echo 'abi <abi/4.0>, profile bwrap {bwrap} flags=(unconfined) {{ userns, }}' \\
    | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap
If the profile bwrap-userns-restrict is loaded, disable it first: sudo aa-disable bwrap-userns-restrict"""
_NAMESPACES_FIX = (
    "Allow user namespaces: see the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone, "
    "or a container's seccomp profile."
)
_LAYER_FIX = (
    "Layers need Linux 5.11 or later, a project of your own with no mount inside it, and XDG_CACHE_HOME outside it, "
    "on a local disk such as ext4, XFS or Btrfs."
)


def check_sandbox(root: Path) -> Iterator[Finding]:
    """Try the sandbox, a layer and the private network in a project. None of them is needed, so none fails."""
    try:
        with contextlib.closing(Launcher(Boundary(root), Grants())) as launcher:
            support = launcher.support()
    except OSError as error:
        yield Finding(
            "sandbox", "warning", f"It cannot start: {error}\nSet XDG_CACHE_HOME to a folder that you can write."
        )
        return
    if support is None:
        yield Finding("sandbox", "warning", f"None, so commands run unconfined, and are asked about.\n{_sandbox_fix()}")
        return
    yield _version_finding()
    if support.layer_problem:
        fix = _LAYER_FIX if support.new_socket else _namespaces_fix()
        detail = f"None: {support.layer_problem}.\nCommands are asked about before they run.\n{fix}"
        yield Finding("layers", "warning", detail)
    else:
        yield Finding("layers", "ok", "Commands run on a copy-on-write layer, so their changes can be previewed")
    if support.new_socket:
        yield Finding("network", "ok", "Commands reach hosts through the proxy, and jobs' ports are forwarded")
    else:
        yield Finding("network", "warning", "Sandboxed commands have none. Installs and servers must run unconfined.")


def _version_finding() -> Finding:
    version = subprocess.run(["bwrap", "--version"], capture_output=True, text=True).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) >= _FIRST_SAFE_VERSION:
        return Finding("sandbox", "ok", version)
    risk = "Before 0.12, a job could trick it into making an empty file outside the project (CVE-2026-87766)."
    return Finding("sandbox", "warning", f"{version} works. Update it if you can.\n{risk}")


def _sandbox_fix() -> str:
    if sys.platform != "linux":
        return "The sandbox needs Linux, or WSL 2."
    if not shutil.which("bwrap"):
        return "Install bubblewrap, as with: sudo apt install bubblewrap"
    return f"{start_problem()}\n{_namespaces_fix()}"


def _namespaces_fix() -> str:
    with contextlib.suppress(OSError):
        if _APPARMOR_SWITCH.read_text().strip() == "1":
            return _APPARMOR_FIX.format(bwrap=shutil.which("bwrap"))
    return _NAMESPACES_FIX
