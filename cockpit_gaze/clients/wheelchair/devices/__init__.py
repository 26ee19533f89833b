"""The WHILL Model CR, the Hokuyo URG-04LX, and a pose from outside. No driver here has met hardware."""
