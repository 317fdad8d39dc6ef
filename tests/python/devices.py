"""Real devices for the tests: Debian's adbd and sshd, serving this machine's own files.

adbd is a shell with no authentication that listens on every interface, and on vsock. So the servers and all their
clients live in a network namespace of their own that has only `lo`, and a preloaded library denies adbd vsock.
"""

import contextlib
import os
import subprocess
import time
from pathlib import Path

from helpers import PROGRAM, ROOT

NO_VSOCK = """
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
int socket(int family, int type, int protocol) {
  if (family != AF_VSOCK) return syscall(SYS_socket, family, type, protocol);
  errno = EAFNOSUPPORT;
  return -1;
}
"""

# Taper keeps its vendors' tools. The devices have another home, and so only the libraries that are pushed.
DATA_HOME = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
TAPER_HOME = os.environ.get("TAPER_HOME") or DATA_HOME / "taper"

ADBD_PORTS = (7001, 7002)
SSHD_PORT = 7022
# sshd lets a user who is not root log in as that same user, with no account of its own and no privileges.
USER_ID = 1000
AS_USER = ["unshare", "--user", f"--map-user={USER_ID}", f"--map-group={USER_ID}"]
DIES_WITH_US = ["setpriv", "--pdeathsig", "KILL"]


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"{what} never happened"
        time.sleep(0.02)


