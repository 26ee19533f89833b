version: v2
modules:
  - path: cockpit_gaze/api
lint:
  use:
    - STANDARD
  except:
    # The file sits beside its generated code, whose import path protoc takes from the folder.
    - PACKAGE_DIRECTORY_MATCH
