"""Holds a message back until the driver has room for it: python hold_message.py [HOST:PORT]"""

import sys

from cockpit_gaze.clients.driver_load import LoadClient

with LoadClient(*sys.argv[1:]) as monitor:
    reading = next(reading for reading in monitor.readings() if reading.free)
    print(f"You have a new message. ({reading})")
