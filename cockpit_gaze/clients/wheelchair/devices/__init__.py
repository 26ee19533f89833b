"""Drivers for the WHILL Model CR and the Hokuyo URG-04LX. They have been tested only against emulators."""
