"""python-can's own back ends, as far as they go without their makers' drivers."""

import inspect
from importlib import import_module

import can
import pytest

from cockpit_gaze.clients.driver_load.can_sources import LISTEN_ONLY, CanFeed
from cockpit_gaze.clients.driver_load.drive import SignalMap
from cockpit_gaze.errors import GazeError


@pytest.mark.parametrize("interface", LISTEN_ONLY)
def test_python_can_knows_each_option(interface):
    """A back end ignores an option that it does not know."""
    module, name = can.interfaces.BACKENDS[interface]
    source = inspect.getsource(getattr(import_module(module), name).__init__)
    assert all(option in source for option in LISTEN_ONLY[interface])


@pytest.mark.parametrize(("options", "state"), [({}, can.BusState.PASSIVE), ({"listen_only": False}, None)])
def test_an_adapter_is_silent_by_default_and_a_missing_driver_is_named(dbc, monkeypatch, options, state):
    def without_driver(*_, **given):
        assert given.get("state") is state
        raise NameError("name 'canOpenChannel' is not defined")

    monkeypatch.setattr(can, "Bus", without_driver)
    with pytest.raises(GazeError, match="is not defined; check the adapter and its maker's driver"):
        CanFeed("pcan:PCAN_USBBUS1", dbc, SignalMap.load("toyota"), **options)