class Lab:
    """The namespaces, and what runs in them. Ports are fixed, since the network is this lab's alone."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.tools = Path(subprocess.check_output([ROOT / "tools/device-servers"], text=True).strip())
        self.adb_tools = self.tools / "usr/lib/android-sdk/platform-tools"
        self.home = folder / "home"
        self.home.mkdir()
        libraries = [
            path for pattern in ("usr/lib/*-gnu", "usr/lib/*-gnu/android") for path in self.tools.glob(pattern)
        ]
        self.libraries = ":".join(map(str, libraries))
        self.environment = os.environ | {"HOME": str(self.home), "PATH": f"{folder}/bin:{os.environ['PATH']}"}
        for name in [
            name for name in self.environment if name.startswith(("ADB", "ANDROID", "SSH_", "TAPER_HOME", "XDG_"))
        ]:
            del self.environment[name]
        for program in (self.adb_tools / "adb", self.tools / "usr/bin/ssh", self.tools / "usr/bin/ssh-keygen"):
            self.script(f"bin/{program.name}", f"LD_LIBRARY_PATH='{self.libraries}' exec '{program}' \"$@\"")
        self._isolate()

    def script(self, name, body):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def _isolate(self):
        shell = f"::{self.home}:/bin/sh\n"
        (self.folder / "passwd").write_text(f"root:*:0:0{shell}taper:*:{USER_ID}:{USER_ID}{shell}")
        setup = 'ip link set lo up && mount --bind "$0" /etc/passwd && echo ready && exec cat'
        holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c", setup, self.folder / "passwd"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"},
        )
        self.stack.enter_context(holder)
        assert holder.stdout.readline() == b"ready\n", "the device tests need unprivileged user namespaces"
        self.enter = ["nsenter", f"--target={holder.pid}", "--user", "--net", "--mount", "--preserve-credentials"]
        self.network = Path(f"/proc/{holder.pid}/net")
        assert os.readlink(f"/proc/{holder.pid}/ns/net") != os.readlink("/proc/self/ns/net")
        assert not (self.network / "route").read_text().splitlines()[1:], "the namespace has a route out"

    def run(self, *words, status=0, env=None):
        command = [str(word) for word in (*self.enter, f"--wd={self.folder}", *words)]
        done = subprocess.run(command, capture_output=True, text=True, env=self.environment | (env or {}), timeout=600)
        assert status in (None, done.returncode), f"{' '.join(command)} exited {done.returncode}:\n{done.stderr}"
        return done

    def taper(self, *words, env=None, **options):
        return self.run(PROGRAM, *words, env={"TAPER_HOME": str(TAPER_HOME)} | (env or {}), **options)

    def serve(self, port, *words, env=None):
        """Starts a server, which ends with the lab or with this process, and waits until it listens."""
        log = self.folder / f"server_{port}.log"
        with log.open("w") as output:
            server = subprocess.Popen(
                [*self.enter, *words],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.environment | (env or {}),
            )
        self.stack.callback(server.wait)
        self.stack.callback(server.kill)

        def listens():
            assert server.poll() is None, log.read_text()
            tables = [path.read_text() for path in (self.network / "tcp", self.network / "tcp6") if path.exists()]
            rows = [line.split() for table in tables for line in table.splitlines()[1:]]
            return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in rows)

        wait_until(listens, f"listening on port {port}")
        return server

    def start_adb_server(self):
        self.serve(5037, *DIES_WITH_US, "adb", "nodaemon", "server", env={"ADB_USB": "0", "ADB_MDNS": "0"})

    def start_adbd(self, port):
        """Returns the device's serial, and its daemon."""
        library = self.folder / "no_vsock.so"
        if not library.exists():
            subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=NO_VSOCK, text=True, check=True)
        variables = [f"ADBD_PORT={port}", f"LD_PRELOAD={library}", f"LD_LIBRARY_PATH={self.libraries}"]
        daemon = self.serve(port, *DIES_WITH_US, "env", *variables, self.adb_tools / "adbd")
        assert str(library) in Path(f"/proc/{daemon.pid}/maps").read_text(), "vsock is not blocked"
        serial = f"127.0.0.1:{port}"
        self.connect(serial)
        return serial, daemon

    def connect(self, serial):
        self.run("adb", "connect", serial)
        wait_until(lambda: f"{serial}\tdevice" in self.run("adb", "devices").stdout, "the connection")

    def start_sshd(self):
        """Returns an ssh configuration for the host `board`, and for `stranger`, whose key the server does not know."""
        for key in ("host_key", "user_key", "stranger_key"):
            self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        (self.folder / "device_bin").mkdir()
        settings = {
            "ListenAddress": f"127.0.0.1:{SSHD_PORT}",
            "HostKey": self.folder / "host_key",
            "AuthorizedKeysFile": self.folder / "user_key.pub",
            "AuthenticationMethods": "publickey",
            "KexAlgorithms": "curve25519-sha256",
            "StrictModes": "no",
            "PidFile": "none",
            "SetEnv": f"PATH={self.folder}/device_bin:/usr/bin:/bin",
        }
        # Newer releases come in several programs, and penalise an address after a failed login.
        for key, name in (("SshdSessionPath", "sshd-session"), ("SshdAuthPath", "sshd-auth")):
            if (path := self.tools / "usr/lib/openssh" / name).exists():
                settings |= {key: path, "PerSourcePenalties": "no"}
        (self.folder / "sshd_config").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
        sshd = [self.tools / "usr/sbin/sshd", "-D", "-e", "-f", self.folder / "sshd_config"]
        self.serve(SSHD_PORT, *AS_USER, *DIES_WITH_US, "env", f"LD_LIBRARY_PATH={self.libraries}", *sshd)

        (self.folder / "known_hosts").write_text("* " + (self.folder / "host_key.pub").read_text())
        config = self.folder / "ssh_config"
        config.write_text(
            f"Host stranger\n  IdentityFile {self.folder}/stranger_key\n"
            f"Host * !stranger\n  IdentityFile {self.folder}/user_key\n"
            f"Host *\n  HostName 127.0.0.1\n  Port {SSHD_PORT}\n  User taper\n  IdentitiesOnly yes\n"
            f"  UserKnownHostsFile {self.folder}/known_hosts\n"
        )
        return config

    def small_disk(self, folder, size):
        """Mounts a file system of that size, which only what runs in the lab sees."""
        folder.mkdir()
        self.run("mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder)
        return folder


@contextlib.contextmanager
def open_lab(folder):
    """A lab whose `flags` select its device for each kind of link."""
    with contextlib.ExitStack() as stack:
        lab = Lab(folder, stack)
        lab.start_adb_server()
        lab.serial, _ = lab.start_adbd(ADBD_PORTS[0])
        lab.flags = {
            "adb": ["--device", f"adb:{lab.serial}"],
            "ssh": ["--device", "ssh:board", "--ssh-config", lab.start_sshd()],
        }
        yield lab
