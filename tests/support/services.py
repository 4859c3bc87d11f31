"""Real Redis, PostgreSQL and PgBouncer servers on loopback, each with a password and a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import pytest

PASSWORD = "s3cret-of-the-tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Service:
    """A server process that can be stopped, frozen and started again on the same port."""

    user = None
    stop_signal = signal.SIGTERM

    def __enter__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="groundwire-service-"))
        self.process = None
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def start(self):
        if self.process is not None:
            return
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, user=self.user, stdout=output, stderr=output
            )
        deadline = time.monotonic() + 60
        while not self.ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.02)

    def stop(self):
        if self.process is not None:
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)
            self.process = None


class RedisServer(Service):
    def __init__(self):
        self.redis = pytest.importorskip("redis")
        self.program = shutil.which("redis-server") or shutil.which("valkey-server")
        if not self.program:
            pytest.skip("neither redis-server nor valkey-server is installed")

    @property
    def url(self):
        return f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"

    def fresh(self):
        """Return a `[cache]` table that shares no key with any other."""
        return {"backend": "redis", "url": self.url, "prefix": f"{uuid.uuid4().hex}:"}

    def user_url(self, *rules):
        """Return the URL of a new user, who may do everything but what these ACL rules take away."""
        name = uuid.uuid4().hex
        with self.redis.Redis.from_url(self.url) as client:
            client.execute_command("ACL", "SETUSER", name, "on", f">{PASSWORD}", "~*", "+@all", *rules)
        return self.url.replace("//:", f"//{name}:")

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return [self.program, *address, "--save", "", "--requirepass", PASSWORD]

    def ready(self):
        try:
            with self.redis.Redis.from_url(self.url) as client:
                return client.ping()
        except self.redis.ConnectionError:
            return False


class PostgresServer(Service):
    stop_signal = signal.SIGINT  # The "fast" shutdown, which ends sessions.

    def __init__(self, *, fsync=False):
        self.psycopg = pytest.importorskip("psycopg")
        self.fsync = fsync
        initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        if not initdb:
            pytest.skip("PostgreSQL's server is not installed")
        self.programs = Path(initdb).resolve().parent
        if hasattr(os, "geteuid") and os.geteuid() == 0:  # It refuses to run as root.
            self.user = "postgres"

    @property
    def url(self):
        return f"postgresql://groundwire:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def fresh(self):
        """Return a `[records]` table that points at a new, empty schema."""
        schema = f"s{uuid.uuid4().hex}"
        self.query(self.url, f"CREATE SCHEMA {schema}")
        return {"store": "postgres", "url": f"{self.url}?options=-csearch_path%3D{schema}"}

    def query(self, url, statement):
        with self.psycopg.connect(url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def prepare(self):
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
            shutil.chown(self.folder / "password", self.user)
        options = "-D data -U groundwire -A password --pwfile password -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [self.programs / "initdb", *options.split()],
            cwd=self.folder,
            user=self.user,
            check=True,
            capture_output=True,
        )

    def command(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self.programs / "postgres", "-D", "data", *address, *([] if self.fsync else ["-F"])]

    def ready(self):
        try:
            return bool(self.query(self.url, "SELECT 1"))
        except self.psycopg.OperationalError:
            return False


class PgBouncer(Service):
    """Lends a server's sessions one transaction at a time, and the least recently used first."""

    def __init__(self, server, sessions=3):
        self.server, self.user, self.sessions = server, server.user, sessions
        self.program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        if not self.program:
            pytest.skip("PgBouncer is not installed")

    @property
    def url(self):
        return self._through(self.server.url)

    def fresh(self):
        """Return a `[records]` table that points at a new, empty schema."""
        return {"store": "postgres", "url": self._through(self.server.fresh()["url"])}

    def prepare(self):
        (self.folder / "users").write_text(f'"groundwire" "{PASSWORD}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = plain\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n"
            f"default_pool_size = {self.sessions}\n"
        )
        if self.user:
            shutil.chown(self.folder, self.user)

    def command(self):
        return [self.program, "pgbouncer.ini"]

    def ready(self):
        try:
            return bool(self.server.query(self.url, "SELECT 1"))
        except self.server.psycopg.OperationalError:
            return False

    def _through(self, url):
        return url.replace(f":{self.server.port}/", f":{self.port}/")


@pytest.fixture(scope="session")
def redis_server():
    with RedisServer() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    with PostgresServer() as server:
        yield server
