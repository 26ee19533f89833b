from cockpit_gaze.cli import main

main()
