"""TLS and the token, on loopback. The rules for other addresses are tested without a socket."""

import asyncio
import errno
import ipaddress
import os
import shutil
from dataclasses import replace

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from hypothesis import given
from hypothesis import strategies as st

from cockpit_gaze.api import gaze_pb2 as pb
from cockpit_gaze.api.access import checked_host
from cockpit_gaze.clients import AsyncGazeClient, GazeClient, ServiceError, now_ns
from cockpit_gaze.errors import GazeError
from cockpit_gaze.server import Server, new_credentials
from cockpit_gaze.server.new_credentials import make_credentials
from cockpit_gaze.telemetry.datagrams import udp_address
from cockpit_gaze.tracking import TrackingPipeline
from tests.recordings import copy_stills
from tests.service import running, serving, until

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture
def keys(tmp_path):
    make_credentials(tmp_path / "keys")
    return tmp_path / "keys"


@pytest.fixture
def server(rig, keys):
    with Server(TrackingPipeline(rig), port=0, credentials=keys) as server:
        yield server


@given(st.ip_addresses().map(str) | st.sampled_from(["0.0.0.0", "::", "127.0.0.1", "[::1]", ""]) | st.text(max_size=20))
def test_nothing_but_loopback_passes_unprotected(text):
    for check in (lambda: checked_host(text, False), lambda: udp_address("--udp", f"{text}:4242", False)[0]):
        try:
            host = check()
        except GazeError:
            continue
        assert ipaddress.ip_address(host.strip("[]")).is_loopback


def test_other_addresses_pass_once_protected_or_allowed():
    with pytest.raises(GazeError, match="run `cockpit-gaze credentials --out DIR`"):
        checked_host("0.0.0.0", protected=False)
    assert (checked_host("0.0.0.0", protected=True), checked_host("::", protected=True)) == ("0.0.0.0", "[::]")
    assert udp_address("--udp", "192.0.2.1:4242", True) == ("192.0.2.1", 4242)


def test_one_command_makes_what_serve_and_watch_need(command, in_process, tmp_path):
    in_process("credentials", "--out", tmp_path / "k")
    with serving("--recording", copy_stills(tmp_path / "r"), "--credentials", tmp_path / "k") as (_, address):
        watched = command("watch", "--address", address, "--credentials", tmp_path / "k/client")
    assert watched.stdout.count(" ok ") == 3
    assert not (tmp_path / "k/client/key.pem").exists()


def test_credentials_are_never_replaced(keys):
    with pytest.raises(GazeError, match="exists already"):
        make_credentials(keys)


def test_credentials_that_failed_can_be_made_again(tmp_path, monkeypatch):
    def full_disk(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(new_credentials, "write_private", full_disk)
        with pytest.raises((OSError, GazeError), match="No space"):
            make_credentials(tmp_path / "keys")
    make_credentials(tmp_path / "keys")
    assert (tmp_path / "keys/key.pem").stat().st_size


def test_a_capture_needs_the_token_that_only_the_owner_has(rig, stills, tmp_path, monkeypatch):
    async def pictures(account):
        for name in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(name, str(tmp_path / account))
        async with AsyncGazeClient(server.address) as client:
            with client.present() as pages:
                await pages.show(pb.Scene())
                await pages.event()
                feed(replace(stills[0], time_ns=(time_ns := now_ns())))
                await pages.ask_for_capture(time_ns)
                return len((await pages.event()).capture.pictures)

    def fetch(account):
        until(lambda: not server.status().activity)
        return asyncio.run(pictures(account))

    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "owner"))
    with running(TrackingPipeline(rig)) as (server, feed):
        token = server.open_console(0).partition("?token=")[2]
        (stored,) = tmp_path.glob("owner/.cache/*/tokens/*")
        assert os.name != "posix" or not stored.stat().st_mode & 0o077
        assert fetch("owner") == 3
        for guess in ("", "wrong"):
            monkeypatch.setenv("COCKPIT_GAZE_TOKEN", guess)
            with pytest.raises(ServiceError, match="pictures need the owner's token"):
                fetch("other")
        monkeypatch.setenv("COCKPIT_GAZE_TOKEN", token)
        assert fetch("other") == 3
    assert not stored.exists()


def test_the_async_client_is_let_in(server, keys):
    async def status():
        async with AsyncGazeClient(server.address, credentials=keys / "client") as client:
            return await client.status()

    assert asyncio.run(status()).state == "waiting"


def test_a_wrong_token_is_refused(server, keys):
    (keys / "client/token").write_text("x" * 43)
    with GazeClient(server.address, credentials=keys / "client") as client:
        for call in (client.status, lambda: next(client.gaze())):
            with pytest.raises(ServiceError, match="token is missing or wrong"):
                call()


def test_without_a_token_neither_streams_nor_health_answer(server, keys):
    trust = grpc.ssl_channel_credentials((keys / "certificate.pem").read_bytes())
    with grpc.secure_channel(server.address, trust, [("grpc.ssl_target_name_override", "cockpit-gaze")]) as channel:
        for call in (
            lambda: next(channel.unary_stream("/cockpit_gaze.v1.GazeService/StreamGaze")(b"")),
            lambda: health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()),
        ):
            with pytest.raises(grpc.RpcError) as caught:
                call()
            assert caught.value.code() is grpc.StatusCode.UNAUTHENTICATED


def test_a_client_without_tls_or_with_another_certificate_is_told_so(server, tmp_path):
    make_credentials(tmp_path / "other")
    for credentials, cause in ((None, "give credentials"), (tmp_path / "other/client", "TLS failed")):
        with GazeClient(server.address, credentials=credentials) as client, pytest.raises(ServiceError, match=cause):
            client.status()


@pytest.mark.parametrize(
    ("name", "cause"), [("token", "32 to 512"), ("key.pem", "unencrypted key"), ("certificate.pem", "not a PEM")]
)
def test_an_emptied_file_stops_the_server(rig, keys, name, cause):
    (keys / name).write_text("")
    with pytest.raises(GazeError, match=cause):
        Server(TrackingPipeline(rig), port=0, credentials=keys)


@posix
def test_secrets_are_private_and_must_stay_so(rig, keys, tmp_path):
    assert not any(path.stat().st_mode & 0o077 for path in (keys, *keys.rglob("*")))
    copy = shutil.copytree(keys, tmp_path / "copy")
    (copy / "token").chmod(0o644)
    with pytest.raises(GazeError, match="open to other users"):
        Server(TrackingPipeline(rig), port=0, credentials=copy)
